"""What release 0.1.0 stored, written afresh by its own code out of the repository's history."""

import json
import os
import shutil
import subprocess
import sys

import pytest
from shapes import chair, contents, counts, run, worded_names

from lookalike.core.formats.off import write_off
from lookalike.core.outputs import check_model_output
from lookalike.headless import api


@pytest.fixture(scope="module")
def stored(old_run, library, tmp_path_factory):
    """A working index, a published folder, and the answers that the release gave from them."""
    folder = tmp_path_factory.mktemp("stored")
    old_run("index", library, "--index", folder / "index")
    old_run("publish", folder / "share", "--index", folder / "index")
    queries = [library / "lamp" / "lamp0.off", write_off(folder / "new.off", chair(1.5))]
    return folder, queries, scores(old_run("search", *queries, "--index", folder / "share"))


@pytest.fixture
def old_index(stored, tmp_path):
    return shutil.copytree(stored[0] / "index", tmp_path / "index")


def scores(lines):
    return [[(one["name"], round(one["score"], 3)) for one in line["results"]] for line in lines]


@pytest.mark.parametrize("name", ["index", "share"])
def test_reading_gives_the_same_answers_and_changes_nothing(stored, name):
    folder, queries, expected = stored
    before = contents(folder)
    assert scores(run("search", *queries, "--index", folder / name)) == expected
    assert run("info", "--index", folder / name)[0]["assets"] == 9
    assert all(check["ok"] for check in run("verify", "--index", folder / name))
    assert api.find_duplicates(folder / name).failed == []
    with api.Searcher(folder / name) as searcher:
        assert searcher.thumbnail(next(searcher.search(queries[0])).results[0]).startswith(b"RIFF")
    assert worded_names(folder / name, "lamps") == dict.fromkeys(["lamp0", "lamp1", "lamp2"], 1)
    (line,) = run("search", queries[0], "--index", folder / name, "--name", "table 1")
    assert [one["name"] for one in line["results"]] == ["table1"]
    assert contents(folder) == before


def test_its_snapshots_and_outputs_count_as_ours(old_run, stored, old_index, tmp_path):
    folder, queries, expected = stored
    share = shutil.copytree(folder / "share", tmp_path / "share")
    (first,) = share.glob("snapshots/*")
    for _ in range(3):
        api.publish(share, old_index)
    assert not first.exists()
    assert scores(run("search", *queries, "--index", share)) == expected
    for words in (
        ("search", queries[0], "--index", folder / "index", "--sheet", tmp_path / "a.png"),
        ("render", queries[0], "--out", tmp_path / "b.png"),
        (
            "duplicates",
            "--index",
            folder / "index",
            "--csv",
            tmp_path / "a.csv",
            "--html",
            tmp_path / "a.html",
        ),
    ):
        old_run(*words)
        run(*words)


@pytest.mark.parametrize(("network", "kind"), [("mlvcnn", "shape"), ("siamese", "pose")])
def test_a_model_that_it_trained_describes_as_it_did(old_run, library, tmp_path, network, kind):
    pytest.importorskip("torch")
    model, query = tmp_path / "model", library / "lamp" / "lamp0.off"
    epochs = ["--epochs", 1, "--up", "z"] if network == "mlvcnn" else []
    old_run("train", network, library, "--out", model, *epochs)
    answers = []
    for number, command in enumerate((old_run, run)):
        index = tmp_path / str(number)
        command("index", library / "lamp", "--index", index, "--model", model)
        answers.append(scores(command("search", query, "--index", index, "--by", kind)))
    assert answers[0] == answers[1]
    assert json.loads((model / "model.json").read_text())["format"] == 1
    assert check_model_output(model, kind) == model


def found(index, query):
    (line,) = run("search", query, "--index", index)
    return line["results"]


def test_writing_migrates_the_index_whole(stored, old_index, library):
    folder, (query, _), _ = stored
    before = contents(old_index)
    assert api.index_folders(library, old_index, dry_run=True).removed == 0
    assert (api.info(old_index).format, contents(old_index)) == (1, before)
    with api.Searcher(old_index) as open_meanwhile:
        results = next(open_meanwhile.search(query)).results
        api.move_library(library, library, old_index)
        assert next(open_meanwhile.search(query)).results == results
    # The keys too are those that the snapshot of format 1 shows.
    assert (api.info(old_index).format, found(old_index, query)) == (
        3,
        found(folder / "share", query),
    )
    assert all(check.ok for check in api.verify(old_index))
    assert counts(api.index_folders(library, old_index))[::3] == (0, 0)


KILLED_MIGRATION = """
import os, sys
from pathlib import Path
from lookalike.core.index import schema, store

def statements(script, original=schema._statements):
    for number, statement in enumerate(original(script)):
        if number == int(sys.argv[2]):
            os._exit(9)
        yield statement

schema._statements = statements
connect = store.sqlite3.connect
# A small cache makes SQLite write to the file before it commits, as it does for a large index.
store.sqlite3.connect = lambda *given, **named: (
    connect(*given, **named).execute("PRAGMA cache_size = 1").connection
)
with store.write_store(Path(sys.argv[1])):
    pass
"""


@pytest.mark.parametrize("statement", [1, 3, 7])
def test_a_killed_migration_leaves_format_1(stored, old_index, library, statement):
    _, queries, expected = stored
    killed = subprocess.run([sys.executable, "-c", KILLED_MIGRATION, old_index, str(statement)])
    assert (killed.returncode, api.info(old_index).format) == (9, 1)
    assert scores([{"results": found(old_index, queries[0])}]) == expected[:1]
    api.move_library(library, library, old_index)
    assert (api.info(old_index).format, api.info(old_index).assets) == (3, 9)


def test_a_damaged_index_of_format_1_is_repaired(old_index):
    os.truncate(old_index / "index.sqlite", (old_index / "index.sqlite").stat().st_size - 8192)
    assert not api.verify(old_index)[0].ok
    assert all(check.ok for check in api.verify(old_index, repair=True))
    assert api.info(old_index).assets == 9
