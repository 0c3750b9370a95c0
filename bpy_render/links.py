"""The other files that an open .blend file draws on, and which of its assets miss them."""

from collections.abc import Iterable
from functools import cached_property
from pathlib import Path
from typing import Any

import bpy

from ..core.errors import MissingFileError, UnusableFileError
from .data_files import essential_files, refining_files
from .paths import location
from .shape_needs import ShapeNeeds, shaping_data


def linked_files() -> list[Path]:
    essential = (path for paths in essential_files().values() for path in paths)
    return list(dict.fromkeys([*map(location, bpy.data.libraries), *essential, *refining_files()]))


class BrokenLinks:
    def __init__(self) -> None:
        self._absent = {
            block: path
            for block, paths in essential_files().items()
            for path in paths
            if not block.is_missing and not path.exists()
        }
        self._lost = {block for block in shaping_data() if block.is_missing} | self._absent.keys()

    def check(self, blocks: Iterable[Any], collections: Iterable[Any]) -> None:
        """Raise if the shape of `blocks` depends on lost data, or one of `collections` is lost."""
        if not self._lost:
            return
        needed = {*self._needs.of(blocks), *collections}
        for block in sorted(self._lost & needed, key=lambda one: one.name):
            if block in self._absent:
                raise MissingFileError(self._absent[block])
            library = location(block.library)
            if not library.exists():
                raise MissingFileError(library, f"its linked library {library} is missing")
            if block.library.is_missing:
                raise OSError(
                    f"its linked library {library} is damaged or still being copied, "
                    "or needs a newer Blender"
                )
            raise UnusableFileError(f"its linked library {library} no longer has '{block.name}'")

    @cached_property
    def _needs(self) -> ShapeNeeds:
        return ShapeNeeds()
