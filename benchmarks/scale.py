"""Searches a huge index made of a real one's descriptors, perturbed, and rescans many files."""

import argparse
import multiprocessing
import resource
import statistics
import time
from contextlib import closing
from pathlib import Path

import numpy as np

from lookalike.core.descriptors.look import asking_for
from lookalike.core.descriptors.table import DEFAULT, LOOK, measure
from lookalike.core.formats.formats import revision_of
from lookalike.core.index.libraries import add_library
from lookalike.core.index.models import index_models, settle_models
from lookalike.core.index.store import read_store, write_store
from lookalike.core.index.vectors import load_vectors
from lookalike.core.index.words import save_words
from lookalike.core.search.matches import find_matches
from lookalike.core.search.queries import Options, WordsQuery
from lookalike.core.search.ranking import similarity
from lookalike.core.search.reader import Reader, save_cache
from lookalike.core.stamps import stamp_of
from lookalike.headless import api
from lookalike.headless.jobs.search_engine import Engine, Inquiry
from lookalike.headless.jobs.search_senses import Senses

BATCH = 50_000
QUERIES = 100
WORDS = ["chair", "table", "rock", "tree", "wall", "crate", "lamp"]
UNWRITTEN = ["sofa", "red bed", "fridge", "sword", "potted plant", "television", "bottle", "robot"]


def real_descriptors(index):
    with closing(read_store(index)) as store:
        ids = np.array([id for (id,) in store.sql.execute("SELECT id FROM assets ORDER BY 1")])
        models = index_models(store)
        return models, {kind: load_vectors(store, kind, ids) for kind in [*models, LOOK]}


def perturbed(real, count, seed):
    """Each is a real asset moved part of the way to two others, with a little noise."""
    random, made = np.random.default_rng(seed), {}
    picks = random.integers(len(real["shape"]), size=(3, count))
    shares = random.uniform(0, 0.6, (2, count, 1)).astype(np.float32)
    for kind, rows in real.items():
        mixed = rows[picks[0]] + shares[0] * rows[picks[1]] + shares[1] * rows[picks[2]]
        # The last two values of a look are no directions.
        noisy = mixed[:, :-2] if kind == LOOK else mixed
        noisy += random.standard_normal(noisy.shape, np.float32) * (
            0.004 if kind == LOOK else 0.015
        )
        made[kind] = mixed / np.linalg.norm(mixed, axis=1, keepdims=True)
    return made


def build(source, folder, count):
    models, real = real_descriptors(source)
    with write_store(folder / "index") as store:
        settle_models(store, models)
        library = add_library(store, folder / "library")
        for start in range(0, count, BATCH):
            ids = range(start + 1, start + BATCH + 1)
            paths = [f"{id // 200}/{WORDS[id % 7]}_{id}.obj" for id in ids]
            with store.sql:
                store.sql.executemany(
                    "INSERT INTO files VALUES (?, ?, ?, '', '', '[]', '', '', 0, 1, '')",
                    [(id, library.id, path) for id, path in zip(ids, paths, strict=True)],
                )
                store.sql.executemany(
                    "INSERT INTO assets VALUES (?, ?, 'file', '', '', ?, 1, 1, 1, 1, 0, "
                    "'[]', ?, '[]', '[]', '')",
                    [(id, id, id % 1000, f"{id:016x}") for id in ids],
                )
                save_words(store.sql, "assets.id > ?", start)
                made = perturbed(real, BATCH, start + 1)
                store.sql.executemany(
                    "INSERT INTO descriptors VALUES (?, ?, ?)",
                    (
                        (id, kind, made[kind][row].tobytes())
                        for row, id in enumerate(ids)
                        for kind in made
                    ),
                )
        save_cache(store)


def shape_queries(source):
    made = perturbed(real_descriptors(source)[1], QUERIES, 0)
    return {kind: rows for kind, rows in made.items() if kind != LOOK}


def exact_scores(source, count, words):
    """Of the shape queries, and of the `words` by their looks alone."""
    real, queries = real_descriptors(source)[1], shape_queries(source)
    asked, scores = np.array(list(map(asking_for, Senses().word_vectors(words)))), []
    for start in range(0, count, BATCH):
        made = perturbed(real, BATCH, start + 1)
        by_shape = similarity(queries, made, measure(DEFAULT).combine)
        scores.append(np.vstack([by_shape, asked @ made[LOOK].T]))
    return np.split(np.hstack(scores), [QUERIES])


