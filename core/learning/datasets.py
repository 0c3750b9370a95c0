"""Labelled shapes on disk: class folders, a Princeton `.cla` list, or a library's catalogs."""

import re
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from ..errors import LookalikeError
from ..formats.catalogs import read_catalogs
from ..formats.formats import read_text
from ..geometry.mesh import Array
from ..index.libraries import Library, LibraryState
from ..index.scan import scan_library

_VALIDATION_SHARE = 0.1
# Training sets its own validation shapes aside, so those of a data set are training shapes too.
_SPLITS = dict.fromkeys(["train", "training", "val", "valid", "validation"], "train")
_SPLITS |= dict.fromkeys(["test", "testing"], "test")


@dataclass(frozen=True)
class DataSet:
    """`class_depth` is 1 where the splits are above the classes, and else 0."""

    root: Path
    files: list[Path]
    catalogs: dict[str, str]
    listed: dict[int, str]
    class_depth: int = 0

    def label(self, path: Path, catalog_id: str = "") -> str:
        """The class of an asset, or "" if it has none."""
        if self.catalogs:
            return self.catalogs.get(catalog_id, "")
        if self.listed:
            number = re.search(r"\d+", path.stem)
            return self.listed.get(int(number[0]), "") if number else ""
        folders = self._folders(path)
        return folders[self.class_depth] if len(folders) > self.class_depth else ""

    def is_test(self, path: Path) -> bool:
        return "test" in map(_split_name, self._folders(path))

    def first_of_each_class(self, train: int, test: int) -> "DataSet":
        """Only so many training and test files of each class, in the order of their names."""
        if self.catalogs:
            raise LookalikeError("a number of shapes for each class needs class folders")
        seen: Counter[tuple[str, bool]] = Counter()

        def is_kept(path: Path) -> bool:
            group = self.label(path), self.is_test(path)
            seen[group] += 1
            return seen[group] <= (test if group[1] else train)

        return replace(self, files=list(filter(is_kept, self.files)))

    def _folders(self, path: Path) -> tuple[str, ...]:
        return path.relative_to(self.root).parts[:-1]


def _split_name(folder: str) -> str:
    return _SPLITS.get(folder.lower(), "")


def find_files(root: Path) -> list[Path]:
    return _scan(root)[0]


def _scan(root: Path) -> tuple[list[Path], list[Path]]:
    """The 3D files, and the catalog files."""
    if not root.is_dir():
        raise LookalikeError(f"{root} is not a folder")
    scan = scan_library(Library(0, root, LibraryState()), "", set())
    if not scan.stamps:
        raise LookalikeError(f"{root} holds no 3D files")
    return sorted(root / path for path in scan.stamps), scan.catalog_files


def find_dataset(root: Path) -> DataSet:
    files, catalog_files = _scan(root)
    blends = [path for path in files if path.suffix.lower() == ".blend"]
    if blends and len(catalogs := read_catalogs(catalog_files)) > 1:
        return DataSet(root, blends, catalogs, {})
    lists = sorted(root.glob("*.[cC][lL][aA]"))
    if len(lists) > 1:
        raise LookalikeError(f"{root} has several .cla files; leave only the one to use")
    tops = {path.relative_to(root).parts[0] for path in files if path.parent != root}
    splits = set(map(_split_name, tops))
    # Archives unpack into a folder of their own name.
    if len(tops) == 1 and splits == {""} and not lists:
        with suppress(LookalikeError):
            return find_dataset(root / min(tops))
    # Beside other classes, "train" is the vehicle.
    are_splits_on_top = "" not in splits or {"train", "test"} <= splits
    depth = 1 if are_splits_on_top else 0
    dataset = DataSet(root, files, {}, read_classification(lists[0]) if lists else {}, depth)
    if len(set(map(dataset.label, files)) - {""}) < 2:
        raise LookalikeError(f"{root} must hold a folder for each class, and at least two of them")
    # A model kept in several formats counts once, or it would be tested on its own twin.
    formats: dict[tuple[str, bool, str], str] = {}

    def is_used(path: Path) -> bool:
        key, suffix = (dataset.label(path), dataset.is_test(path), path.stem), path.suffix.lower()
        return bool(key[0]) and formats.setdefault(key, suffix) == suffix

    return replace(dataset, files=list(filter(is_used, files)))


def read_classification(path: Path) -> dict[int, str]:
    """The class of each model number in a Princeton Shape Benchmark or SHREC `.cla` file."""
    words = read_text(path).split()[4:]
    classes: dict[int, str] = {}
    at = 0
    try:
        while at < len(words):
            name, count = words[at], int(words[at + 2])
            members = words[at + 3 : at + 3 + count]
            if len(members) != count:
                raise ValueError(f"class {name} lists fewer models than it promises")
            classes |= {int(member): name for member in members}
            at += 3 + count
    except (ValueError, IndexError) as error:
        raise LookalikeError(f"{path} is not a valid .cla file: {error}") from error
    return classes


def lone_classes(labels: list[str]) -> list[str]:
    return sorted(name for name, count in Counter(labels).items() if count == 1)


def can_be_measured(labels: list[str]) -> bool:
    """Retrieval needs a class with two shapes, and another class to tell it from."""
    return 1 < len(set(labels)) < len(labels)


def hold_out(labels: list[str], seed: int) -> Array:
    """(n,) true for the validation shapes: a tenth of each class, two at least if it has four."""
    random, names = np.random.default_rng(seed), np.array(labels)
    held = np.zeros(len(labels), bool)
    for name in np.unique(names):
        members = random.permutation(np.flatnonzero(names == name))
        if len(members) >= 4:
            held[members[: max(2, round(_VALIDATION_SHARE * len(members)))]] = True
    return held if can_be_measured(names[held].tolist()) else np.zeros_like(held)
