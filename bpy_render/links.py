"""The other files that an open .blend file draws on, and which of its assets miss them."""

from collections import defaultdict
from collections.abc import Iterable
from functools import cached_property
from pathlib import Path
from typing import Any

import bpy

from ..core.errors import MissingFileError, UnusableFileError
from .paths import location

# A missing material only changes a colour. Missing data of these kinds changes the shape.
_SHAPING_DATA = (
    "objects",
    "collections",
    "meshes",
    "curves",
    "armatures",
    "lattices",
    "metaballs",
    "node_groups",
    "cache_files",
)


def linked_files() -> list[Path]:
    caches = [cache for cache in bpy.data.cache_files if cache.users]
    return [location(source) for source in (*bpy.data.libraries, *caches)]


class BrokenLinks:
    def __init__(self) -> None:
        self._shaping = {block for kind in _SHAPING_DATA for block in getattr(bpy.data, kind)}
        self._lost = {block for block in self._shaping if block.is_missing}
        self._lost |= {cache for cache in bpy.data.cache_files if not location(cache).exists()}

    def check(self, blocks: Iterable[Any], collections: Iterable[Any]) -> None:
        """Raise if the shape of `blocks` depends on lost data, or one of `collections` is lost."""
        if not self._lost:
            return
        needed: set[Any] = set()
        reached = set(blocks)
        while reached:
            needed |= reached
            reached = {used for user in reached for used in self._uses[user]} - needed
        for block in sorted(self._lost & {*needed, *collections}, key=lambda one: one.name):
            if not block.is_missing:
                raise MissingFileError(location(block))
            library = location(block.library)
            if not library.exists():
                raise MissingFileError(library, f"its linked library {library} is missing")
            raise UnusableFileError(f"its linked library {library} no longer has '{block.name}'")

    @cached_property
    def _uses(self) -> dict[Any, set[Any]]:
        uses = defaultdict(set)
        for block, users in bpy.data.user_map(subset=self._shaping).items():
            for user in users:
                uses[user].add(block)
        # A rig's widgets are only drawn for the animator.
        for rig in (one for one in bpy.data.objects if one.pose):
            uses[rig] -= {bone.custom_shape for bone in rig.pose.bones}
        return uses
