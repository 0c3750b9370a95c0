"""A worker's side of the pipe: it reads files, and answers with a message for each asset."""

import faulthandler
import json
import sys
from collections.abc import Iterator
from importlib import util
from pathlib import Path
from typing import IO

import bpy

from ..bpy_render.reading import read_assets
from ..bpy_render.studio import Studio
from ..core.errors import LookalikeError, NoSurfaceError, UnusableFileError
from ..core.limits import Limits
from . import wire
from .capture import capture
from .jobs import Job, Recipe
from .networks import Networks


def serve(requests: IO[bytes], replies: IO[bytes], settings_json: str) -> None:
    settings = json.loads(settings_json)
    replies.write(wire.GREETING)
    studio = Studio(settings["renderer"])
    # A Blender that has none of our libraries leaves the networks to its supervisor.
    computes = all(util.find_spec(name) for name in ("onnxruntime", "scipy", "PIL"))
    wire.send(replies, {"blender": bpy.app.version_string, "device": studio.device})
    networks = Networks({}, 1)
    while True:
        request = wire.receive(requests)
        recipe, limits = Recipe(**request.pop("recipe")), Limits(**request.pop("limits"))
        job = Job(recipe=recipe, limits=limits, **request)
        if networks.models != recipe.models:
            networks = Networks(recipe.models, settings["threads"])
        _limit_memory(limits)
        dependencies: set[Path] = set()
        ending: wire.Message = {"failure": ""}
        try:
            for asset in _capture_file(job, studio, networks if computes else None, dependencies):
                wire.send(replies, asset)
        except UnusableFileError as error:
            ending = {"failure": str(error)}
        except LookalikeError as error:
            ending = {"fatal": str(error)}
        except OSError as error:
            ending = {"failure": f"it cannot be read just now: {error}", "passing": True}
        except MemoryError:
            ending = {"failure": limits.out_of_memory}
        except Exception as error:  # Importers raise anything at all for a damaged file.
            ending = {"failure": f"it may be damaged: reading failed with {error!r}"}
        faulthandler.cancel_dump_traceback_later()
        wire.send(replies, ending | {"dependencies": sorted(map(str, dependencies))})


def _limit_memory(limits: Limits) -> None:
    """Only Linux counts all of a process's allocations against this limit."""
    if sys.platform == "linux":
        import resource

        hard = resource.getrlimit(resource.RLIMIT_DATA)[1]
        ceiling = sys.maxsize if hard == resource.RLIM_INFINITY else hard
        soft = int(min(limits.memory_gigabytes * 1e9, ceiling))
        resource.setrlimit(resource.RLIMIT_DATA, (soft, hard))


def _capture_file(
    job: Job, studio: Studio, networks: Networks | None, dependencies: set[Path]
) -> Iterator[wire.Message]:
    def restart_clock() -> None:
        # This watchdog needs no interpreter lock, so it also ends a hang inside an importer.
        faulthandler.dump_traceback_later(job.limits.seconds, exit=True, file=2)

    restart_clock()
    coloured = "thumbnail" in job.recipe.products
    surfaceless: NoSurfaceError | None = None
    found = False
    for source in read_assets(Path(job.path), dependencies, coloured, job.limits, job.split):
        restart_clock()
        try:
            yield capture(source, job.recipe, studio, networks)
            found = True
        except NoSurfaceError as error:
            # Marked lights, cameras and rigs are no fault in a file that has meshes too.
            surfaceless = error
        except UnusableFileError as error:
            raise UnusableFileError(
                f"'{source.name}': {error}" if source.name else error
            ) from error
    if surfaceless and not found:
        raise surfaceless
