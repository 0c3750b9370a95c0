"""Fitting the shipped upright model's head, above frozen SigLIP 2 and with no labels."""

from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.nn import functional

from .siglip import WIDTH
from .whitening import neighbours, power, scatter, set_projection

DRAWN_EVERY = 2
_EMBEDDING = 256
_FLOOR = 0.3
# The unit vectors differ little, so they are scaled up to match the weight decay.
_PROBE_SCALE, _PROBE_DECAY = 30.0, 0.01


@dataclass(frozen=True)
class UprightExamples:
    """SigLIP's (n, v, d) vectors for shapes that stand, for their block-outs, and wrongly stood.

    `words` (w, d) are those of its text network for the names of things.
    """

    standing: Tensor
    blocked: Tensor
    toppled: Tensor
    words: Tensor | None


class UprightHead(nn.Module):
    """View vectors (v, d) to embeddings (v, e), and (v,) the log odds that each is upright."""

    def __init__(self) -> None:
        super().__init__()
        self.project, self.uprightness = nn.Linear(WIDTH, _EMBEDDING), nn.Linear(WIDTH, 1)

    def forward(self, vectors: Tensor) -> tuple[Tensor, Tensor]:
        unit = functional.normalize(vectors, dim=-1)
        return self.project(unit), self.uprightness(unit)[..., 0]


def fit_upright(examples: UprightExamples) -> UprightHead:
    head = UprightHead()
    standing, blocked, toppled = (
        functional.normalize(part.float(), dim=-1)
        for part in (examples.standing, examples.blocked, examples.toppled)
    )
    shapes = standing.mean(1)
    centred = shapes - shapes.mean(0)
    nuisance = (
        scatter(standing - shapes[:, None])
        + 2 * scatter(shapes - blocked.mean(1))
        + scatter(shapes - toppled.mean(1))
        + scatter(centred[neighbours(centred)] - centred[:, None])
    )
    _project(head.project, shapes, nuisance, examples.words)
    _fit_uprightness(head.uprightness, standing.flatten(0, 1), toppled.flatten(0, 1))
    return head.eval()


def fit_for_pictures(examples: UprightExamples, drawn: Tensor) -> tuple[Tensor, Tensor]:
    """The mean (d,) of looks, and a projection (d, e) in which a drawing is like its shape.

    `drawn` (m, d) are the vectors for drawings of one shape in every `DRAWN_EVERY`.
    """
    standing, blocked, drawn = (
        functional.normalize(part.float(), dim=-1)
        for part in (examples.standing, examples.blocked, drawn)
    )
    shapes, layer = standing.mean(1), nn.Linear(WIDTH, _EMBEDDING)
    nuisance = (
        scatter(standing - shapes[:, None])
        + scatter(shapes - blocked.mean(1))
        + 2 * scatter(shapes[::DRAWN_EVERY] - drawn)
    )
    _project(layer, shapes, nuisance, examples.words)
    return functional.normalize(shapes).mean(0), layer.weight.detach().T


def _project(layer: nn.Linear, shapes: Tensor, nuisance: Tensor, words: Tensor | None) -> None:
    wanted, meaning = scatter(shapes - shapes.mean(0)), torch.eye(WIDTH).double()
    if words is not None:
        # The directions in which names differ say what a thing is, and not how it was drawn. They
        # also cover the many things that the training shapes do not.
        names = scatter(words - words.mean(0))
        wanted, meaning = wanted + names, power(names, 0.5)
    set_projection(
        layer, meaning @ power(meaning @ nuisance @ meaning, -0.5, _FLOOR), shapes, wanted
    )


def _fit_uprightness(layer: nn.Linear, standing: Tensor, toppled: Tensor) -> None:
    mean, is_upright = standing.mean(0), torch.arange(2 * len(standing)) < len(standing)
    inputs = _PROBE_SCALE * (torch.cat([standing, toppled]) - mean)
    weight, bias = torch.zeros(WIDTH, requires_grad=True), torch.zeros(1, requires_grad=True)
    optimiser = torch.optim.LBFGS([weight, bias], max_iter=60)

    def loss() -> Tensor:
        optimiser.zero_grad()
        value = functional.binary_cross_entropy_with_logits(
            inputs @ weight + bias, is_upright.float()
        )
        value = value + _PROBE_DECAY * weight.square().sum()
        value.backward()
        return value

    optimiser.step(loss)
    with torch.no_grad():
        layer.weight[0] = _PROBE_SCALE * weight
        layer.bias[:] = bias - layer.weight[0] @ mean
