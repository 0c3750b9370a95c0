"""The fusion of shape and pose."""

from dataclasses import dataclass

import numpy as np

from ..geometry.mesh import Array

_LOOKS_IDENTICAL = 0.2


@dataclass(frozen=True)
class ShapeAndPose:
    """How the pose similarity moves the shape similarity. `scripts/fit_fusion.py` fits it.

    It always has its `share`. Above `sure_from`, which only the same thing in another pose tends
    to reach, it also closes up to `lift` of the gap that is left to 1.
    """

    share: float = 0.05
    sure_from: float = 0.94
    lift: float = 0.9

    def __call__(self, shape: Array, pose: Array) -> Array:
        # Shapes that look identical are alike whatever their spectra say: those of an asset made
        # of many parts can change with which of the parts just touch.
        doubt = ((1 - shape) / _LOOKS_IDENTICAL).clip(0, 1)
        mixed = shape + self.share * doubt * (pose - shape)
        sureness = ((pose - self.sure_from) / (1 - self.sure_from)).clip(0, 1)
        return np.where(np.isnan(pose), shape, mixed + self.lift * sureness * (1 - mixed))


combine = ShapeAndPose()
