"""Comparing libraries with an index's records, to find what a run has to do."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

from ...core.assets import display_name
from ...core.choosing.rules import LeftOut
from ...core.errors import cannot_be_opened
from ...core.formats.catalogs import catalog_files_above, read_catalogs
from ...core.index import files
from ...core.index.absences import (
    CONFIRM,
    Layout,
    doubtful_folders,
    folder_numbers,
    folders_above,
    save_folder_numbers,
)
from ...core.index.files import FileRecord
from ...core.index.libraries import Library, save_state
from ...core.index.scan import Scan, is_within, matcher, passed_over, scan_library
from ...core.index.store import Store
from ...core.index.summary import Failure
from ...core.index.unread import save_unread


@dataclass(frozen=True)
class Removal:
    path: Path
    name: str


@dataclass(frozen=True)
class Trimmed:
    """An asset of which something was left out."""

    path: Path
    name: str
    left_out: list[LeftOut]


@dataclass
class IndexReport:
    """Counts are of assets. A moved one is removed and added, and `reused` without being read.

    `in_doubt` counts those that are missing but kept, and `skipped` the files of each format that
    cannot be read. A dry run lists the files that it would read in `to_read`.
    """

    added: int = 0
    updated: int = 0
    unchanged: int = 0
    removed: int = 0
    reused: int = 0
    in_doubt: int = 0
    failed: list[Failure] = field(default_factory=list)
    removals: list[Removal] = field(default_factory=list)
    trimmed: list[Trimmed] = field(default_factory=list)
    skipped: dict[str, int] = field(default_factory=dict)
    to_read: list[Path] = field(default_factory=list)

    def count_change(self, path: Path, before: list[str], after: list[str]) -> None:
        """Count a file whose assets had the names `before`, and now have those `after`."""
        kept = min(len(before), len(after))
        self.updated += kept
        self.added += len(after) - kept
        self.removed += len(before) - kept
        lost = Counter(before) - Counter(after)
        self.removals += [Removal(path, display_name(name, path.name)) for name in lost.elements()]


@dataclass(frozen=True)
class Task:
    """A file that is new, changed, gone or lacks descriptors. `names` are its stored assets'."""

    library: Library
    path: str
    record: FileRecord | None
    names: list[str]
    split: bool = False
    size: int = 0

    @property
    def location(self) -> Path:
        return self.library.root / self.path


