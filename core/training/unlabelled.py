"""Training MLVCNN's head without classes, on shapes that stand along Z.

Classes make a head forget all that does not tell them apart, which hurts on any other class. This
teaches it only which views look upright, and what differs even between close neighbours.
"""

from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from ..geometry.mesh import Array
from ..learning.cached import Cached
from ..learning.resuming import Identity
from ..learning.train_settings import TrainSettings
from ..models.model_folder import NETWORK
from ..pictures.loops import camera_poses
from .checkpoints import Checkpoint
from .devices import best_device
from .export import export_head
from .mlvcnn import Descriptor, Head, SkipPath
from .monitor import Monitor
from .samples import Samples
from .stepping import descend, learning_rate
from .whitening import NEIGHBOURS, neighbours

_GATE_DECAY = 0.03
# The gate is often unsure or wrong, so views that look less upright keep some weight.
_GATE_SHARPNESS = 0.35
_TEMPERATURE = 0.1
_CORRECTION_PENALTY = 2.0
_BATCH = 128


def train_unlabelled(
    settings: TrainSettings,
    assets: list[Cached],
    stances: Array,
    out: Path,
    identity: Identity,
    monitor: Monitor,
) -> dict[str, Any]:
    """Go on from the checkpoint in `out`, if any, export the head and return its metrics.

    `stances` (n, 3, 3) are the rotations that the shapes were given before they were drawn.
    """
    vectors, maps = Samples(assets, "features").batch(range(len(assets)))
    torch.manual_seed(settings.seed)
    head = Head(settings.views, vectors.shape[2], maps.shape[2], settings.head)
    device = best_device()
    skipped = _fit_skip(head, vectors.float(), stances, settings).to(device)
    history = _fit_loops(head.to(device), skipped, maps, settings, out, identity, monitor)
    export_head(Descriptor(head), [vectors, maps], out / f"new-{NETWORK}")
    return {"shapes": len(assets), "device": device.type, "history": history}


def _fit_skip(head: Head, vectors: Tensor, stances: Array, settings: TrainSettings) -> Tensor:
    """Returns the skip path's embeddings. It takes seconds, so a resumed run does it again."""
    assert head.skip
    is_upright = torch.from_numpy(stances[:, :, 2] @ camera_poses(settings.views)[1].T)
    _fit_gate(head.skip, vectors, is_upright.argmax(1))
    with torch.no_grad():
        pooled = head.skip.pool(vectors)
        head.skip.whiten(pooled)
        head.skip.whiten(
            pooled, differences=pooled[neighbours(head.skip.project(pooled))] - pooled[:, None]
        )
        return head.skip(vectors)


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
    out: Path,
    identity: Identity,
    monitor: Monitor,
) -> list[dict[str, Any]]:
    """The loop head learns a correction that draws neighbours together and others apart."""
    if not head.loops:
        return []
    near, epoch_steps = neighbours(skipped).cpu(), max(1, len(maps) // (2 * _BATCH))
    optimiser = torch.optim.AdamW(head.loops.parameters(), weight_decay=0.05)
    state, steps = Checkpoint(out, identity, head.loops, optimiser), settings.epochs * epoch_steps
    if state.restore():
        monitor.note(f"Resuming from step {state.step}.")
    for step in range(state.step, steps):
        random = np.random.default_rng([settings.seed, step])
        first = torch.from_numpy(random.permutation(len(maps))[:_BATCH])
        ranks = torch.from_numpy(random.integers(NEIGHBOURS, size=len(first)))
        rows = torch.cat([first, near[first, ranks]])
        correction = head.loops(maps[rows].to(skipped.device).float())
        left, right = functional.normalize(skipped[rows] + correction).chunk(2)
        pairs = torch.arange(len(first), device=skipped.device)
        loss = functional.cross_entropy(left @ right.T / _TEMPERATURE, pairs)
        loss = loss + _CORRECTION_PENALTY * correction.square().sum(1).mean()
        loss.backward()
        value = descend(optimiser, loss, learning_rate(settings.learning_rate, step, steps))
        monitor.step(step + 1, steps, value)
        state.end_step(value)
        if state.step % epoch_steps == 0:
            state.end_epoch({})
        state.save_if_due()
    return state.history
