"""Reading USD, where Blender's importer alone would be wrong."""

import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import bpy

from ..core.assets import Needs
from ..core.errors import MissingFileError, UnusableFileError
from ..core.formats.tidy import shortened, tidied
from ..core.formats.usd_names import metres_a_unit, named_layers, starts_with_hidden_prims
from .printed import printed
from .usd_faults import fault_in
from .usd_layers import has_usd
from .usd_survey import surveyed, write_corrected

Importer = Callable[[Path, dict[str, Any]], None]


def check_usd(path: Path, needs: Needs) -> None:
    """Add its layers to `needs`, and refuse it if it has lost any part that would show."""
    layers = named_layers(path)
    needs.add(*layers)
    if not has_usd():
        if any(map(starts_with_hidden_prims, [path, *layers])):
            raise UnusableFileError(
                "its visibility is animated, which takes a Blender with USD for Python to follow"
            )
        return
    with tidied(path) as readable, surveyed(readable) as survey:
        needs.add(*(layer for layer in survey.layers if not _is_same(layer, readable)))
    if isinstance(survey.fault, MissingFileError):
        needs.add(survey.fault.path)
    if survey.fault:
        raise survey.fault


def import_usd(path: Path, run_importer: Importer) -> None:
    """`run_importer` gives Blender's importer a file, and further options."""
    before = set(bpy.data.cache_files)
    with shortened(path) as short, tidied(short) as readable:
        if has_usd():
            _import_surveyed(readable, run_importer)
        else:
            _import_without_pxr(readable, run_importer)
    # Animation is streamed from the file that was imported, which may have been a temporary one.
    for cache in set(bpy.data.cache_files) - before:
        if not Path(bpy.path.abspath(cache.filepath)).is_file():
            cache.filepath = str(path.absolute())


def _is_same(layer: Path, path: Path) -> bool:
    return layer.resolve() == path.resolve()


def _options(with_proxies: bool, metres: float | None) -> dict[str, Any]:
    options: dict[str, Any] = {"import_proxy": with_proxies}
    # Older importers take every unit for a metre.
    known = bpy.ops.wm.usd_import.get_rna_type().properties if bpy.app.build_options.usd else []
    if metres and "apply_unit_conversion_scale" not in known:
        options["scale"] = metres
    return options


def _import_surveyed(path: Path, run_importer: Importer) -> None:
    with surveyed(path) as survey:
        if survey.fault:
            raise survey.fault
        options = _options(survey.with_proxies, survey.metres_a_unit)
        if not survey.corrections:
            run_importer(path, options)
            return
        # Animation finds a prototype by its number, which the correction would change.
        options["support_scene_instancing"] = not survey.instances
        with tempfile.TemporaryDirectory() as folder:
            corrected = Path(folder, f"{path.stem}.usda")
            write_corrected(path, survey, corrected)
            with surveyed(corrected) as check:
                if check.fault:
                    raise UnusableFileError(
                        "Blender would misread it, and it cannot be corrected while it finds "
                        "layers through a search path; name them by relative paths"
                    )
                run_importer(corrected, options)


def _import_without_pxr(path: Path, run_importer: Importer) -> None:
    """Without USD for Python there is only what the importer makes and prints to go by."""
    before = set(bpy.data.user_map())
    for with_proxies in (False, True):
        with printed() as lines:
            run_importer(path, _options(with_proxies, metres_a_unit(path)))
        if fault := fault_in("\n".join(lines)):
            raise fault
        added = set(bpy.data.user_map()) - before
        if with_proxies or any(isinstance(block, bpy.types.Mesh) for block in added):
            return
        bpy.data.batch_remove(added)
