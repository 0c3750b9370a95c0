"""Carrying out a plan: reading the files that have changed, and saving what they hold."""

from collections.abc import Callable, Iterator
from dataclasses import replace

from ...core.assets import UNSETTLED, Fault, Reading, Version, in_words, version_of
from ...core.errors import UnusableFileError
from ...core.index import files
from ...core.index.absences import CONFIRM, may_be_offline
from ...core.index.store import Store
from ...core.index.summary import Failure
from ...core.limits import Limits
from ...core.stamps import stamp_of
from ..workers.jobs import Job, Recipe
from ..workers.pool import Pool, run_jobs
from .index_plan import Plan, Task

# Told the number of files done, and the number that there are to do.
Progress = Callable[[int, int], None]


class Update:
    """A `dry` one fills in the report, and neither reads nor saves."""

    def __init__(self, store: Store, plan: Plan, limits: Limits, dry: bool = False) -> None:
        self._store, self._plan, self._limits, self._dry = store, plan, limits, dry
        self._report = plan.report

    def run(self, pool: Pool, recipe: Recipe, progress: Progress) -> None:
        """Each file is committed as it is finished, so an interrupted run loses nothing."""
        tasks, done = self._plan.changed, 0

        def advance() -> None:
            nonlocal done
            done += 1
            progress(done, len(tasks))

        def jobs() -> Iterator[tuple[tuple[Task, Version], Job]]:
            for task in _big_files_first(tasks, pool.size):
                if version := self._needs_reading(task):
                    yield (task, version), Job(str(task.location), recipe, self._limits, task.split)
                else:
                    advance()

        progress(0, len(tasks))
        for (task, version), outcome in run_jobs(pool, jobs()):
            self._take(task, version, outcome.reading())
            advance()
        # Only now, because a moved file is recognised by its old record.
        with self._store.sql:
            files.remove_files(self._store, [one.record for one in self._plan.gone if one.record])
        self._close_report()

    def rehearse(self) -> None:
        """A file that would be read is counted as holding what it held, or else one asset."""
        for task in filter(self._needs_reading, self._plan.changed):
            self._report.to_read.append(task.location)
            self._report.count_change(task.location, task.names, task.names or [""])
        self._report.to_read.sort()
        self._close_report()

    def _close_report(self) -> None:
        for task in self._plan.gone:
            self._report.count_change(task.location, task.names, [])
        self._report.failed.sort(key=lambda failure: failure.path)
        self._report.removals.sort(key=lambda removal: (removal.path, removal.name))

    def _needs_reading(self, task: Task) -> Version | None:
        """The file's version, unless the task can be settled without a worker."""
        try:
            self._limits.check_file_size(task.size)
            version = version_of(task.location)
        except (UnusableFileError, OSError) as error:
            reason = f"it cannot be opened: {error.strerror}" if isinstance(error, OSError) else ""
            self._put_off(task, reason or str(error))
            return None
        if not version.digest:
            fault = Fault("it is not a file, or its link leads nowhere", missing=task.location)
            self._take(task, version, Reading(faults=[fault]))
            return None
        known = files.recall_reading(self._store, task.location, version, task.split)
        if known is None:
            return version
        if not task.record or task.record.id != known[0].id:
            self._save(task, version, known[1], self._plan.reader)
            self._report.reused += len(known[1].assets)
            return None
        self._report.unchanged += len(task.names)
        if not self._dry:
            with self._store.sql:
                files.restamp_file(self._store, task.library, task.record, version, known[1])
        return None

    def _take(self, task: Task, version: Version, reading: Reading) -> None:
        """Save a reading, with the old entries of the assets that failed for an outside cause."""
        if stamp_of(task.location) != version.stamp:
            version = UNSETTLED
        faults = [self._judged(task, fault, version) for fault in reading.faults]
        passing = {fault.name for fault in faults if fault.passing}
        if "" in passing and not reading.assets:
            self._report.failed.append(Failure(task.location, in_words(faults)))
            self._report.unchanged += len(task.names)
            return
        old = files.load_assets(self._store, task.record) if task.record and passing else []
        fresh = {asset.facts.name for asset in reading.assets}
        kept = [
            asset
            for asset in old
            if asset.facts.name not in fresh and not passing.isdisjoint([asset.facts.name, ""])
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
        if reading.faults:
            self._report.failed.append(Failure(task.location, in_words(reading.faults)))


def _big_files_first(tasks: list[Task], workers: int) -> list[Task]:
    """The few largest lead, so that none runs on alone at the end. More would skew the ETA."""
    largest = sorted(tasks, key=lambda task: task.size, reverse=True)
    leading = max(1, workers - 1)
    return largest[:leading] + sorted(largest[leading:], key=lambda task: task.path)
