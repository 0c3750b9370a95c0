"""Turning the paths that users give into the ones that are used."""

from collections.abc import Iterable
from pathlib import Path

from ..core.files import user_folder
from ..core.formats.formats import FORMATS

PathLike = str | Path


def absolute(path: PathLike) -> Path:
    return Path(path).expanduser().resolve()


def asset_file(path: PathLike) -> Path:
    """A link into a content store stays a link, since only its name tells the format."""
    target, link = absolute(path), Path(path).expanduser()
    return target if target.suffix.lower() in FORMATS else absolute(link.parent) / link.name


def listed(paths: PathLike | Iterable[PathLike]) -> list[PathLike]:
    return [paths] if isinstance(paths, PathLike) else list(paths)


def absolute_all(paths: PathLike | Iterable[PathLike]) -> list[Path]:
    return list(map(absolute, listed(paths)))


def index_folder(index: PathLike | None) -> Path:
    return absolute(index) if index else user_folder("data") / "index"
