"""What a file without an up axis gives away about it, apart from its shape."""

import re
from pathlib import Path

import numpy as np

from ..geometry.mesh import Mesh
from .formats import format_of, read_part

# These write an OBJ with Y up unless they are told otherwise.
_Y_UP_EXPORTERS = re.compile(rb"#.*(blender|maya|3ds max|cinema 4d|zbrush|houdini|kenney)", re.I)
# As log odds. They are small where other evidence is good: a wall shelf rests on its back.
_RESTING, _RESTING_UNSIGNED_OBJ = 3.0, 7.0


def resting_odds(mesh: Mesh, path: Path | None) -> float:
    """Log odds for Y and against Z being up: a model mostly stands on the plane at height 0."""
    low, high = mesh.bounds()
    _, on_y, on_z = (np.abs(low) < 0.005 * (high - low).max()).tolist()
    if on_y == on_z:
        return 0
    odds = _RESTING
    if path and format_of(path) == "OBJ" and not _Y_UP_EXPORTERS.search(read_part(path, 0, 512)):
        odds = _RESTING_UNSIGNED_OBJ
    return odds if on_y else -odds
