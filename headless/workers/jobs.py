"""What a worker is asked to make of a file, and what it answers. All of it can cross a pipe."""

from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from ...core.assets import Asset, Facts, Fault, Needs, Reading, in_words
from ...core.descriptors.shape import view_settings
from ...core.limits import Limits
from ...core.models.model_folder import KINDS


@dataclass(frozen=True)
class Recipe:
    """`products` are named by the `_make_` methods of `Networks`; `views` are `ViewSettings`."""

    products: list[str]
    models: dict[str, str] = field(default_factory=dict)
    views: dict[str, Any] = field(default_factory=dict)

    @classmethod
    def of(cls, models: dict[str, Path], products: list[str]) -> "Recipe":
        views = asdict(view_settings(models["shape"])) if "shape" in models else {}
        return cls(products, {kind: str(folder) for kind, folder in models.items()}, views)

    @property
    def needs_views(self) -> bool:
        return not {"shape", "features", "views"}.isdisjoint(self.products)


@dataclass(frozen=True)
class Job:
    """With `split`, each top-level object of a file without marked assets is an asset.

    After a worker has died, the next goes on from the asset at `start`, and evaluates the assets
    `apart`, so that the one that kills it is known.
    """

    path: str
    recipe: Recipe
    limits: Limits = field(default_factory=Limits)
    split: bool = False
    start: int = 0
    apart: bool = False


@dataclass(frozen=True)
class Begun:
    """A worker turns to the asset at `place`, of `count` in the file."""

    name: str
    place: int
    count: int


@dataclass(frozen=True)
class Extracted:
    """The asset in hand is now a plain mesh."""


@dataclass(frozen=True)
class Captured:
    """What was `made` of an asset. A worker without our libraries leaves `inputs` to go on from."""

    facts: Facts
    made: dict[str, Any]
    inputs: dict[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class Finished:
    """The last reply to a job. After a `fatal` error, no other job could succeed either."""

    fatal: str = ""


@dataclass(frozen=True)
class Outcome:
    """`assets` pairs each usable asset's facts with the recipe's products."""

    assets: list[tuple[Facts, dict[str, Any]]] = field(default_factory=list)
    faults: list[Fault] = field(default_factory=list)
    needs: Needs = field(default_factory=Needs)

    @property
    def failure(self) -> str:
        return in_words(self.faults)

    def reading(self) -> Reading:
        assets = [
            Asset(
                facts,
                {kind: made[kind] for kind in KINDS if kind in made},
                bytes(made.get("thumbnail", b"")),
            )
            for facts, made in self.assets
        ]
        return Reading(assets, self.faults, self.needs)
