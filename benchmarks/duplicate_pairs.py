"""Precision and recall of `duplicates`, where files with one stem in one pack are one model.

Every pair on which the two disagree is listed, since the names may be the ones at fault.
"""

import argparse
import itertools
import time
from collections import Counter, defaultdict
from pathlib import Path

from lookalike.core.learning.datasets import find_files
from lookalike.headless import api


def pairs(groups):
    return {pair for group in groups for pair in itertools.combinations(sorted(group), 2)}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("index", type=Path, help="of one library, laid out as author/pack/...")
    index = parser.parse_args().index
    summary, models = api.info(index), defaultdict(list)
    root = summary.libraries[0].root
    for path in set(find_files(root)) - {failure.path for failure in summary.failed}:
        models[path.relative_to(root).parts[:2], path.stem].append(path)
    started = time.monotonic()
    groups = api.find_duplicates(index).groups
    print(f"{len(groups)} groups in {time.monotonic() - started:.0f} s")
    found, named = (
        pairs([one.path for one in group.assets] for group in groups),
        pairs(models.values()),
    )
    extra = Counter(f"{a.stem} = {b.stem}" for a, b in found - named)
    missed = Counter(f"{a.stem}: {a.suffix} {b.suffix}" for a, b in named - found)
    for label, counts in (("not named alike", extra), ("missed", missed)):
        for text, count in sorted(counts.items()):
            print(f"{label}: {text} ({count})")
    right = len(found & named)
    print(f"precision {right} of {len(found)}, recall {right} of {len(named)}")


if __name__ == "__main__":
    main()
