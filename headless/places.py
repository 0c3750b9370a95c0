"""Turning the paths that users give into the ones that are used."""

from collections.abc import Iterable
from pathlib import Path

from ..core.files import user_folder

PathLike = str | Path


def absolute(path: PathLike) -> Path:
    return Path(path).expanduser().resolve()


def absolute_all(paths: PathLike | Iterable[PathLike]) -> list[Path]:
    return [absolute(path) for path in ([paths] if isinstance(paths, PathLike) else paths)]


def index_folder(index: PathLike | None) -> Path:
    return absolute(index) if index else user_folder("data") / "index"
