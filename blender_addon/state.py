"""What the panel shows of a search, and of an indexing run."""

import time
from dataclasses import dataclass, field

from ..core.search.queries import Tag
from ..headless.panel import messages
from .query import Question

PAGE = 12


@dataclass
class Tile:
    """One model. `choices` are its versions and formats, and `chosen` is the one to use."""

    choices: list[messages.Choice]
    icon: int
    chosen: int = 0
    is_duplicate: bool = False

    @property
    def asset(self) -> messages.Choice:
        return self.choices[self.chosen]


@dataclass
class Results:
    """A search is by a `query` that is a shape or a picture, by `words`, or by both.

    `picture` is the icon of a query that is one. `tags` are by the assets' keys.
    """

    query: Question | None = None
    words: str = ""
    count: int = PAGE
    tiles: list[Tile] = field(default_factory=list)
    tags: dict[str, list[Tag]] = field(default_factory=dict)
    views: list[list[int]] = field(default_factory=list)
    picture: int = 0
    has_more: bool = False
    is_weak: bool = False
    note: str = ""
    searching: bool = False
    error: str = ""

    @property
    def is_asked(self) -> bool:
        return bool(self.query or self.words)

    @property
    def is_by_words_alone(self) -> bool:
        return bool(self.words and not self.query)

    @property
    def steering_words(self) -> str:
        """Those that go with the `query`: what was typed, or else a block-out's name."""
        return (self.words or self.query.name_words) if self.query else ""

    def tags_of(self, tile: Tile) -> list[Tag]:
        return self.tags.get(tile.asset.key, [])


@dataclass
class Indexing:
    """A run that is to `upgrade` does so once the `folders` are up to date."""

    folders: list[str]
    done: int = 0
    total: int = 0
    started: float = 0.0
    upgrade: bool = False
    is_upgrading: bool = False

    @property
    def seconds_left(self) -> float | None:
        # The clock starts at the first file, so that starting Blender does not count.
        pace = (time.monotonic() - self.started) / max(1, self.done - 1)
        return pace * (self.total - self.done) if self.done >= 3 else None