class Plan:
    """`reader` names what reads the files: a failure is retried when that changes.

    `models` are those of the descriptors that every asset is to have.
    """

    def __init__(
        self, store: Store, reader: str, models: dict[str, Path], retry: bool, allow_removals: bool
    ) -> None:
        self._store, self._retry = store, retry
        self.reader, self.models, self.allow_removals = reader, models, allow_removals
        # The libraries that were seen whole.
        self.reached: set[int] = set()
        self.changed: list[Task] = []
        self.gone: list[Task] = []
        self.report = IndexReport()
        self._libraries: dict[int, Library] = {}
        self._layouts: list[Callable[[], None]] = []

    def add(self, library: Library, start: str) -> None:
        """Compare the part of `library` under `start` with the index's records."""
        self._libraries[library.id] = library
        records = files.list_files(self._store, library)
        names = files.asset_names(self._store, library)
        before = Layout(library.state.mounts, folder_numbers(self._store, library))
        scan = scan_library(library, start, set(before.mounts))
        self.report.skipped = dict((Counter(self.report.skipped) + scan.skipped).most_common())
        is_split, rules = matcher(library.state.split), library.state.rules.identity
        lacking = files.lacking_descriptors(self._store, library, self.models)
        for path, stamp in scan.stamps.items():
            record, split = records.get(path), is_split(path)
            known = names.get(record.id, []) if record else []
            is_complete = record and record.id not in lacking
            if record and is_complete and self._still_holds(record, library, stamp, split, rules):
                self.report.unchanged += len(known)
                if record.failure:
                    self.report.failed.append(Failure(library.root / path, record.failure))
            else:
                size = int(stamp.partition(":")[0] or 0)
                self.changed.append(Task(library, path, record, known, split, size))
        inside = {path: record for path, record in records.items() if is_within(path, start)}
        away = self._sort_out_missing(library, start, scan, inside, names, before)
        if not (start or away or scan.missing):
            self.reached.add(library.id)
        self._read_catalogs(library, start, scan)
        self._layouts.append(lambda: self._save_layout(library, start, scan, away))

    def save_layouts(self) -> None:
        """Remember the folders as they were found. The caller commits."""
        for save in self._layouts:
            save()

    def list_unread(self, tasks: list[Task]) -> None:
        """Let searches find the new files among `tasks` by name. The caller commits."""
        for library in self._libraries.values():
            new = [one.path for one in tasks if one.library.id == library.id and not one.record]
            save_unread(self._store, library, new)

    def _still_holds(
        self, record: FileRecord, library: Library, stamp: str, split: bool, rules: str
    ) -> bool:
        if record.failure and (self._retry or record.reader != self.reader):
            return False
        is_read_alike = (record.split, record.rules) == (split, rules)
        return is_read_alike and record.is_current(library.root, stamp)

    def _sort_out_missing(
        self,
        library: Library,
        start: str,
        scan: Scan,
        records: dict[str, FileRecord],
        names: dict[int, list[str]],
        before: Layout,
    ) -> set[str]:
        """Decide which missing files go, and return the folders whose entries are kept."""
        is_excluded = passed_over(library)
        missing = {path for path in records if path not in scan.stamps}
        unwanted = {path for path in missing if any(map(is_excluded, [path, *folders_above(path)]))}
        doubts = doubtful_folders(library, start, scan, records.keys() - unwanted, before)
        if self.allow_removals:
            doubts = {}
        away, kept = scan.unreachable.keys() | doubts.keys(), Counter[str]()
        for path in sorted(missing):
            known = names.get(records[path].id, [])
            away_above = [folder for folder in folders_above(path) if folder in away]
            if away_above and path not in unwanted:
                kept[away_above[-1]] += len(known)
            else:
                self.gone.append(Task(library, path, records[path], known))
        reasons = dict.fromkeys(scan.missing & {start}, "the folder is missing")
        for folder in doubts.keys() - scan.unreachable.keys():
            self.report.in_doubt += kept[folder]
            reasons[folder] = (
                f"the folder is unreachable: {doubts[folder]}. "
                f"Its assets ({kept[folder]:,}) are kept; {CONFIRM}"
            )
        self.report.unchanged += kept.total()
        for folder, reason in (reasons | scan.unreachable).items():
            self.report.failed.append(Failure(library.root / folder, reason))
        return away

    def _read_catalogs(self, library: Library, start: str, scan: Scan) -> None:
        """A catalog is forgotten only if every file that could name it has been read."""
        found: dict[str, str] = {}
        is_complete = library.id in self.reached
        above = catalog_files_above(library.root / start)
        for source in above + scan.catalog_files:
            try:
                catalogs = read_catalogs([source])
            except OSError as error:
                is_complete = False
                # One above the folder may belong to somebody else.
                if source not in above:
                    self.report.failed.append(Failure(source, cannot_be_opened(error)))
                continue
            found |= catalogs
            if "\ufffd" in "".join(catalogs.values()):
                reason = "some catalogs' names are garbled, as it is not UTF-8; save it as that"
                self.report.failed.append(Failure(source, reason))
        library.state.catalogs = found if is_complete else library.state.catalogs | found

    def _save_layout(self, library: Library, start: str, scan: Scan, away: set[str]) -> None:
        """A folder that is away keeps its old record, or its bare mount point would replace it."""

        def is_seen(folder: str) -> bool:
            return is_within(folder, start) and away.isdisjoint([folder, *folders_above(folder)])

        def merged(old: dict, new: dict) -> dict:
            unseen = {folder: mark for folder, mark in old.items() if not is_seen(folder)}
            return unseen | {folder: mark for folder, mark in new.items() if is_seen(folder)}

        library.state.mounts = merged(library.state.mounts, scan.mounts)
        save_state(self._store, library)
        numbers = merged(folder_numbers(self._store, library), scan.numbers)
        save_folder_numbers(self._store, library, numbers)
