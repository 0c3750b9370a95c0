"""Damage to an index is found, is never published, and can be mended."""

import os
import shutil
import sqlite3
from contextlib import closing

import pytest
from shapes import chair, contents, other_model, run

from lookalike.core.formats.off import write_off
from lookalike.headless import api


def zero(path, start, count):
    with path.open("r+b") as file:
        file.seek(start)
        file.write(bytes(count))


def middle(path):
    return path.stat().st_size // 8192 * 4096


def execute(index, statement):
    with closing(sqlite3.connect(index / "index.sqlite")) as database, database:
        database.execute(statement)


def trunk(index):
    return next(index.glob("models/*/trunk.onnx"))


DAMAGE = {
    "zeroed pages": lambda ix: zero(ix / "index.sqlite", middle(ix / "index.sqlite"), 16384),
    "cut database": lambda ix: os.truncate(ix / "index.sqlite", middle(ix / "index.sqlite") + 8192),
    "zeroed vector": lambda ix: execute(
        ix, "UPDATE descriptors SET vector = zeroblob(length(vector)) WHERE asset = 2"
    ),
    "lost thumbnail": lambda ix: execute(ix, "DELETE FROM thumbnails WHERE asset = 3"),
    "changed thumbnail": lambda ix: execute(
        ix, "UPDATE thumbnails SET image = (SELECT image FROM thumbnails WHERE asset = 1)"
    ),
    "garbled state": lambda ix: execute(ix, "UPDATE libraries SET state = '{\"mou?ts\": {}}'"),
    "garbled setting": lambda ix: execute(
        ix, "UPDATE settings SET value = '{' WHERE name = 'cache'"
    ),
    "garbled text": lambda ix: execute(
        ix, "UPDATE files SET stamp = cast(x'ff' AS TEXT) WHERE id = 2"
    ),
    "cut model": lambda ix: os.truncate(trunk(ix), 100_000),
    "zeroed model": lambda ix: zero(trunk(ix), middle(trunk(ix)), 100_000),
    "no models": lambda ix: shutil.rmtree(ix / "models"),
}


def results(index, query):
    with api.Searcher(index) as searcher:
        return {match.name: match.score for match in next(searcher.search(query)).results}


@pytest.mark.parametrize("damage", DAMAGE)
def test_damage_is_not_published_and_is_repaired(own, tmp_path, damage):
    root, index = own
    query = root / "lamp" / "lamp0.off"
    share, expected = api.publish(tmp_path / "share", index), results(index, query)
    published = contents(share)
    DAMAGE[damage](index)
    assert "verify --repair" in run("publish", share, "--index", index, status=1)
    assert contents(share) == published
    failed = [one for one in run("verify", "--index", index, status=1) if not one["ok"]]
    assert ("model" in failed[0]["check"], "--repair" in failed[0]["remedy"]) == (
        "model" in damage,
        True,
    )
    loses_settings = damage == "garbled state"
    checks = run("verify", "--repair", "--index", index, status=1 if loses_settings else 0)
    if loses_settings:
        loss = checks.pop()
        assert f"library {root} " in loss["detail"]
        assert "--exclude" in loss["remedy"] and "--unit" in loss["remedy"]
    assert all(one["ok"] for one in checks)
    assert results(index, query) == pytest.approx(expected, abs=1e-3)


def test_lost_settings_are_reported_even_if_the_repair_then_fails(own, tmp_path):
    root, index = own
    DAMAGE["garbled state"](index)
    checks = api.verify(index, repair=True, blender=tmp_path / "no-blender")
    loss, failure = (check for check in checks if not check.ok)
    assert f"library {root} " in loss.detail
    assert "is not a program" in failure.remedy


def test_a_damaged_model_describes_nothing(own, tmp_path):
    root, index = own
    DAMAGE["zeroed model"](index)
    query = write_off(tmp_path / "query.off", chair(4))
    assert "is missing or damaged" in run("search", query, "--index", index, status=1)
    assert "is missing or damaged" in run("index", root, "--index", index, status=1)


