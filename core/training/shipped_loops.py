"""Fitting the shipped shape model's head, with no labels: the upright model is its teacher."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from ..geometry.upright import DIRECTIONS
from ..learning.train_settings import TrainSettings
from ..pictures.loops import ViewSettings, camera_poses
from .mlvcnn import LoopHead
from .whitening import NEIGHBOURS, neighbours, power, scatter, set_projection

_HIDDEN = 128
_DROPOUT = 0.2
# The votes are often wrong, so views that look less upright keep some weight.
_POOLING_SHARPNESS = 0.5
_FLOOR = 0.1
_VOTER_EPOCHS, _LOOP_EPOCHS = 14, 10
_BATCH = 64
_TEMPERATURE = 0.1
_CORRECTION_PENALTY = 2.0


@dataclass(frozen=True)
class LoopExamples:
    """The view network's vectors and maps for n shapes, and for their block-outs.

    `ups` (n,) says which of the directions of each shape's stance is up, and `teacher` (n, e) how
    the upright model describes it.
    """

    finished: list[Tensor]
    blocked: list[Tensor]
    ups: Tensor
    teacher: Tensor


class UpVoter(nn.Module):
    """View vectors (n, v, d) to logits (n, 6) for which of the stance's directions is up.

    One small network, shared by all the views, predicts the up direction in the camera's frame. So
    a view that shows the shape upside down is as informative as an upright one.
    """

    def __init__(self, views: ViewSettings, examples: Tensor) -> None:
        super().__init__()
        back, up = camera_poses(views)
        right = np.cross(up, back)
        right /= np.linalg.norm(right, axis=1, keepdims=True)
        seen = np.einsum("cvj,dj->vdc", [right, np.cross(back, right), back], DIRECTIONS)
        # Adding 0 makes negative zeros the same as positive ones.
        kinds, kind_of = np.unique(seen.reshape(-1, 3).round(3) + 0, axis=0, return_inverse=True)
        tally = np.eye(len(kinds))[kind_of.reshape(len(back), 6)].swapaxes(1, 2) / len(back)
        self.register_buffer("tally", torch.tensor(tally).float().flatten(0, 1))
        self.register_buffer("mean", examples.mean((0, 1)))
        self.register_buffer("deviation", examples.std((0, 1)))
        self.layers = nn.Sequential(
            nn.Dropout(_DROPOUT),
            nn.Linear(examples.shape[2], _HIDDEN),
            nn.GELU(),
            nn.Dropout(_DROPOUT),
            nn.Linear(_HIDDEN, len(kinds)),
        )

    def forward(self, vectors: Tensor) -> Tensor:
        standard = (vectors - self.get_buffer("mean")) / self.get_buffer("deviation")
        return self.layers(standard).flatten(1) @ self.get_buffer("tally")


class VotingHead(nn.Module):
    """MLVCNN's head with a skip path whose views are weighted by the votes, which it also gives."""

    def __init__(self, settings: TrainSettings, vectors: Tensor, maps: Tensor) -> None:
        super().__init__()
        self.voter = UpVoter(settings.views, vectors)
        self.project = nn.Linear(vectors.shape[2], settings.head.embedding)
        self.loops = LoopHead(settings.views, maps.shape[2], settings.head)
        self.loops.zero_init()
        shows_as_up = torch.from_numpy(
            DIRECTIONS @ camera_poses(settings.views)[1].T > 0.99
        ).float()
        self.register_buffer("shares", shows_as_up / shows_as_up.sum(1, keepdim=True))

    def pool(self, vectors: Tensor, votes: Tensor) -> Tensor:
        weights = (_POOLING_SHARPNESS * votes).softmax(1) @ self.get_buffer("shares")
        return (weights[..., None] * vectors).sum(1)

    def skip(self, vectors: Tensor, votes: Tensor) -> Tensor:
        return functional.normalize(self.project(self.pool(vectors, votes)))

    def forward(self, vectors: Tensor, maps: Tensor) -> tuple[Tensor, Tensor]:
        votes = self.voter(vectors)
        return functional.normalize(self.skip(vectors, votes) + self.loops(maps)), votes


def fit_loops(settings: TrainSettings, examples: LoopExamples) -> VotingHead:
    torch.manual_seed(settings.seed)
    both = [examples.finished[0].float(), examples.blocked[0].float()]
    head = VotingHead(settings, both[0], examples.finished[1])
    _fit_voter(head.voter, both[0], examples.ups)
    near = neighbours(examples.teacher)
    with torch.no_grad():
        finished, blocked = (head.pool(vectors, head.voter(vectors)) for vectors in both)
        nuisance = scatter(finished[near] - finished[:, None]) + scatter(finished - blocked)
        wanted = scatter(finished - finished.mean(0))
        set_projection(head.project, power(nuisance, -0.5, _FLOOR), finished, wanted)
        skipped = [head.skip(vectors, head.voter(vectors)) for vectors in both]
    _distil(head.loops, examples, skipped, near)
    return head.eval()


def _optimise(
    network: nn.Module, rate: float, decay: float, loss: Callable[[], Tensor], steps: int
) -> None:
    optimiser = torch.optim.AdamW(network.parameters(), weight_decay=decay)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, rate, steps)
    network.train()
    for _ in range(steps):
        optimiser.zero_grad()
        loss().backward()
        optimiser.step()
        schedule.step()
    network.eval()


def _fit_voter(voter: UpVoter, vectors: Tensor, ups: Tensor) -> None:
    def loss() -> Tensor:
        rows = torch.randperm(len(ups))[:_BATCH]
        return functional.cross_entropy(voter(vectors[rows]), ups[rows], label_smoothing=0.05)

    _optimise(voter, 3e-3, 1.0, loss, _VOTER_EPOCHS * math.ceil(len(ups) / _BATCH))


def _distil(loops: LoopHead, examples: LoopExamples, skipped: list[Tensor], near: Tensor) -> None:
    """The loop head learns a small correction, towards the teacher's similarities.

    A block-out's target is that of the shape that it was made from.
    """
    teacher = functional.normalize(examples.teacher)

    def loss() -> Tensor:
        some = torch.randperm(len(near))[:_BATCH]
        rows = torch.cat([some, near[some, torch.randint(NEIGHBOURS, some.shape)]])
        maps = torch.cat([examples.finished[1][rows], examples.blocked[1][some]]).float()
        correction = loops(functional.dropout2d(maps.flatten(0, 1), _DROPOUT).view_as(maps))
        own = functional.normalize(torch.cat([skipped[0][rows], skipped[1][some]]) + correction)
        taught = teacher[torch.cat([rows, some])]
        mismatch = functional.cross_entropy(_likenesses(own), _likenesses(taught).softmax(1))
        return mismatch + _CORRECTION_PENALTY * correction.square().sum(1).mean()

    _optimise(loops, 1e-3, 0.05, loss, _LOOP_EPOCHS * math.ceil(len(near) / (2 * _BATCH)))


def _likenesses(unit: Tensor) -> Tensor:
    """(n, n) logits for which other row each is most like."""
    return (unit @ unit.T - 100 * torch.eye(len(unit))) / _TEMPERATURE
