"""The `render` job: the loop views of a file, as the network sees them."""

from collections.abc import Iterable
from contextlib import closing
from pathlib import Path

from ..core.default_models import named_models
from ..core.errors import LookalikeError, UnusableFileError
from ..core.files import SHIPPED
from .jobs import Job, Recipe
from .launch import Blender
from .places import PathLike, absolute, absolute_all
from .supervisor import Worker


def render(
    file: PathLike,
    out: PathLike,
    *,
    name: str | None = None,
    models: PathLike | Iterable[PathLike] = (),
    blender: PathLike | None = None,
) -> Path:
    """Write a PNG with a row a loop, for the asset called `name` or else the file's first."""
    from ..core.pictures import save_png, views_sheet

    path = absolute(file)
    shape = named_models(absolute_all(models)).get("shape", SHIPPED / "shape")
    recipe = Recipe.of({"shape": shape}, ["views"])
    with closing(Worker(Blender.find(blender))) as worker:
        outcome = worker.run(Job(str(path), recipe))
    if outcome.failure:
        raise UnusableFileError(f"{path}: {outcome.failure}")
    assets = [(facts.name or path.stem, made["views"]) for facts, made in outcome.assets]
    for asset_name, views in assets:
        if name in (None, asset_name):
            return save_png(views_sheet(views, recipe.views["loops"]), absolute(out))
    raise LookalikeError(f"{path} has no asset '{name}'; it has: {', '.join(dict(assets))}")
