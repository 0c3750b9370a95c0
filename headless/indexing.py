"""Bringing an index up to date with its libraries."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path

from ..core.assets import Reading, Version, stamp_of, version_of
from ..core.catalogs import catalog_files_above, read_catalogs
from ..core.errors import UnusableFileError
from ..core.index import files
from ..core.index.files import FileRecord
from ..core.index.libraries import Library, save_state
from ..core.index.scan import Scan, is_within, matcher, scan_library
from ..core.index.store import Store
from ..core.index.summary import Failure
from ..core.limits import Limits
from .jobs import Job, Recipe
from .pool import Pool, run_jobs

# Told the number of files done, and the number that there are to do.
Progress = Callable[[int, int], None]


@dataclass
class IndexReport:
    """Counts are of assets. A moved one is removed and added, and `reused` without being read."""

    added: int = 0
    updated: int = 0
    unchanged: int = 0
    removed: int = 0
    reused: int = 0
    failed: list[Failure] = field(default_factory=list)


@dataclass(frozen=True)
class _Task:
    library: Library
    path: str
    record: FileRecord | None
    assets_before: int
    split: bool
    size: int
    version: Version = Version("", "")  # noqa: RUF009 - frozen

    @property
    def location(self) -> Path:
        return self.library.root / self.path


class Update:
    """One run. `reader` names what reads the files: a failure is retried when that changes."""

    def __init__(self, store: Store, recipe: Recipe, limits: Limits, reader: str, retry: bool):
        self._store, self._recipe, self._limits = store, recipe, limits
        self._reader, self._retry = reader, retry
        self._tasks: list[_Task] = []
        self._gone: list[FileRecord] = []
        self.report = IndexReport()

    def plan(self, library: Library, start: str) -> None:
        """Compare the part of `library` under `start` with the index's records."""
        records = files.list_files(self._store, library)
        counts = files.count_file_assets(self._store, library)
        scan = scan_library(library, start, set(library.state.mounts))
        self._remember_layout(library, start, scan)
        for folder, reason in scan.unreachable.items():
            self.report.failed.append(Failure(library.root / folder, reason))
        is_split = matcher(library.state.split)
        for path, stamp in scan.stamps.items():
            record = records.pop(path, None)
            before, split = counts.get(record.id, 0) if record else 0, is_split(path)
            if record and self._still_holds(record, library, stamp, split):
                self.report.unchanged += before
                if record.failure:
                    self.report.failed.append(Failure(library.root / path, record.failure))
            else:
                size = int(stamp.partition(":")[0] or 0)
                self._tasks.append(_Task(library, path, record, before, split, size))
        for path, record in records.items():
            if any(is_within(path, folder) for folder in scan.unreachable):
                self.report.unchanged += counts.get(record.id, 0) * is_within(path, start)
            elif is_within(path, start):
                self.report.removed += counts.get(record.id, 0)
                self._gone.append(record)

    def __len__(self) -> int:
        """The number of files that the plan has found new or changed."""
        return len(self._tasks)

    def run(self, pool: Pool, progress: Progress) -> None:
        """Each file is committed as it is finished, so an interrupted run loses nothing."""
        done = 0

        def advance() -> None:
            nonlocal done
            done += 1
            progress(done, len(self._tasks))

        def jobs() -> Iterator[tuple[_Task, Job]]:
            for planned in _big_files_first(self._tasks, pool.size):
                if task := self._needs_reading(planned):
                    yield task, Job(str(task.location), self._recipe, self._limits, task.split)
                else:
                    advance()

        progress(0, len(self._tasks))
        for task, outcome in run_jobs(pool, jobs()):
            has_changed = stamp_of(task.location) != task.version.stamp
            if outcome.passing or (outcome.failure and has_changed):
                self._put_off(task, outcome.failure)
            else:
                self._save(task, outcome.reading(), self._reader)
            advance()
        # Only now, because a moved file is recognised by its old record.
        with self._store.sql:
            files.remove_files(self._store, self._gone)
        self.report.failed.sort(key=lambda failure: failure.path)

    def _still_holds(self, record: FileRecord, library: Library, stamp: str, split: bool) -> bool:
        if record.failure and (self._retry or record.reader != self._reader):
            return False
        return record.split == split and record.is_current(library.root, stamp)

    def _remember_layout(self, library: Library, start: str, scan: Scan) -> None:
        state = library.state
        state.mounts = scan.mounts | {
            folder: identity
            for folder, identity in state.mounts.items()
            if not is_within(folder, start)
            or any(is_within(folder, lost) for lost in scan.unreachable)
        }
        for source in catalog_files_above(library.root / start) + scan.catalog_files:
            try:
                state.catalogs |= read_catalogs([source])
            except OSError as error:
                self.report.failed.append(Failure(source, f"it cannot be opened: {error.strerror}"))
        with self._store.sql:
            save_state(self._store, library)

    def _needs_reading(self, task: _Task) -> _Task | None:
        """The task with its file's version, unless it can be settled without a worker."""
        try:
            self._limits.check_file_size(task.size)
            task = replace(task, version=version_of(task.location))
        except UnusableFileError as error:
            reason = str(error)
        except OSError as error:
            reason = f"it cannot be opened: {error.strerror}"
        else:
            reason = "" if task.version.digest else "it is not a file, or its link leads nowhere"
        if reason:
            self._put_off(task, reason)
            return None
        known = files.recall_reading(self._store, task.location, task.version, task.split)
        if known is None:
            return task
        if task.record and task.record.id == known[0].id:
            with self._store.sql:
                files.restamp_file(self._store, task.library, task.record, task.version, known[1])
            self.report.unchanged += task.assets_before
        else:
            self._save(task, known[1], self._reader)
            self.report.reused += len(known[1].assets)
        return None

    def _put_off(self, task: _Task, reason: str) -> None:
        """The file itself may be sound, so its entries are kept, and the next run tries again."""
        if task.assets_before:
            self.report.failed.append(Failure(task.location, reason))
            self.report.unchanged += task.assets_before
        else:
            self._save(task, Reading(failure=reason), reader="")

    def _save(self, task: _Task, reading: Reading, reader: str) -> None:
        with self._store.sql:
            files.save_file(
                self._store,
                task.library,
                task.path,
                task.version,
                reading,
                reader,
                task.split,
            )
        kept = min(task.assets_before, len(reading.assets))
        self.report.updated += kept
        self.report.added += len(reading.assets) - kept
        self.report.removed += task.assets_before - kept
        if reading.failure:
            self.report.failed.append(Failure(task.location, reading.failure))


def _big_files_first(tasks: list[_Task], workers: int) -> list[_Task]:
    """The few largest lead, so that none runs on alone at the end. More would skew the ETA."""
    largest = sorted(tasks, key=lambda task: task.size, reverse=True)
    leading = max(1, workers - 1)
    return largest[:leading] + sorted(largest[leading:], key=lambda task: task.path)
