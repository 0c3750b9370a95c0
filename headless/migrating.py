"""Moving an index to other models. The old ones serve until the new descriptors are complete."""

import shutil
from collections.abc import Iterable
from contextlib import closing
from dataclasses import replace

from ..core.default_models import named_models, with_defaults
from ..core.errors import LookalikeError
from ..core.index.files import list_files
from ..core.index.libraries import add_library, list_libraries, save_state
from ..core.index.models import copy_model, index_models
from ..core.index.store import Store, read_store, write_store
from ..core.limits import Limits
from ..core.model_folder import model_identity
from .indexing import IndexReport, Progress
from .places import PathLike, absolute_all, index_folder
from .updating import index_folders, save_cache


def migrate(
    index: PathLike | None = None,
    *,
    models: PathLike | Iterable[PathLike] = (),
    jobs: int | None = None,
    blender: PathLike | None = None,
    scheduler: str | None = None,
    limits: Limits | None = None,
    progress: Progress = lambda done, total: None,
) -> IndexReport:
    """Describe every library again with `models`, or with this release's own if none are named."""
    place, named = index_folder(index), named_models(absolute_all(models))
    with write_store(place, create=False) as store:
        old = index_models(store)
        new = with_defaults(old | named if named else {})
        identities = {kind: model_identity(folder) for kind, folder in new.items()}
        if identities == store.setting("models"):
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
        _check_nothing_is_lost(report, store)
        for folder in new.values():
            copy_model(folder, place)
        # SQLite's backup replaces the whole database in one transaction, even under readers.
        with closing(read_store(staging)) as staged:
            staged.sql.backup(store.sql)
        save_cache(store)
        retired = [folder for folder in old.values() if folder.name not in identities.values()]
        for folder in [*retired, *place.glob("migrating-*")]:
            shutil.rmtree(folder, ignore_errors=True)
    return report


def _check_nothing_is_lost(report: IndexReport, store: Store) -> None:
    indexed = set()
    for library in list_libraries(store):
        for path in (
            library.root / one.path
            for one in list_files(store, library).values()
            if not one.failure
        ):
            indexed.update([path, *path.parents])
    if lost := [failure for failure in report.failed if failure.path in indexed]:
        raise LookalikeError(
            f"the index keeps its old models, because {len(lost)} files or folders would be lost, "
            f"such as {lost[0].path} ({lost[0].reason}). Mend or remove them, "
            "run `lookalike index`, and migrate again; finished work is kept"
        )
