"""Carrying out a plan: reading the files that have changed, and saving what they hold."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cache

from ...core.assets import (
    UNSETTLED,
    Asset,
    Fault,
    Reading,
    Version,
    display_name,
    in_words,
    version_of,
)
from ...core.descriptors.table import of_look
from ...core.errors import UnusableFileError, cannot_be_opened
from ...core.formats.formats import FORMATS
from ...core.index import files
from ...core.index.absences import CONFIRM, may_be_offline
from ...core.index.files import FileRecord
from ...core.index.integrity import INCOMPLETE
from ...core.index.keys import settle_keys
from ...core.index.store import Store
from ...core.index.summary import Failure
from ...core.limits import Limits
from ...core.stamps import stamp_of
from ..workers.jobs import Job, Recipe
from ..workers.pool import Pool, run_jobs
from .index_plan import Plan, Task, Trimmed

# Told the number of files done, and the number that there are to do.
Progress = Callable[[int, int], None]


@dataclass(frozen=True)
class _Work:
    """A file to read. If the index `knows` its content, only the descriptors that it `lacks`."""

    task: Task
    version: Version
    knows: tuple[FileRecord, Reading] | None = None
    lacks: tuple[str, ...] = ()


class Update:
    """A `dry` one fills in the report, and neither reads nor saves."""

    def __init__(self, store: Store, plan: Plan, limits: Limits, dry: bool = False) -> None:
        self._store, self._plan, self._limits, self._dry = store, plan, limits, dry
        self._report = plan.report

    def run(self, pool: Pool, progress: Progress) -> None:
        """Each file is committed as it is finished, so an interrupted run loses nothing."""
        tasks, models, done = self._plan.changed, self._plan.models, 0

        @cache
        def recipe(lacks: tuple[str, ...]) -> Recipe:
            own = Recipe.of(models, list(lacks or models))
            # A thumbnail and a look have to stand the way that the upright views do.
            if own.upright or not lacks:
                return Recipe.of(models, [*own.products, "thumbnail", *map(of_look, own.upright)])
            return own

        def advance() -> None:
            nonlocal done
            done += 1
            progress(done, len(tasks))

        def jobs() -> Iterator[tuple[_Work, Job]]:
            for task in _big_files_first(tasks, pool.size):
                if work := self._work_for(task):
                    path, rules = str(task.location), task.library.state.rules
                    yield work, Job(path, recipe(work.lacks), self._limits, task.split, rules)
                else:
                    advance()

        progress(0, len(tasks))
        for work, outcome in run_jobs(pool, jobs()):
            if work.knows:
                self._complete(work, *work.knows, outcome.reading())
            else:
                self._take(work.task, work.version, outcome.reading())
            advance()
        # Only now, because a moved file is recognised by its old record.
        with self._store.sql:
            files.remove_files(self._store, [one.record for one in self._plan.gone if one.record])
            settle_keys(self._store)
            self._plan.list_unread([])
            if incomplete := self._store.setting(INCOMPLETE):
                self._store.set_setting(INCOMPLETE, sorted(set(incomplete) - self._plan.reached))
        self._close_report()

    def rehearse(self) -> None:
        """A file that would be read is counted as holding what it held, or else one asset."""
        for task in filter(self._work_for, self._plan.changed):
            self._report.to_read.append(task.location)
            self._report.count_change(task.location, task.names, task.names or [""])
            lost = task.record.lost_needs(task.library.root) if task.record and task.names else []
            if geometry := [one for one in lost if one.suffix.lower() in {*FORMATS, ".bin"}]:
                need = geometry[0]
                is_kept = may_be_offline(need) and not self._plan.allow_removals
                fate = "would be kept" if is_kept else "would be removed"
                reason = f"it uses {need}, which is missing; the assets that need that {fate}"
                self._report.failed.append(Failure(task.location, reason))
        self._report.to_read.sort()
        self._close_report()

    def _close_report(self) -> None:
        for task in self._plan.gone:
            self._report.count_change(task.location, task.names, [])
        self._report.failed.sort(key=lambda failure: failure.path)
        self._report.removals.sort(key=lambda removal: (removal.path, removal.name))

    def _work_for(self, task: Task) -> _Work | None:
        """None if the task can be settled without a worker."""
        try:
            self._limits.check_file_size(task.size)
            version = version_of(task.location)
        except UnusableFileError as error:
            self._put_off(task, str(error))
            return None
        except OSError as error:
            self._put_off(task, cannot_be_opened(error))
            return None
        if not version.digest:
            fault = Fault("it is not a file, or its link leads nowhere", missing=task.location)
            self._take(task, version, Reading(faults=[fault]))
            return None
        known = files.recall_reading(
            self._store, task.location, version, task.split, task.library.state.rules
        )
        if known is None:
            return _Work(task, version)
        record, reading = known
        lacks = tuple(
            kind
            for kind in self._plan.models
            if any(kind not in asset.descriptors for asset in reading.assets)
        )
        if lacks:
            return _Work(task, version, known, lacks)
        if not task.record or task.record.id != record.id:
            self._save(task, version, reading, self._plan.reader)
            self._report.reused += len(reading.assets)
            return None
        self._report.unchanged += len(task.names)
        if not self._dry:
            with self._store.sql:
                files.restamp_file(self._store, task.library, record, version, reading)
        return None

    def _complete(self, work: _Work, record: FileRecord, known: Reading, fresh: Reading) -> None:
        """Add the descriptors that were lacking to what the index knows of a file."""
        task = work.task
        has_changed = any(stamp_of(path) != stamp for path, stamp in known.needs.stamps.items())
        if has_changed or stamp_of(task.location) != work.version.stamp:
            fresh = Reading(faults=[Fault("it was saved while it was being read", passing=True)])
        if fresh.faults:
            self._report.failed.append(Failure(task.location, in_words(fresh.faults)))
        if task.record and task.record.id == record.id:
            with self._store.sql:
                files.add_descriptors(self._store, record, fresh.assets)
                files.restamp_file(self._store, task.library, record, work.version, known)
            self._report.updated += len(fresh.assets)
            self._report.unchanged += len(task.names) - len(fresh.assets)
            return
        more = {(one.facts.kind, one.facts.name): one for one in fresh.assets}
        assets = [
            _completed(one, more.get((one.facts.kind, one.facts.name))) for one in known.assets
        ]
        self._save(task, work.version, replace(known, assets=assets), self._plan.reader)

    def _take(self, task: Task, version: Version, reading: Reading) -> None:
        """Save a reading, with the old entries of the assets that failed for an outside cause."""
        if stamp_of(task.location) != version.stamp:
            version = UNSETTLED
        faults = [self._judged(task, fault, version) for fault in reading.faults]
        passing = {fault.name for fault in faults if fault.passing}
        # A fault without a name is of the whole file.
        is_file_passing = "" in passing
        if is_file_passing and not reading.assets:
            self._report.failed.append(Failure(task.location, in_words(faults)))
            self._report.unchanged += len(task.names)
            return
        old = files.load_assets(self._store, task.record) if task.record and passing else []
        fresh = {asset.facts.name for asset in reading.assets}
        kept = [
            asset
            for asset in old
            if asset.facts.name not in fresh and (is_file_passing or asset.facts.name in passing)
        ]
        reading = replace(reading, assets=reading.assets + kept, faults=faults)
        self._save(task, version, reading, "" if passing else self._plan.reader)

    def _judged(self, task: Task, fault: Fault, version: Version) -> Fault:
        """The fault, as a passing one if the file was being saved, or what it needs is offline."""
        if version == UNSETTLED:
            return replace(fault, passing=True)
        at_stake = task.names.count(fault.name) if fault.name else len(task.names)
        if not (at_stake and fault.missing and may_be_offline(fault.missing)):
            return fault
        if self._plan.allow_removals:
            return fault
        self._report.in_doubt += at_stake
        return replace(
            fault, reason=f"{fault.reason}. Its assets are kept; {CONFIRM}", passing=True
        )

    def _put_off(self, task: Task, reason: str) -> None:
        """The file itself may be sound, so its entries are kept, and the next run tries again."""
        if task.names:
            self._report.failed.append(Failure(task.location, reason))
            self._report.unchanged += len(task.names)
        else:
            self._save(task, Version("", ""), Reading(faults=[Fault(reason)]), reader="")

    def _save(self, task: Task, version: Version, reading: Reading, reader: str) -> None:
        if not self._dry:
            with self._store.sql:
                files.save_file(
                    self._store, task.library, task.path, version, reading, reader, task.split
                )
        names = [asset.facts.name for asset in reading.assets]
        self._report.count_change(task.location, task.names, names)
        for facts in (asset.facts for asset in reading.assets if asset.facts.left_out):
            name = display_name(facts.name, task.path)
            self._report.trimmed.append(Trimmed(task.location, name, facts.left_out))
        if reading.faults:
            self._report.failed.append(Failure(task.location, in_words(reading.faults)))


def _completed(known: Asset, fresh: Asset | None) -> Asset:
    if not fresh:
        return known
    pictured = fresh if fresh.thumbnail else known
    return replace(pictured, descriptors=fresh.descriptors | known.descriptors)


def _big_files_first(tasks: list[Task], workers: int) -> list[Task]:
    """The few largest lead, so that none runs on alone at the end. More would skew the ETA."""
    largest = sorted(tasks, key=lambda task: task.size, reverse=True)
    leading = max(1, workers - 1)
    return largest[:leading] + sorted(largest[leading:], key=lambda task: task.path)
