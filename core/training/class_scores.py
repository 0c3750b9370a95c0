"""The probabilities of a shape's classes, and a descriptor that ranks by them."""

import torch
from torch import Tensor, nn
from torch.nn import functional

_DECAY = 0.05
_ITERATIONS = 100
_WAVES = 128
# Of an embedding's random Fourier features, whose dot product is exp(-0.5 * (this * distance)²).
_FREQUENCY = 3.0


class ViewClassifier(nn.Module):
    """View vectors (n, v, d) to logits (n, classes), with weights of its own for each view.

    Pooling forgets which side of a shape showed what, and that tells a desk from a table.
    """

    def __init__(self, views: int, width: int, classes: int) -> None:
        super().__init__()
        self.linear = nn.Linear(views * width, classes).requires_grad_(False)

    def forward(self, vectors: Tensor) -> Tensor:
        return self.linear(vectors.flatten(1))

    def fit(self, vectors: Tensor, labels: Tensor, log_shares: Tensor) -> None:
        """Logistic regression. Weights that all the views share are penalised less."""
        mean, deviation = vectors.mean(0), vectors.std((0, 1)).clamp(min=1e-3)
        standard = (vectors - mean).div_(deviation)
        own_size, shared_size = (
            one.flatten(1).norm(dim=1).mean().clamp(min=1e-6)
            for one in (standard, standard.mean(1))
        )
        own = vectors.new_zeros((len(log_shares), *mean.shape), requires_grad=True)
        shared = own.new_zeros((len(own), 1, len(deviation)), requires_grad=True)
        bias = torch.zeros_like(log_shares, requires_grad=True)
        optimiser = torch.optim.LBFGS(
            [own, shared, bias], 1, _ITERATIONS, history_size=10, line_search_fn="strong_wolfe"
        )

        def weights() -> Tensor:
            return (own / own_size + shared / (len(mean) * shared_size)).flatten(1)

        def loss() -> Tensor:
            optimiser.zero_grad()
            logits = functional.linear(standard.flatten(1), weights(), bias + log_shares)
            value = functional.cross_entropy(logits, labels, reduction="sum")
            value = value + _DECAY * (own.square().sum() + shared.square().sum())
            value.backward()
            return value

        optimiser.step(loss)
        plain = weights().detach() / deviation.repeat(len(mean))
        self.linear.weight.copy_(plain)
        self.linear.bias.copy_(bias.detach() - plain @ mean.flatten())


class Classifying(nn.Module):
    """A trained head as it is exported: from features to a descriptor, and the classes' logits.

    The logits are those of the head's classifier and of `by_view`, mixed by `trust`. Of the cosine
    of two descriptors, `class_share` is the chance that their shapes are of one class.
    """

    def __init__(self, head: nn.Module, classifier: nn.Linear) -> None:
        super().__init__()
        self.head, self.classifier = head, classifier
        self.by_view: ViewClassifier | None = None
        self.trust: tuple[float, ...] = (1.0, 0.0)
        self.class_share = 0.0
        waves = torch.randn(
            classifier.in_features, _WAVES, generator=torch.Generator().manual_seed(0)
        )
        self.waves: Tensor
        self.register_buffer("waves", _FREQUENCY * waves.to(classifier.weight.device))

    def forward(self, vectors: Tensor, maps: Tensor) -> tuple[Tensor, Tensor]:
        return self.describe(vectors, self.head(vectors, maps))

    def describe(self, vectors: Tensor, embeddings: Tensor) -> tuple[Tensor, Tensor]:
        unit, logits = functional.normalize(embeddings), self.classifier(embeddings)
        if self.by_view:
            logits = self.trust[0] * logits + self.trust[1] * self.by_view(vectors)
        if not self.class_share:
            return unit, logits
        # An uncertain shape's probabilities have a norm below 1. Normalising them would draw such
        # shapes together, so the rest is filled with Fourier features that only copies share.
        chances, phases = logits.softmax(1), unit @ self.waves
        doubt = (1 - chances.square().sum(1, keepdim=True)).clamp(min=0)
        filler = torch.cat([phases.cos(), phases.sin()], 1) * (doubt / _WAVES).sqrt()
        scores = torch.cat([chances, filler], 1) * self.class_share**0.5
        return torch.cat([unit * (1 - self.class_share) ** 0.5, scores], 1), logits
