"""The catalogs of Blender's asset libraries."""

import os
import re
from collections.abc import Iterable
from pathlib import Path

from .formats import read_text

CATALOG_FILE = "blender_assets.cats.txt"
_DEFINITION = re.compile(r"^[ \t]*([0-9a-fA-F-]{36})[ \t]*:([^:\n]+)", re.MULTILINE)


def read_catalogs(files: Iterable[Path]) -> dict[str, str]:
    """Each catalog's path, such as "Furniture/Chairs", by its id."""
    return {
        identifier.lower(): path.strip().strip("/")
        for file in files
        for identifier, path in _DEFINITION.findall(read_text(file))
    }


def catalog_files_above(folder: Path) -> list[Path]:
    """Those of the asset libraries that `folder` is part of, outermost first."""
    files = (parent / CATALOG_FILE for parent in reversed(folder.parents))
    return [file for file in files if os.path.lexists(file)]
