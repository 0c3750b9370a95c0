"""The `align` job: the matrix that puts an asset in a target's place."""

from collections.abc import Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np

from ...core.errors import LookalikeError
from ...core.formats.formats import format_of
from ...core.geometry.alignment import Aligner
from ...core.geometry.fit import Fit
from ...core.geometry.mesh import Y_TO_Z, Array, Mesh, checked_mesh
from ...core.geometry.standing import standing_along
from ...core.limits import Limits
from ...core.search.queries import MeshQuery
from ..places import PathLike, asset_file
from ..process.launch import Blender
from ..workers.jobs import Job, Recipe
from ..workers.supervisor import Supervisor

UPS = {
    f"{sign}{axis}": direction * np.eye(3)[number]
    for number, axis in enumerate("xyz")
    for sign, direction in (("", 1), ("-", -1))
}


def align(
    asset: PathLike | MeshQuery,
    target: PathLike | MeshQuery,
    *,
    size: str = "fit",
    turns: int = 0,
    flip: bool = False,
    name: str | None = None,
    target_name: str | None = None,
    up: str = "z",
    target_up: str = "z",
    limits: Limits | None = None,
    blender: PathLike | None = None,
) -> Array:
    """The 4×4 matrix from the asset's coordinates to the target's, both as Blender imports them.

    `name` and `target_name` choose among a file's assets. `up` and `target_up` are the axes along
    which the imported files stand; a mesh has its own `up`, and needs no Blender.
    """
    fit, limits = Fit(size, turns, flip), limits or Limits()
    if not {up, target_up} <= UPS.keys():
        raise LookalikeError(f"up must be one of: {', '.join(UPS)}")
    with ExitStack() as stack:
        # Blender starts with the first file, and two meshes need none.
        worker = cache(lambda: stack.enter_context(closing(Supervisor(Blender.find(blender)))))

        def model(given: PathLike | MeshQuery, name: str | None, up: str) -> _Model:
            if isinstance(given, MeshQuery):
                return _given(given, up)
            return _imported(worker(), asset_file(given), name, up, limits)

        moving, still = model(asset, name, up), model(target, target_name, target_up)
    matrix = Aligner(moving.standing, *moving.habits).onto(still.standing, fit)
    return np.linalg.inv(still.matrix) @ matrix @ moving.matrix


@dataclass(frozen=True)
class _Model:
    """`mesh` is in metres, `turn` stands it along Z, and its file has `unit` metres a unit."""

    mesh: Mesh
    turn: Array
    unit: float = 1.0
    habits: Sequence[bool] = ()

    @property
    def standing(self) -> Mesh:
        return self.mesh.turned(self.turn)

    @property
    def matrix(self) -> Array:
        """From its own coordinates to those of `standing`."""
        matrix = np.eye(4)
        matrix[:3, :3] = self.turn * self.unit
        return matrix


def _given(query: MeshQuery, up: str) -> _Model:
    mesh = checked_mesh(query.vertices, query.triangles).without_loose_vertices()
    return _Model(mesh, standing_along(UPS[up] if query.up is None else query.up))


def _imported(worker: Supervisor, path: Path, name: str | None, up: str, limits: Limits) -> _Model:
    outcome = worker.run(Job(str(path), Recipe(["mesh"]), limits))
    facts, made = outcome.chosen(path, name)
    if name is None and len(outcome.assets) + len(outcome.faults) > 1:
        raise LookalikeError(f"{path} has several assets; name one of: {outcome.names(path)}")
    vertices, triangles, *habits = made["mesh"]
    # We read an OBJ as it is written, but Blender's importer takes its Y for up.
    mesh = Mesh(vertices, triangles).turned(Y_TO_Z if format_of(path) == "OBJ" else np.eye(3))
    return _Model(mesh, standing_along(UPS[up]), facts.unit, habits)
