"""Turning the paths that users give into the ones that are used."""

import os
from collections.abc import Iterable
from pathlib import Path
from typing import TypeVar, cast

from ..core.files import user_folder
from ..core.formats.formats import FORMATS

PathLike = str | Path
Item = TypeVar("Item", bound=PathLike)


def absolute(path: PathLike) -> Path:
    return Path(path).expanduser().resolve()


def asset_file(path: PathLike) -> Path:
    """A link into a content store stays a link, since only its name tells the format."""
    target, link = absolute(path), Path(path).expanduser()
    return target if target.suffix.lower() in FORMATS else absolute(link.parent) / link.name


def as_named(path: PathLike) -> Path:
    """Absolute, but with its links as they are, as an index knows the files in its libraries."""
    return Path(os.path.abspath(Path(path).expanduser()))  # noqa: PTH100 - resolve follows links


def listed(given: Item | Iterable[Item]) -> list[Item]:
    """One text or path stands for a list of one."""
    return cast(list[Item], [given] if isinstance(given, PathLike) else list(given))


def absolute_all(paths: PathLike | Iterable[PathLike]) -> list[Path]:
    return list(map(absolute, listed(paths)))


def index_folder(index: PathLike | None) -> Path:
    return absolute(index) if index else user_folder("data") / "index"
