"""The visibility in an Alembic file, which Blender's importer leaves unread."""

import re
from collections import defaultdict
from contextlib import suppress
from operator import attrgetter
from pathlib import Path
from typing import Any

import bpy

from ..core.errors import UnusableFileError
from ..core.formats.alembic import hidden_paths

_AGE = attrgetter("session_uid")
_NUMBER = re.compile(r"\.\d+$")
_MAY_BE_CUT = 50  # bytes of a name


def hide_invisible(path: Path, imported: list[Any]) -> None:
    """Hide the objects that the file hides at its start. Call it right after the import.

    An object stays as it is if the file does not settle the matter.
    """
    if not (imported and bpy.data.cache_files):
        return
    with suppress(UnusableFileError, UnicodeDecodeError):
        # The importer lists the path of each object that it makes, even for a still file.
        paths = [one.path for one in max(bpy.data.cache_files, key=_AGE).object_paths]
        hidden = hidden_paths(path, paths)
        for member, sources in _sources(sorted(imported, key=_AGE), paths).items():
            if hidden.issuperset(sources):
                member.hide_viewport = True


def _sources(members: list[Any], paths: list[str]) -> dict[Any, list[str]]:
    """The paths that each object may come from, told by the order in which they were made.

    Blender follows the list, or in later versions the alphabet, with no regard to case.
    """
    if len(members) != len(paths):
        return {}
    alike = defaultdict(list)
    for one in paths:
        alike[one.encode().lower()].append(one)
    by_alphabet = [alike[key] for key in sorted(alike) for _ in alike[key]]
    for order in (by_alphabet, [[one] for one in paths]):
        sources = {
            member: [one for one in candidates if _is_named_after(member, one)]
            for member, candidates in zip(members, order, strict=True)
        }
        if all(sources.values()):
            return sources
    return {}


def _is_named_after(member: Any, object_path: str) -> bool:
    """A shape gives its name to the data, and its transform gives one to the object."""
    names = object_path.split("/")[1:]
    if member.parent and not any(_comes_from(member.parent.name, one) for one in names[:-1]):
        return False
    if member.data is None:
        return _comes_from(member.name, names[-1])
    transform = names[-2] if len(names) > 1 else names[-1]
    return _comes_from(member.name, transform) and _comes_from(member.data.name, names[-1])


def _comes_from(name: str, original: str) -> bool:
    stem = _NUMBER.sub("", name)
    if len(name.encode()) >= _MAY_BE_CUT:
        return original.startswith(stem)
    return stem == _NUMBER.sub("", original)
