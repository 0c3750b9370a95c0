"""The share of a block-out's first five results that are the thing it means."""

import argparse
import sys
from contextlib import closing
from pathlib import Path
from statistics import mean

from blockout_meanings import is_meant
from blockout_shapes import SETS, blockouts

from lookalike.core.formats.off import write_off
from lookalike.core.index.store import read_store
from lookalike.core.search.reader import load_entries
from lookalike.headless import api

FIRST = 5


def measurable(shapes, assets):
    """Those that could score in full among (path, name) `assets`. Namesakes are one model."""
    return [
        shape
        for shape in shapes
        if len({name for path, name in assets if is_meant(shape.thing, path, name)}) >= FIRST
    ]


def indexed_assets(index):
    with closing(read_store(index)) as store:
        ids = [id for (id,) in store.sql.execute("SELECT id FROM assets")]
        return [(entry.path, entry.name) for entry in load_entries(store, ids)]


def report(index, shapes, sheet):
    kept = measurable(shapes, indexed_assets(index))
    if not kept:
        sys.exit(f"the index has fewer than {FIRST} models of every thing meant")
    queries = [api.MeshQuery(one.mesh.vertices, one.mesh.triangles, one.name) for one in kept]
    with api.Searcher(index) as searcher:
        answers, shares = list(searcher.search(queries, FIRST, fold=True)), []
        for shape, answer in zip(kept, answers, strict=True):
            if answer.error:
                sys.exit(f"{shape.name}: {answer.error}")
            right = sum(is_meant(shape.thing, one.path, one.name) for one in answer.results)
            shares.append(right / FIRST)
            print(f"{shape.name:28}{shape.thing:14}{shares[-1]:4.0%}")
        print(f"mean {mean(shares):.1%} over {len(kept)} of {len(shapes)} block-outs")
        if sheet:
            searcher.save_sheet(answers, sheet)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    target = parser.add_mutually_exclusive_group(required=True)
    target.add_argument("index", type=Path, nargs="?")
    target.add_argument("--write", type=Path, metavar="FOLDER", help="write OFF files instead")
    parser.add_argument("--set", choices=SETS, default="choose")
    parser.add_argument("--sheet", type=Path, metavar="PNG", help="draw the results")
    arguments = parser.parse_args()
    shapes = blockouts(arguments.set)
    if arguments.write:
        for shape in shapes:
            write_off(arguments.write / shape.thing / f"{shape.name}.off", shape.mesh)
    else:
        report(arguments.index.resolve(), shapes, arguments.sheet)


if __name__ == "__main__":
    main()
