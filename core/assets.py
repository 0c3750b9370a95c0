"""What is known about an asset, and about the file that it came from."""

import hashlib
import os
from dataclasses import dataclass, field
from pathlib import Path

from .mesh import Array


@dataclass(frozen=True)
class Facts:
    """`kind` is "object" or "collection" for a marked asset; else "file", with an empty name.

    `size` is in metres, or in the file's own units where it names none. `unit` is the metres in
    a unit of a .blend file. `y_up` is set when a format has no up axis and the shape appears to
    stand along Y; it is for display and import. `members` names the objects that make up the
    asset, in a .blend file or a split one.
    """

    kind: str
    name: str
    catalog_id: str
    triangles: int
    size: list[float]
    unit: float
    y_up: bool
    members: list[str]


@dataclass(frozen=True)
class Asset:
    """`descriptors` maps "shape" and "pose" to unit vectors. `thumbnail` is a WebP image."""

    facts: Facts
    descriptors: dict[str, Array]
    thumbnail: bytes = b""


@dataclass(frozen=True)
class Version:
    """A file's content, and the quick stamp that stands for it. Both are empty if it is missing."""

    stamp: str
    digest: str


@dataclass(frozen=True)
class Reading:
    """The outcome of reading a file: its assets, or else why it failed."""

    assets: list[Asset] = field(default_factory=list)
    failure: str = ""
    dependencies: list[Path] = field(default_factory=list)


def stamp_of(path: Path | str) -> str:
    try:
        status = os.stat(path)  # noqa: PTH116 - building a Path costs more than the call
    except (OSError, ValueError):
        return ""
    # The change time catches tools that rewrite a file and then restore its modification time.
    return f"{status.st_size}:{status.st_mtime_ns}:{status.st_ctime_ns}"


def version_of(path: Path) -> Version:
    stamp = stamp_of(path)
    if not path.is_file():
        return Version(stamp, "")
    with path.open("rb") as file:
        return Version(stamp, hashlib.file_digest(file, "sha256").hexdigest()[:32])