def test_a_trained_model_is_restored_from_a_copy(library, tmp_path):
    trained, index = other_model("pose", tmp_path / "trained"), tmp_path / "index"
    api.index_folders(library / "lamp", index, models=trained)
    shutil.rmtree(index / "models" / api.info(index).models["pose"]["id"])
    assert "--model" in api.verify(index, repair=True)[-1].remedy
    assert all(check.ok for check in api.verify(index, repair=True, models=trained))


@pytest.mark.parametrize(
    "damage",
    [os.unlink, lambda file: os.truncate(file, 100), lambda file: zero(file, 2000, 4096)],
)
def test_a_damaged_cache_changes_no_result(own, damage):
    root, index = own
    query = root / "lamp" / "lamp0.off"
    expected = results(index, query)
    for mend in (lambda: api.index_folders(root, index), lambda: api.verify(index, repair=True)):
        for file in index.glob("*.faiss"):
            damage(file)
        assert results(index, query) == expected
        assert [check.check for check in api.verify(index) if not check.ok] == ["search cache"]
        mend()
        assert all(check.ok for check in api.verify(index))


def test_a_database_that_is_all_lost_is_left_as_it_is(own):
    _, index = own
    (index / "index.sqlite").write_bytes(b"x" * 5000)
    assert "from a backup" in run("verify", "--repair", "--index", index, status=1)[-1]["remedy"]
    assert (index / "index.sqlite").read_bytes() == b"x" * 5000


def test_a_damaged_snapshot_is_mended_by_publishing(own, tmp_path):
    _, index = own
    share = api.publish(tmp_path / "share", index)
    for damage in (
        lambda: DAMAGE["cut database"](max(share.glob("snapshots/*"))),
        lambda: os.truncate(share / "current.json", 9),
    ):
        damage()
        (check,) = run("verify", "--repair", "--index", share, status=1)
        assert "publish again" in check["remedy"]
        api.publish(share, index)
        assert all(check.ok for check in api.verify(share))


def test_an_empty_index_replaces_a_full_one_only_when_allowed(own, tmp_path):
    root, index = own
    share = api.publish(tmp_path / "share", index)
    api.remove_library(root, index)
    assert "--allow-removals" in run("publish", share, "--index", index, status=1)
    assert api.info(share).assets == 9
    run("publish", share, "--index", index, "--allow-removals")
    assert api.info(share).assets == 0


def test_a_repair_that_could_not_reach_its_library_is_not_published(own, tmp_path):
    root, index = own
    share = api.publish(tmp_path / "share", index)
    DAMAGE["zeroed vector"](index)
    away = root.rename(tmp_path / "away")
    assert not api.verify(index, repair=True)[-1].ok
    assert "since it was repaired" in run("publish", share, "--index", index, status=1)
    away.rename(root)
    assert api.index_folders(root, index).added == 1
    assert api.info(api.publish(share, index)).assets == 9


def test_an_emptied_database_is_not_taken_for_a_new_one(own):
    root, index = own
    os.truncate(index / "index.sqlite", 0)
    assert "is damaged" in run("index", root, "--index", index, status=1)
    (index / "index.sqlite").unlink()
    assert api.index_folders(root / "lamp", index).added == 3


def test_an_open_searcher_is_right_again_once_its_model_is_mended(own, tmp_path):
    _, index = own
    query = write_off(tmp_path / "query.off", chair(4))
    expected, whole = results(index, query), trunk(index).read_bytes()
    DAMAGE["zeroed model"](index)
    with api.Searcher(index) as searcher:
        with pytest.raises(api.LookalikeError, match="is missing or damaged"):
            next(searcher.search(query))
        trunk(index).write_bytes(whole)
        assert {one.name: one.score for one in next(searcher.search(query)).results} == expected
