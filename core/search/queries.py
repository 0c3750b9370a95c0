"""What can be asked, and what comes back. Plain data that the add-on can import."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from ..choosing.rules import LeftOut
from ..descriptors.table import DEFAULT
from ..errors import LookalikeError
from ..files import is_storable


@dataclass(frozen=True)
class Entry:
    """An asset in an index. See `Facts` for `kind`, `size`, `unit`, `y_up` and `left_out`.

    Its `key` stays the same when it is read again or moved, and its `id` does not. `tags` are
    those from Blender and those that users added, without those that users removed.
    A file that has been found but not yet read has no key, triangles or size.
    """

    id: int
    key: str
    path: Path
    name: str
    kind: str
    library: Path
    catalog: str
    triangles: int
    size: tuple[float, float, float]
    unit: float
    y_up: bool
    left_out: tuple[LeftOut, ...]
    tags: tuple[str, ...]
    description: str


@dataclass(frozen=True)
class Match(Entry):
    """`score` is the pair's own similarity: 1 for the same shape, about 0 for unrelated ones.

    `copies` are the versions and exports of the same model that were folded into it.
    """

    score: float
    copies: tuple["Match", ...]

    @classmethod
    def of(cls, entry: Entry, score: float) -> "Match":
        """Copies the fields all at once, as `copy.copy` does: `__init__` takes thrice as long."""
        match = object.__new__(cls)
        vars(match).update(vars(entry), score=score, copies=())
        return match


@dataclass(frozen=True, eq=False)
class MeshQuery:
    """(n, 3) `vertices` and (m, 3) `triangles`, as arrays or lists.

    Stray specks are left out, unless it `is_whole`. `up` is the direction that its scene takes for
    up, or None if that is not known.
    """

    vertices: Any
    triangles: Any
    name: str = "mesh"
    is_whole: bool = False
    up: Any = (0, 0, 1)


@dataclass(frozen=True)
class FileQuery:
    """Every asset in a file, or only the one of this `name` and `kind`."""

    path: Path
    name: str | None = None
    kind: str = "file"


@dataclass(frozen=True, eq=False)
class StoredQuery:
    """An asset of an index, by its stored descriptors. Its file may be out of reach."""

    entry: Entry


@dataclass(frozen=True)
class WordsQuery:
    """What an asset looks like, or what it is called."""

    text: str


@dataclass(frozen=True)
class PictureQuery:
    """A photo, painting, screenshot or drawing, as a PNG, JPEG or WebP file."""

    path: Path


PICTURE_SUFFIXES = (".png", ".jpg", ".jpeg", ".webp")
# Pictures that are not read, or seldom have this suffix. Their error can then say what to do.
OTHER_PICTURE_SUFFIXES = (
    ".jfif",
    ".tif",
    ".tiff",
    ".bmp",
    ".gif",
    ".heic",
    ".avif",
    ".psd",
    ".exr",
)

ShapeQuery = MeshQuery | FileQuery | StoredQuery
Query = ShapeQuery | WordsQuery | PictureQuery


@dataclass(frozen=True)
class Tag:
    """`score` is 1 for a tag that a person gave, and else how sure the suggestion is."""

    tag: str
    score: float


@dataclass(frozen=True)
class Filters:
    """Limits on a search's results. Those left at their defaults let everything through.

    `library` is a library's folder, or that folder's name. `catalog` includes those below it.
    Each word of `name` must be a whole word of the asset's name or tags; `*` is a wildcard.
    Sizes are of the longest side, in metres.
    """

    library: str = ""
    catalog: str = ""
    name: str = ""
    min_size: float = 0.0
    max_size: float = float("inf")
    min_triangles: int = 0
    max_triangles: float = float("inf")

    def __post_init__(self) -> None:
        if not is_storable(self.name):
            raise LookalikeError("the name is not valid UTF-8; check the terminal's encoding")


@dataclass(frozen=True)
class Origin:
    """A file, and the name of an asset in it. An asset that is a whole file needs no name."""

    path: Path
    name: str


@dataclass(frozen=True)
class Options:
    """With `fold`, a model's versions and exports are one result. `leave_out` drops assets.

    `words` steer a query that is a shape or a picture.
    """

    k: int = 10
    by: str = DEFAULT
    rerank: bool = True
    filters: Filters = field(default_factory=Filters)
    fold: bool = False
    leave_out: list[Origin] = field(default_factory=list)
    words: str = ""

    def __post_init__(self) -> None:
        if self.k < 1:
            raise LookalikeError("k must be at least 1")
