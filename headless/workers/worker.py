"""A worker's side of the pipe: it reads files, and answers for each asset."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from importlib import util
from pathlib import Path
from typing import IO, Any

import bpy

from ...bpy_render.reading import FoundAsset, find_assets, mesh_asset
from ...bpy_render.studio import Studio
from ...core.assets import Fault, Needs, display_name
from ...core.errors import LookalikeError, NoSurfaceError, UnusableFileError
from ...core.geometry.mesh import Mesh
from ..process import guard, wire
from ..process.faults import fault_of
from ..process.launch import Start
from ..process.supervised import Ready
from .capture import capture
from .jobs import Begun, Drawn, Extracted, Finished, Job, Recipe, Request
from .networks import Networks
from .sitting import Computer

_SECONDS_TO_START = 300


@dataclass(eq=False)
class _Refused(Exception):
    fault: Fault


@dataclass
class _Supervisors:
    """The supervisor's networks, for a Blender that has none of our libraries."""

    requests: IO[bytes]
    replies: IO[bytes]

    def prepare(self, recipe: Recipe) -> None:
        pass

    def begin(self, recipe: Recipe, surface: Mesh) -> None:
        pass

    def compute(self, recipe: Recipe, drawn: Drawn) -> dict[str, Any]:
        with guard.clock_paused():
            wire.send(self.replies, Request(recipe, drawn))
            answer: dict[str, Any] | Fault = wire.receive(self.requests)
        if isinstance(answer, Fault):
            raise _Refused(answer)
        return answer


def serve(requests: IO[bytes], replies: IO[bytes], start: Start) -> None:
    replies.write(wire.GREETING)
    guard.restart_clock(_SECONDS_TO_START)
    studio = Studio(start.renderer)
    computes = all(util.find_spec(name) for name in ("onnxruntime", "scipy", "PIL"))
    guard.stop_clock()
    wire.send(replies, Ready(bpy.app.version_string, start.renderer, studio.device))
    networks = Networks(start.threads) if computes else _Supervisors(requests, replies)
    while True:
        job: Job = wire.receive(requests)
        ending = Finished()
        try:
            for reply in _work(job, studio, networks):
                wire.send(replies, reply)
        except LookalikeError as error:
            ending = Finished(str(error))
        guard.stop_clock()
        wire.send(replies, ending)


def _work(job: Job, studio: Studio, networks: Computer) -> Iterator[object]:
    needs, limits = Needs(), job.limits
    guard.restart_clock(limits.seconds)
    try:
        networks.prepare(job.recipe)
        guard.limit_memory(limits)
        assets = _find(job, needs)
    except Exception as error:  # Importers raise anything at all for a damaged file.
        yield needs
        yield fault_of(error, limits, was_reading=True)
        return
    yield needs
    surfaceless = []
    for place, asset in list(enumerate(assets))[job.start :]:
        yield Begun(asset.name, place, len(assets))
        guard.restart_clock(limits.seconds)
        source = None
        try:
            source = asset.read()
            if job.hints is not None:
                source = replace(source, hints=job.hints)
            yield Extracted()
            captured = capture(source, job.recipe, studio, networks)
        except NoSurfaceError as error:
            surfaceless.append(Fault(str(error)))
        except _Refused as refusal:
            yield replace(refusal.fault, name=asset.name)
        except Exception as error:
            yield replace(fault_of(error, limits, was_reading=source is None), name=asset.name)
        else:
            # Waiting for the supervisor to take it is not the asset's time.
            guard.stop_clock()
            yield captured
    # Marked lights, cameras and rigs are no fault in a file that has meshes too.
    if len(surfaceless) == len(assets):
        yield surfaceless[0]
    yield needs


def _find(job: Job, needs: Needs) -> list[FoundAsset]:
    if job.mesh:
        job.limits.check_triangles(len(job.mesh.triangles))
        return [FoundAsset("file", "", partial(mesh_asset, job.mesh, job.is_whole))]
    path, coloured = Path(job.path), "thumbnail" in job.recipe.products
    apart = job.apart or job.only is not None
    assets = find_assets(path, needs, coloured, job.limits, job.split, apart, job.rules)
    if job.only is None:
        return assets
    for asset in assets:
        if (asset.kind, display_name(asset.name, path.name)) == (job.only_kind, job.only):
            return [asset]
    raise UnusableFileError(f"{path.name} no longer has '{job.only}'; index it again")
