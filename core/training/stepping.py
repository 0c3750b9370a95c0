"""A step of the optimiser, for both ways of training MLVCNN."""

import math

import torch
from torch import Tensor, nn

_WARM_UP = 0.05
_MAX_GRADIENT_NORM = 5.0


def learning_rate(peak: float, step: int, steps: int) -> float:
    warm_up = min(1.0, (step + 1) / (_WARM_UP * steps))
    return peak * warm_up * (1 + math.cos(math.pi * step / steps)) / 2


def descend(optimiser: torch.optim.Optimizer, loss: Tensor, rate: float) -> float:
    """Apply and clear the gradients, at `rate` times each group's "rate_scale".

    Returns the loss, or NaN if a gradient is not finite.
    """
    for group in optimiser.param_groups:
        group["lr"] = rate * group.get("rate_scale", 1.0)
    weights = [part for group in optimiser.param_groups for part in group["params"]]
    norm = nn.utils.clip_grad_norm_(weights, _MAX_GRADIENT_NORM)
    optimiser.step()
    optimiser.zero_grad()
    return loss.item() if norm.isfinite() else math.nan
