"""Training MLVCNN's head without classes, on shapes that stand along Z.

Classes make a head forget all that does not tell them apart, which hurts on any other class. This
teaches it only which views look upright, and what differs even between close neighbours.
"""

from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from ..geometry.mesh import Array
from ..learning.train_settings import TrainSettings
from ..pictures.loops import camera_poses
from .mlvcnn import Head, SkipPath
from .whitening import NEIGHBOURS, neighbours

_GATE_DECAY = 0.03
# The gate is often unsure or wrong, so views that look less upright keep a say.
_GATE_SHARPNESS = 0.35
_TEMPERATURE = 0.1
_RESTRAINT = 2.0
_BATCH = 128


def train_unlabelled(
    settings: TrainSettings,
    vectors: Tensor,
    maps: Tensor,
    stances: Array,
    progress: Callable[[int, int], None],
) -> Head:
    """`stances` (n, 3, 3) are the rotations that the shapes were given before they were drawn."""
    torch.manual_seed(settings.seed)
    head = Head(settings.views, vectors.shape[2], maps.shape[2], settings.head)
    assert head.skip
    vectors = vectors.float()
    is_upright = torch.from_numpy(stances[:, :, 2] @ camera_poses(settings.views)[1].T)
    _fit_gate(head.skip, vectors, is_upright.argmax(1))
    with torch.no_grad():
        pooled = head.skip.pool(vectors)
        head.skip.whiten(pooled)
        head.skip.whiten(
            pooled, differences=pooled[neighbours(head.skip.project(pooled))] - pooled[:, None]
        )
        skipped = head.skip(vectors)
    if head.loops:
        _fit_loops(head, skipped, maps, settings, progress)
    return head.eval()


def _fit_gate(skip: SkipPath, vectors: Tensor, upright_views: Tensor) -> None:
    deviation = vectors.std((0, 1))
    standard = (vectors - vectors.mean((0, 1))) / deviation
    weight = torch.zeros(len(deviation), requires_grad=True)
    bias = torch.zeros(vectors.shape[1], requires_grad=True)
    optimiser = torch.optim.LBFGS([weight, bias], max_iter=40)

    def loss() -> Tensor:
        optimiser.zero_grad()
        value = functional.cross_entropy((standard @ weight) @ skip.same_up, upright_views)
        value = value + _GATE_DECAY * weight.square().sum()
        value = value + functional.cross_entropy(
            (bias @ skip.same_up).expand(len(vectors), -1), upright_views
        )
        value.backward()
        return value

    optimiser.step(loss)
    with torch.no_grad():
        skip.uprightness.weight[0] = _GATE_SHARPNESS * weight / deviation
        # The stance is right less often on other shapes than on those it was fitted to.
        skip.view_bias[:] = _GATE_SHARPNESS / 2 * bias @ skip.same_up


def _fit_loops(
    head: Head,
    skipped: Tensor,
    maps: Tensor,
    settings: TrainSettings,
    progress: Callable[[int, int], None],
) -> None:
    """The loop head learns a correction that draws neighbours together and others apart."""
    assert head.loops
    near, random = neighbours(skipped), np.random.default_rng(settings.seed)
    steps = settings.epochs * max(1, len(maps) // (2 * _BATCH))
    optimiser = torch.optim.AdamW(head.loops.parameters(), weight_decay=0.05)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, settings.learning_rate, steps)
    for step in range(steps):
        first = torch.from_numpy(random.permutation(len(maps))[:_BATCH])
        second = near[first, random.integers(NEIGHBOURS, size=len(first))]
        rows = torch.cat([first, second])
        correction = head.loops(maps[rows].float())
        left, right = functional.normalize(skipped[rows] + correction).chunk(2)
        loss = functional.cross_entropy(left @ right.T / _TEMPERATURE, torch.arange(len(first)))
        optimiser.zero_grad()
        (loss + _RESTRAINT * correction.square().sum(1).mean()).backward()
        optimiser.step()
        schedule.step()
        progress(step + 1, steps)
