"""The `migrate` job. The old models serve until the new descriptors are complete."""

from collections.abc import Iterable
from pathlib import Path

from ...core.descriptors.table import DESCRIPTORS
from ...core.errors import IncompleteMigrationError, LookalikeError
from ...core.index.absences import may_be_offline
from ...core.index.files import lacking_descriptors, list_files
from ...core.index.folder import remove_index, remove_other_models, staging_folders
from ...core.index.libraries import list_libraries
from ...core.index.models import copy_model, index_models, is_whole, staged_name, switch_models
from ...core.index.store import Store, write_store
from ...core.limits import Limits
from ...core.models.default_models import check_joins, named_models, with_defaults
from ...core.models.model_folder import joined_by
from ...core.models.upgrades import upgraded_models
from ...core.search.reader import save_cache
from ..places import PathLike, absolute_all, index_folder
from ..process.launch import Blender
from .index import carry_out, reader_identity
from .index_plan import IndexReport, Plan
from .index_update import Progress


def migrate(
    index: PathLike | None = None,
    *,
    models: PathLike | Iterable[PathLike] = (),
    upgrade: bool = False,
    jobs: int | None = None,
    blender: PathLike | None = None,
    scheduler: str | None = None,
    limits: Limits | None = None,
    allow_removals: bool = False,
    progress: Progress = lambda done, total: None,
) -> IndexReport:
    """Move the index to `models`, or to this release's own if none are named.

    `upgrade` replaces only the models that an earlier release shipped, and keeps trained ones.
    Only the descriptors whose model changes are computed.
    """
    place, named = index_folder(index), named_models(absolute_all(models))
    if upgrade and named:
        raise LookalikeError("an upgrade chooses its own models; name none")
    host, limits = Blender.find(blender), limits or Limits()
    with write_store(place, create=False) as store:
        old = index_models(store)
        if upgrade:
            chosen = upgraded_models(old)
        else:
            chosen = named | with_defaults(named, named or DESCRIPTORS)
        # A descriptor that joins a replaced model goes, unless the new model is joined by it too.
        unwanted = [
            kind
            for kind in old.keys() - chosen
            if (other := chosen.get(DESCRIPTORS[kind].joins)) and kind not in joined_by(other)
        ]
        if any(DESCRIPTORS[kind].joins for kind in chosen):
            check_joins(old | chosen)
        copies = {
            kind: place / "models" / copy_model(folder, place) for kind, folder in chosen.items()
        }
        new = {kind: folder for kind, folder in copies.items() if folder != old.get(kind)}
        report = IndexReport(unchanged=store.count_assets())
        if new:
            # A file that has changed meanwhile needs the descriptors that still serve, too.
            wanted = {kind: folder for kind, folder in old.items() if is_whole(folder)}
            wanted |= {staged_name(kind, folder): folder for kind, folder in new.items()}
            plan = Plan(
                store,
                reader_identity(host, limits),
                wanted,
                retry=True,
                allow_removals=allow_removals,
            )
            for library in list_libraries(store):
                plan.add(library, "")
            if not allow_removals:
                plan.gone = [task for task in plan.gone if not may_be_offline(task.location)]
            carry_out(store, plan, host, limits, progress, jobs, scheduler)
            report = plan.report
            if not allow_removals:
                _check_complete(store, {k: new[k] for k in new.keys() & old.keys()}, report)
            switch_models(store, {kind: folder.name for kind, folder in new.items()}, unwanted)
        save_cache(store)
        remove_other_models(place, store.setting("models").values())
        for folder in staging_folders(place):
            remove_index(folder)
    return report


def _check_complete(store: Store, replacements: dict[str, Path], report: IndexReport) -> None:
    """An asset without the new descriptor could no longer be found by it."""
    staged = [staged_name(kind, folder) for kind, folder in replacements.items()]
    lost = []
    for library in list_libraries(store):
        lacking = lacking_descriptors(store, library, staged)
        records = list_files(store, library).values()
        lost += [library.root / record.path for record in records if record.id in lacking]
    if lost:
        reasons = {failure.path: failure.reason for failure in report.failed}
        reason = reasons.get(min(lost), "it cannot be reached")
        raise IncompleteMigrationError(
            f"the index keeps its old models, because {len(lost):,} files cannot be read just now, "
            f"such as {min(lost)} ({reason}). Bring them "
            "back and run this again, or confirm with --allow-removals; finished work is kept",
            len(lost),
            min(lost),
            reason,
        )
