"""Moving an index to other models. The old ones serve until the new descriptors are complete."""

from collections.abc import Iterable
from contextlib import closing
from dataclasses import replace
from pathlib import Path

from ...core.errors import LookalikeError
from ...core.index.absences import may_be_offline
from ...core.index.cache_files import save_cache
from ...core.index.files import asset_names, list_files
from ...core.index.folder import remove_index, remove_model, staging_folders
from ...core.index.libraries import add_library, list_libraries, save_state
from ...core.index.models import copy_model, index_models
from ...core.index.store import Store, read_store, write_store
from ...core.limits import Limits
from ...core.models.default_models import named_models, with_defaults
from ...core.models.model_folder import model_identity
from ..places import PathLike, absolute_all, index_folder
from .index import index_folders
from .index_plan import IndexReport
from .index_update import Progress


def migrate(
    index: PathLike | None = None,
    *,
    models: PathLike | Iterable[PathLike] = (),
    jobs: int | None = None,
    blender: PathLike | None = None,
    scheduler: str | None = None,
    limits: Limits | None = None,
    allow_removals: bool = False,
    progress: Progress = lambda done, total: None,
) -> IndexReport:
    """Describe every library again with `models`, or with this release's own if none are named."""
    place, named = index_folder(index), named_models(absolute_all(models))
    with write_store(place, create=False) as store:
        old = index_models(store)
        new = with_defaults(old | named if named else {})
        identities = {kind: model_identity(folder) for kind, folder in new.items()}
        if identities == store.setting("models"):
            for folder in new.values():
                copy_model(folder, place)
            return IndexReport(unchanged=store.count_assets())
        # Named after the models, so that an interrupted run goes on where it stopped.
        staging = place / f"migrating-{'-'.join(identities.values())}"
        libraries = list_libraries(store)
        with write_store(staging) as staged, staged.sql:
            for library in list_libraries(staged):
                if library.root not in [kept.root for kept in libraries]:
                    staged.sql.execute("DELETE FROM libraries WHERE id = ?", (library.id,))
            for library in libraries:
                save_state(staged, replace(add_library(staged, library.root), state=library.state))
        report = index_folders(
            [library.root for library in libraries],
            staging,
            models=new.values(),
            jobs=jobs,
            blender=blender,
            scheduler=scheduler,
            limits=limits,
            retry=True,
            progress=progress,
        )
        with closing(read_store(staging)) as staged:
            _check_nothing_is_lost(report, store, staged, allow_removals)
        for folder in new.values():
            copy_model(folder, place)
        # SQLite's backup replaces the whole database in one transaction, even under readers.
        with closing(read_store(staging)) as staged:
            staged.sql.backup(store.sql)
        save_cache(store)
        for folder in old.values():
            if folder.name not in identities.values():
                remove_model(folder)
        for folder in staging_folders(place):
            remove_index(folder)
    return report


def _check_nothing_is_lost(
    report: IndexReport, store: Store, staged: Store, allow_removals: bool
) -> None:
    def contents(one: Store) -> dict[Path, list[str]]:
        return {
            library.root / path: names.get(record.id, [])
            for library in list_libraries(one)
            for names in [asset_names(one, library)]
            for path, record in list_files(one, library).items()
        }

    new, reasons = contents(staged), {failure.path: failure.reason for failure in report.failed}
    lost = {}
    for path, names in contents(store).items():
        if set(names) <= set(new.get(path, [])):
            continue
        if path in reasons or (not path.exists() and may_be_offline(path)):
            lost[path] = reasons.get(path, "it cannot be reached")
        gone = IndexReport()
        gone.count_change(path, names, new.get(path, []))
        report.removed += gone.removed
        report.removals += gone.removals
    if lost and not allow_removals:
        raise LookalikeError(
            f"the index keeps its old models, because the assets of {len(lost):,} files would be "
            f"lost, such as {min(lost)} ({lost[min(lost)]}). Bring them back and migrate again, "
            "or confirm with --allow-removals; finished work is kept"
        )
