"""The `index` job, from its arguments to a saved index."""

import os
from collections.abc import Iterable
from contextlib import closing
from pathlib import Path

from .. import core
from ..core.default_models import named_models
from ..core.errors import LookalikeError
from ..core.index.libraries import Library, add_library, library_of, list_libraries
from ..core.index.models import settle_models
from ..core.index.scan import NOT_STORABLE, is_storable, tidy_patterns
from ..core.index.store import DATABASE, Store, read_store, write_store
from ..core.limits import Limits
from .indexing import IndexReport, Progress, Update
from .jobs import Recipe
from .launch import Blender
from .places import PathLike, absolute_all, index_folder
from .pool import LocalPool, Pool


def index_folders(
    folders: PathLike | Iterable[PathLike],
    index: PathLike | None = None,
    *,
    models: PathLike | Iterable[PathLike] = (),
    jobs: int | None = None,
    blender: PathLike | None = None,
    scheduler: str | None = None,
    exclude: list[str] | None = None,
    split: list[str] | None = None,
    limits: Limits | None = None,
    retry: bool = False,
    progress: Progress = lambda done, total: None,
) -> IndexReport:
    """Add `folders` to the index, or bring it up to date with them. Other libraries are left alone.

    `exclude` and `split` are patterns, which each library remembers until they are given again.
    """
    roots, place = _outermost(absolute_all(folders)), index_folder(index)
    named, host, limits = (
        named_models(absolute_all(models)),
        Blender.find(blender),
        limits or Limits(),
    )
    _check_folders(roots, place)
    with write_store(place) as store:
        own = settle_models(store, named)
        recipe = Recipe.of(own, [*own, "thumbnail"])
        reader = f"{core.VERSION}, {host.identity()}, {limits}"
        update = Update(store, recipe, limits, reader, retry)
        with store.sql:
            libraries = {
                library.id: library for library in (add_library(store, root) for root in roots)
            }
        for root in roots:
            library = library_of(list(libraries.values()), root)
            assert library
            if root != library.root and (exclude, split) != (None, None):
                raise LookalikeError(f"patterns belong to a whole library; name {library.root}")
            if exclude is not None:
                library.state.exclude = tidy_patterns(exclude)
            if split is not None:
                library.state.split = tidy_patterns(split)
            update.plan(library, library.relative(root))
        with closing(_open_pool(host, jobs, scheduler, own, len(update))) as pool:
            update.run(pool, progress)
        save_cache(store)
    return update.report


def _open_pool(
    host: Blender, jobs: int | None, scheduler: str | None, models: dict[str, Path], files: int
) -> Pool:
    if scheduler:
        from .farm import FarmPool

        return FarmPool(scheduler, host, models)
    return LocalPool(host, jobs, files)


def save_cache(store: Store) -> None:
    """Rewrite the search cache if it is missing or behind. Otherwise faiss is not even imported."""
    files = list(store.folder.glob(f"cache-{store.setting('cache')}-*"))
    (newest,) = store.sql.execute("SELECT coalesce(max(id), 0) FROM assets").fetchone()
    is_behind = store.sql.execute("SELECT 1 FROM removed LIMIT 1").fetchone()
    sizes = sorted(file.stat().st_size for file in files)
    if is_behind or store.setting("cached") != [newest, sizes] or not files:
        from ..core.index.cache import SearchCache

        sizes = sorted(file.stat().st_size for file in SearchCache(store).save())
        with store.sql:
            store.set_setting("cached", [newest, sizes])


def _outermost(folders: list[Path]) -> list[Path]:
    return [one for one in dict.fromkeys(folders) if set(one.parents).isdisjoint(folders)]


def _check_folders(roots: list[Path], index: Path) -> None:
    """A folder that the index knows may be merely unreachable. Any other must exist."""
    for folder in (folder for folder in [*roots, index] if not is_storable(str(folder))):
        raise LookalikeError(f"{folder}: {NOT_STORABLE}")
    for root in (root for root in roots if not os.path.isdir(root)):
        known: list[Library] = []
        if (index / DATABASE).exists():
            with closing(read_store(index)) as store:
                known = list_libraries(store)
        if root.is_file() or not library_of(known, root):
            raise LookalikeError(f"{root} is not a folder")
