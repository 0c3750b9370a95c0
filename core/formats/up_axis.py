"""What a file says, or gives away, about which way is up, apart from its shape."""

import re
from pathlib import Path

import numpy as np

from ..geometry.mesh import Mesh
from ..geometry.standing import STATED, Hint, Y, Z
from .formats import format_of, read_part

# These formats have no up axis, and are read as written. For each: the log odds that a file stands
# along Y and along Z, against any one other direction.
WITHOUT_UP = {"OBJ": (3.5, 2.5), "STL": (1.5, 3.0), "PLY": (2.0, 3.0), "OFF": (1.5, 3.0)}
# These write an OBJ with Y up unless they are told otherwise.
_Y_UP_EXPORTERS = re.compile(rb"#.*(blender|maya|3ds max|cinema 4d|zbrush|houdini|kenney)", re.I)
_KNOWN_EXPORTER = 5.5
# A model mostly stands on the plane at height 0.
_RESTING = 2.5


def up_hints(mesh: Mesh, path: Path) -> list[Hint]:
    """For a `mesh` as it was read: a format that has an up axis has been turned to Z."""
    kind = format_of(path)
    if kind not in WITHOUT_UP:
        return [Hint(Z, STATED)]
    odds = np.array(WITHOUT_UP[kind])
    if kind == "OBJ" and _Y_UP_EXPORTERS.search(read_part(path, 0, 512)):
        # Height 0 is no evidence against the exporter: a picture frame has its back at Z = 0.
        odds[0] += _KNOWN_EXPORTER
    elif len(mesh.vertices):
        low, high = mesh.bounds()
        odds[np.abs(low[1:]) < 0.005 * (high - low).max()] += _RESTING
    return [Hint(Y, float(odds[0])), Hint(Z, float(odds[1]))]
