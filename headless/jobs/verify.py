"""The `verify` job: finding damage in an index, and mending it."""

from collections.abc import Iterable, Iterator
from contextlib import closing, suppress
from dataclasses import replace
from pathlib import Path

from ...core.errors import DamagedIndexError, LookalikeError, TagsError
from ...core.index import cache_files
from ...core.index.integrity import database_damage, salvage
from ...core.index.libraries import list_libraries
from ...core.index.models import copy_model, index_models, is_whole
from ...core.index.store import Store, is_published, read_store, write_store, writer_lock
from ...core.index.tags import all_user_tags
from ...core.limits import Limits
from ...core.models.default_models import built_models, default_model, named_models
from ...core.models.model_folder import model_identity
from ...core.search.reader import save_cache
from ..places import PathLike, absolute_all, index_folder
from ..process.launch import Blender
from .doctor import Check
from .index import carry_out, reader_identity
from .index_plan import Plan
from .index_update import Progress


def verify(
    index: PathLike | None = None,
    *,
    repair: bool = False,
    models: PathLike | Iterable[PathLike] = (),
    jobs: int | None = None,
    blender: PathLike | None = None,
    limits: Limits | None = None,
    progress: Progress = lambda done, total: None,
) -> list[Check]:
    """Check the database, the models and the search cache; with `repair`, once they are mended.

    `models` are where to restore the index's own from, if they are not the shipped ones.
    """
    place, named = index_folder(index), named_models(absolute_all(models))
    checks = _check(place)
    failed = {check.check for check in checks if not check.ok}
    if not (repair and failed) or is_published(place):
        return checks
    unread = []
    losses: list[Check] = []
    try:
        if "database" in failed:
            with writer_lock(place):
                losses = [_lost_settings(root) for root in salvage(place)]
        with write_store(place, create=False) as store:
            _restore_models(store, named)
            if "database" in failed:
                host, limits = Blender.find(blender), limits or Limits()
                plan = Plan(
                    store,
                    reader_identity(host, limits),
                    index_models(store),
                    retry=False,
                    allow_removals=False,
                )
                for library in list_libraries(store):
                    plan.add(library, "")
                # What is missing is for `index` to judge.
                plan.gone.clear()
                carry_out(store, plan, host, limits, progress, jobs)
                unread = [one for one in plan.report.failed if not one.path.is_file()]
            save_cache(store)
    except LookalikeError as error:
        return [*_check(place), *losses, Check("repair", False, remedy=str(error))]
    checks = [
        replace(check, detail="repaired") if check.ok and check.check in failed else check
        for check in _check(place)
    ]
    checks += losses
    if unread:
        remedy = (
            "entries that were damaged there are missing; run `lookalike index` when it is back"
        )
        checks.append(Check("repair", False, f"{unread[0].path} cannot be reached", remedy))
    return checks


def check_store(store: Store) -> Iterator[Check]:
    """The checks of all that cannot be made again from the rest."""
    damage = database_damage(store)
    yield Check("database", not damage, damage, store.remedy if damage else "")
    with store.consistent():
        models = index_models(store)
    for kind, folder in models.items():
        if is_whole(folder):
            yield Check(f"{kind} model", True)
        else:
            yield Check(f"{kind} model", False, f"{folder} is missing or damaged", store.remedy)
    try:
        all_user_tags(store)
    except TagsError as error:
        yield Check("user tags", False, error.fault, error.remedy)


def _lost_settings(root: Path) -> Check:
    return Check(
        "repair",
        False,
        f"the settings of the library {root} were garbled, so it has lost any patterns and units",
        "run `lookalike index` on it with its --exclude, --split, --leave-out and --keep again, "
        "and with --unit on each folder that had one",
    )


def _check(place: Path) -> list[Check]:
    checks: list[Check] = []
    try:
        with closing(read_store(place)) as store:
            checks.extend(check_store(store))
            with store.consistent():
                checks.append(_check_cache(store))
    except DamagedIndexError as error:
        if all(check.ok for check in checks):
            checks = [Check("database", False, error.damage, error.remedy)]
    return checks


def _check_cache(store: Store) -> Check:
    if not cache_files.has_checksums(store):
        return Check("search cache", True, "none that can be checked; `index` writes a new one")
    if cache_files.is_intact(store):
        return Check("search cache", True)
    return Check(
        "search cache", False, "missing or damaged, so searches start slowly", store.remedy
    )


def _restore_models(store: Store, named: dict[str, Path]) -> None:
    for kind, folder in index_models(store).items():
        if is_whole(folder):
            continue
        built = (one for one in built_models() if _is_copy(one, folder.name))
        source = named.get(kind) or next(built, None)
        with suppress(LookalikeError):
            source = source or default_model(kind)
        if not source or model_identity(source) != folder.name:
            raise LookalikeError(
                f"the {kind} model {folder.name} is not at hand; name a copy of it with --model "
                "(a published folder has one), or move to another with `lookalike migrate`"
            )
        copy_model(source, store.folder)


def _is_copy(folder: Path, identity: str) -> bool:
    with suppress(LookalikeError, OSError):
        return model_identity(folder) == identity
    return False
