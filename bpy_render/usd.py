"""Reading USD, where Blender's importer alone would be wrong."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from ..core.assets import Needs
from ..core.errors import MissingFileError
from .usd_layers import usd_layers


def check_usd(path: Path, needs: Needs) -> None:
    layers = usd_layers(path)
    needs.add(*layers)
    for layer in (layer for layer in layers if not layer.is_file()):
        raise MissingFileError(layer)


def import_usd(path: Path, run_importer: Callable[[Path, dict[str, Any]], None]) -> None:
    """`run_importer` gives Blender's importer a file, and further options."""
    run_importer(path, {})
