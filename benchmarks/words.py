"""How well words, tags and pictures find assets whose names and folders are hidden."""

import argparse
import re
import shutil
from pathlib import Path

import numpy as np

from lookalike.core.learning.datasets import find_files
from lookalike.headless import api


def hidden_index(folder, scratch):
    """An index of copies that have only numbers for names, and the original of each."""
    files = np.random.default_rng(0).permutation(find_files(folder.resolve()))
    originals = {f"{number:05}": path for number, path in enumerate(files)}
    (scratch / "files").mkdir(parents=True, exist_ok=True)
    for name, path in originals.items():
        if not (copy := scratch / "files" / f"{name}{path.suffix}").exists():
            shutil.copyfile(path, copy)
    for failure in api.index_folders(scratch / "files", scratch / "index").failed:
        print(f"left out: {originals.pop(failure.path.stem).name}: {failure.reason}")
    return scratch / "index", originals


def spoken(name):
    return " ".join(re.findall(r"[^\W_]+", name)).lower()


def ranked(answers, originals, label):
    return np.array([[label(originals[one.name]) for one in answer.results] for answer in answers])


def mean_average_precision(found, wanted):
    hits = found == np.c_[wanted]
    precisions = hits * hits.cumsum(axis=1) / np.arange(1, hits.shape[1] + 1)
    return 100 * (precisions.sum(axis=1) / hits.sum(axis=1)).mean()


def by_class(searcher, index, originals, pictures):
    def label(path):
        return spoken(path.parent.name)

    classes = sorted(set(map(label, originals.values())))
    found = ranked(searcher.search(words=classes, k=len(originals)), originals, label)
    print(f"Words: mAP {mean_average_precision(found, classes):.1f}")
    (vocabulary := index.with_name("classes.txt")).write_text("\n".join(classes), "utf-8")
    tagged = list(api.list_tags(index, vocabulary=vocabulary))
    right = [one.tags[0].tag == label(originals[one.name]) for one in tagged if one.tags]
    print(f"First tag right: {sum(right) / len(tagged):.1%}; none: {len(tagged) - len(right)}")
    if pictures:
        found = ranked(searcher.search(pictures, len(originals)), originals, label)
        print(f"Pictures: mAP {mean_average_precision(found, list(map(label, pictures))):.1f}")


def by_name(searcher, index, originals, pictures):
    def label(path):
        return spoken(path.stem)

    names = list(map(label, originals.values()))
    pictures = [path for path in pictures if label(path) in names]
    for title, answers, wanted in (
        ("Names", searcher.search(words=names), names),
        ("Pictures", searcher.search(pictures), list(map(label, pictures))),
    ):
        if wanted:
            hits = ranked(answers, originals, label) == np.c_[wanted]
            print(f"{title}, {len(wanted)}: first {hits[:, 0].mean():.1%}", end=", ")
            print(f"in the first ten {hits.any(axis=1).mean():.1%}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("mode", choices=["classes", "names"], help="folders' names, or files'")
    parser.add_argument("models", type=Path, help="files that need no other file")
    parser.add_argument("scratch", type=Path)
    parser.add_argument("--pictures", type=Path, help="named, or in folders, as the models are")
    arguments = parser.parse_args()
    index, originals = hidden_index(arguments.models, arguments.scratch.resolve())
    pictures = sorted(arguments.pictures.rglob("*.*")) if arguments.pictures else []
    with api.Searcher(index) as searcher:
        (by_class if arguments.mode == "classes" else by_name)(searcher, index, originals, pictures)


if __name__ == "__main__":
    main()