def search_words(reader, texts):
    """The median seconds, and the ids found."""
    engine, times, found = Engine(lambda: [reader]), [], []
    for text in ["warm", *texts]:
        started = time.monotonic()
        (answer,) = engine.answer(Inquiry(WordsQuery(text), api.Limits(), []), Options())
        times.append(time.monotonic() - started)
        found.append([match.id for match in answer.results])
    return statistics.median(times[1:]), found[1:]


def text_network_seconds():
    senses, times = Senses(), []
    for text in ["warm", *WORDS]:
        started = time.monotonic()
        senses.word_vectors([text])
        times.append(time.monotonic() - started)
    return statistics.median(times[1:])


def recall(scores, ids, found):
    """The share of each row's ten best ids that were found."""
    best = ids[np.argpartition(-scores, 10)[:, :10]]
    return np.mean([np.isin(a, b).mean() for a, b in zip(best, found, strict=True)])


def search(source, folder, count, with_recall):
    queries, ids = shape_queries(source), np.arange(1, count + 1)
    started = time.monotonic()
    reader = Reader(read_store(folder / "index"))
    reader.warm_up()
    print(f"open: {time.monotonic() - started:.2f} s")
    cases = {
        "no filter": (api.Filters(), ids > 0),
        "half pass": (api.Filters(max_triangles=499), ids % 1000 <= 499),
        "name and triangles": (
            api.Filters(name="chair", max_triangles=99),
            (ids % 7 == 0) & (ids % 1000 <= 99),
        ),
    }
    found = {label: [] for label in cases}
    for label, (filters, _) in cases.items():
        times = []
        for row in range(QUERIES):
            query = {kind: rows[row] for kind, rows in queries.items()}
            started = time.monotonic()
            with reader.store.consistent():
                find_matches([(reader, query)], Options(filters=filters))
            times.append(time.monotonic() - started)
            plain = find_matches([(reader, query)], Options(rerank=False, filters=filters))
            found[label].append([match.id for match in plain])
        print(f"{label}: {1000 * statistics.median(times):.0f} ms")
    seconds, by_looks = search_words(reader, UNWRITTEN)
    print(f"words that are in no name: {1000 * seconds:.0f} ms")
    seconds, _ = search_words(reader, WORDS)
    print(f"words that are in a seventh of the names: {1000 * seconds:.0f} ms")
    print(f"memory: {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6:.2f} GB")
    print(f"the text network's part of those: {1000 * text_network_seconds():.0f} ms")
    if with_recall:
        scores, looks = exact_scores(source, count, UNWRITTEN)
        print(f"recall@10, words that are in no name: {recall(looks, ids, by_looks):.3f}")
        for label, (_, passing) in cases.items():
            share = recall(scores[:, passing], ids[passing], found[label])
            print(f"recall@10, {label}: {share:.3f}")


def rescan(source, folder, count):
    with write_store(folder / "small") as store, store.sql:
        settle_models(store, real_descriptors(source)[0])
        library = add_library(store, folder / "files")
        for id in range(count):
            path = library.root / str(id // 100) / f"{id}.obj"
            path.parent.mkdir(parents=True, exist_ok=True)
            path.touch()
            row = (id, library.id, library.relative(path), stamp_of(path), revision_of(path.name))
            store.sql.execute(
                "REPLACE INTO files VALUES (?, ?, ?, ?, '', '[]', '', '', 0, ?, '')", row
            )
    started = time.monotonic()
    api.index_folders(library.root, folder / "small")
    print(f"rescan of {count:,} unchanged files: {time.monotonic() - started:.1f} s")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("index", type=Path, help="a real index")
    parser.add_argument("scratch", type=Path, help="a folder with 12 GB free; its index is reused")
    parser.add_argument("--assets", type=int, default=1_000_000, help=f"a multiple of {BATCH}")
    parser.add_argument("--quick", action="store_true", help="leave out recall and the rescan")
    given = parser.parse_args()
    source, scratch = given.index.resolve(), given.scratch.resolve()
    steps = [] if (scratch / "index").exists() else [(build, given.assets)]
    steps.append((search, given.assets, not given.quick))
    if not given.quick:
        steps.append((rescan, given.assets // 10))
    # A process for each step, so that the memory of one does not count against the next.
    for step, *more in steps:
        process = multiprocessing.get_context("spawn").Process(
            target=step, args=(source, scratch, *more)
        )
        process.start()
        process.join()
