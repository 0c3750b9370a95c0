"""The `index` job, from its arguments to a saved index."""

import os
import tempfile
from collections.abc import Iterable
from contextlib import ExitStack, closing
from pathlib import Path

from ... import core
from ...core.errors import LookalikeError
from ...core.index.folder import DATABASE
from ...core.index.libraries import Library, add_library, library_of, list_libraries
from ...core.index.models import check_named_models, settle_models, sound_models
from ...core.index.scan import check_storable, tidy_patterns
from ...core.index.store import Store, is_index, read_store, write_store
from ...core.index.units import check_unit, state_unit
from ...core.limits import Limits
from ...core.models.default_models import named_models
from ...core.search.reader import save_cache
from ..places import PathLike, absolute_all, index_folder, listed
from ..process.launch import Blender
from ..workers.pool import LocalPool, Pool
from .index_plan import IndexReport, Plan
from .index_update import Progress, Update


def index_folders(
    folders: PathLike | Iterable[PathLike],
    index: PathLike | None = None,
    *,
    models: PathLike | Iterable[PathLike] = (),
    jobs: int | None = None,
    blender: PathLike | None = None,
    scheduler: str | None = None,
    exclude: str | Iterable[str] | None = None,
    split: str | Iterable[str] | None = None,
    leave_out: str | Iterable[str] | None = None,
    keep: str | Iterable[str] | None = None,
    unit: str | None = None,
    limits: Limits | None = None,
    retry: bool = False,
    dry_run: bool = False,
    allow_removals: bool = False,
    progress: Progress = lambda done, total: None,
) -> IndexReport:
    """Add `folders` to the index, or bring it up to date with them. Other libraries are left alone.

    `exclude` and `split` are patterns for files, and `leave_out` and `keep` for objects. Each
    library remembers them until they are given again. Each folder remembers its `unit`, which is
    that of the OBJ, STL, PLY and OFF files in it.
    `allow_removals` confirms that missing files are gone, where they might be only out of reach.
    """
    wanted = absolute_all(folders)
    roots, place = _outermost(wanted), index_folder(index)
    named, host = named_models(absolute_all(models)), Blender.find(blender)
    limits = limits or Limits()
    patterns = {}
    for name, given in (("exclude", exclude), ("split", split)):
        if given is not None:
            patterns[name] = tidy_patterns(listed(given))
    for name, given in (("leave_out", leave_out), ("keep", keep)):
        if given is not None:
            patterns[name] = [pattern for pattern in listed(given) if pattern]
    _check_folders(roots, place)
    if unit is not None:
        check_unit(unit)
    with ExitStack() as stack:
        if dry_run and not is_index(place):
            place = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        store = stack.enter_context(write_store(place, rehearsal=dry_run))
        reader = reader_identity(host, limits)
        if dry_run:
            own = sound_models(store) if check_named_models(store, named) else {}
            plan = Plan(store, reader, own, retry, allow_removals)
            for library, start in _libraries(store, roots, patterns):
                plan.add(library, start)
            Update(store, plan, limits, dry=True).rehearse()
            return plan.report
        plan = Plan(store, reader, settle_models(store, named), retry, allow_removals)
        with store.sql:
            parts = _libraries(store, roots, patterns)
            if unit is not None:
                for library, _ in parts:
                    for folder in (one for one in wanted if one.is_relative_to(library.root)):
                        state_unit(store, library, library.relative(folder), unit)
        for library, start in parts:
            plan.add(library, start)
        with store.sql:
            plan.save_layouts()
            plan.list_unread(plan.changed)
        carry_out(store, plan, host, limits, progress, jobs, scheduler)
        save_cache(store)
    return plan.report


def reader_identity(host: Blender, limits: Limits) -> str:
    return f"{core.VERSION}, {host.identity()}, {limits}"


def carry_out(
    store: Store,
    plan: Plan,
    host: Blender,
    limits: Limits,
    progress: Progress,
    jobs: int | None,
    scheduler: str | None = None,
) -> None:
    with closing(_open_pool(host, jobs, scheduler, plan.models, len(plan.changed))) as pool:
        Update(store, plan, limits).run(pool, progress)


def _libraries(
    store: Store, roots: list[Path], patterns: dict[str, list[str]]
) -> list[tuple[Library, str]]:
    """For each folder, its library and its place in that."""
    libraries = {library.id: library for library in (add_library(store, root) for root in roots)}
    parts = []
    for root in roots:
        library = library_of(list(libraries.values()), root)
        assert library
        if root != library.root and patterns:
            raise LookalikeError(f"patterns belong to a whole library; name {library.root}")
        vars(library.state).update(patterns)
        parts.append((library, library.relative(root)))
    return parts


def _open_pool(
    host: Blender, jobs: int | None, scheduler: str | None, models: dict[str, Path], files: int
) -> Pool:
    if scheduler:
        from ..workers.farm import FarmPool

        return FarmPool(scheduler, host, models)
    return LocalPool(host, jobs, files)


def _outermost(folders: list[Path]) -> list[Path]:
    return [one for one in dict.fromkeys(folders) if set(one.parents).isdisjoint(folders)]


def _check_folders(roots: list[Path], index: Path) -> None:
    """A folder that the index knows may be merely unreachable. Any other must exist."""
    check_storable(*roots, index)
    for root in (root for root in roots if not os.path.isdir(root)):
        known: list[Library] = []
        if (index / DATABASE).exists():
            with closing(read_store(index)) as store:
                known = list_libraries(store)
        if root.is_file() or not library_of(known, root):
            raise LookalikeError(f"{root} is not a folder")
