"""What a worker is asked to make of a file. A job is plain data, and can cross any pipe."""

from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from ..core.limits import Limits
from ..core.shape_model import view_settings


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
    """With `split`, each top-level object of a file without marked assets is an asset."""

    path: str
    recipe: Recipe
    limits: Limits = field(default_factory=Limits)
    split: bool = False
