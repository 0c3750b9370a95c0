import json
import shutil

import faiss
import numpy as np
import pytest
from shapes import chair, other_model, run

from lookalike.core.assets import Asset, Facts, Reading, Version
from lookalike.core.formats.off import write_off
from lookalike.core.index import files
from lookalike.core.index.libraries import add_library
from lookalike.core.index.store import write_store
from lookalike.core.models.default_models import default_model
from lookalike.core.search import cache
from lookalike.core.search.matches import find_matches
from lookalike.core.search.queries import Options
from lookalike.core.search.reader import Reader
from lookalike.headless import api


def best(searcher, query):
    return next(searcher.search(query, 1)).results[0].path


def test_an_open_snapshot_follows_each_publication(own, tmp_path):
    root, index = own
    share = tmp_path / "share"
    assert run("publish", share, "--index", index) == [{"path": str(share)}]
    with api.Searcher(share) as searcher:
        new = write_off(root / "new.off", chair(4))
        api.index_folders(root, index)
        assert best(searcher, new) != new
        for _ in range(4):
            api.publish(share, index)
        before = {path: path.stat().st_mtime_ns for path in share.rglob("*")}
        assert best(searcher, new) == new
    assert {path: path.stat().st_mtime_ns for path in share.rglob("*")} == before
    assert len(list((share / "snapshots").iterdir())) == 3
    assert "read-only" in run("index", root, "--index", share, status=1)
    assert "working index" in run("publish", index, "--index", index, status=1)


def test_a_share_mounted_elsewhere(own, tmp_path):
    root, index = own
    api.publish(tmp_path / "share", index)
    mount = tmp_path / "mount"
    mount.mkdir()
    for name in ("share", "library"):
        (tmp_path / name).rename(mount / name)
    with api.Searcher(mount / "share") as searcher:
        query = mount / "library" / "lamp" / "lamp0.off"
        assert best(searcher, query) == query
        apart = (mount / "library").rename(tmp_path / "apart")
        assert not api.info(mount / "share").libraries[0].reachable
        run("library", "move", root, apart, "--index", mount / "share")
        assert best(searcher, apart / "lamp" / "lamp0.off") == apart / "lamp" / "lamp0.off"


def test_info_and_removing_a_library(own, tmp_path):
    root, index = own
    write_off(tmp_path / "second" / "a.off", chair(4))
    (tmp_path / "second" / "bad.obj").touch()
    api.index_folders(tmp_path / "second", index)
    (summary,) = run("info", "--index", index)
    assert [(one["assets"], one["files"]) for one in summary["libraries"]] == [(9, 9), (1, 2)]
    assert (set(summary["models"]), summary["failed"][0]["reason"]) == (
        {"shape", "upright", "pose"},
        "the file is empty",
    )
    assert run("library", "remove", root, "--index", index)[0]["assets"] == 1
    with api.Searcher(index) as searcher:
        assert len(next(searcher.search(root / "lamp" / "lamp0.off")).results) == 1


def test_migrating_is_explicit_and_the_old_model_serves_meanwhile(own, tmp_path):
    root, index = own
    other = shutil.copytree(default_model("shape"), tmp_path / "other")
    manifest = json.loads((other / "model.json").read_text())
    manifest["views"]["tilt"] = 40
    (other / "model.json").write_text(json.dumps(manifest))
    assert "lookalike migrate" in run("index", root, "--index", index, "--model", other, status=1)

    away = root.rename(tmp_path / "away")
    with pytest.raises(api.LookalikeError, match="keeps its old models"):
        api.migrate(index, models=other)
    away.rename(root)

    with api.Searcher(index) as searcher:

        def scores():
            return [
                match.score for match in next(searcher.search(root / "lamp" / "lamp0.off")).results
            ]

        before, meanwhile = scores(), []
        api.migrate(index, models=other, progress=lambda done, total: meanwhile.append(scores()))
        assert meanwhile == [before] * 10
        assert (scores()[0], len(scores())) == (1, 9)
        assert scores() != before
    assert api.info(index).models["shape"]["views"]["tilt"] == 40
    assert (len(list(index.glob("models/*"))), list(index.glob("migrating*"))) == (3, [])
    assert api.index_folders(root, index, models=other).unchanged == 9


def test_a_clustered_index_agrees_with_exact_search(tmp_path, monkeypatch):
    monkeypatch.setattr(cache, "CLUSTER_FROM", 1000)
    random = np.random.default_rng(0)
    # A width that has to be padded.
    vectors = random.normal(size=(40, 30)).repeat(50, axis=0) + random.normal(size=(2000, 30)) / 2
    vectors = (vectors / np.linalg.norm(vectors, axis=1, keepdims=True)).astype(np.float32)
    with write_store(tmp_path) as store:

        def add(rows):
            with store.sql:
                for row in rows:
                    asset = Asset(
                        Facts("file", "", "", row, [1, 1, 1], 1.0, False, []),
                        {"shape": vectors[row]},
                    )
                    files.save_file(
                        store, library, f"{row}.obj", Version("", ""), Reading([asset]), "", False
                    )

        library = add_library(store, tmp_path)
        store.set_setting("models", {"shape": ""})
        add(range(1900))
        cache.SearchCache(store).save()
        # Earlier releases read the file too, and pad no query.
        (saved,) = tmp_path.glob("cache-*.faiss")
        assert faiss.deserialize_index(np.fromfile(saved, np.uint8)).d == 30
        # The saved cache has neither these nor the replacements of the first hundred.
        add([*range(1900, 2000), *range(100)])
        reader = Reader(store)
        for row, least in [(5, 0), (1950, 0), (700, 1990)]:
            options = Options(10, "shape", False, api.Filters(min_triangles=least))
            found = find_matches([(reader, {"shape": vectors[row]})], options)
            exact = least + np.argsort(-vectors[least:] @ vectors[row])[:10]
            assert [int(match.name) for match in found] == exact.tolist()


def test_a_published_folder_that_is_copied_still_finds_the_library(own, tmp_path):
    root, index = own
    api.publish(root / ".lookalike", index)
    copy = shutil.copytree(root / ".lookalike", tmp_path / "laptop" / "index")
    shutil.copytree(root / "chair", tmp_path / "laptop" / "chair")
    assert [library.root for library in api.info(copy).libraries] == [root]


def test_publishing_does_not_break_a_search(own, tmp_path):
    root, index = own
    share = api.publish(tmp_path / "share", index)
    unknown = [write_off(tmp_path / f"{number}.off", chair(0.1 + number)) for number in range(2)]
    queries = [*sorted(root.rglob("*.off")), *unknown]
    with api.Searcher(share) as searcher:
        for answer, query in zip(searcher.search(queries, 1), queries, strict=True):
            for _ in range(3):
                api.publish(share, index)
            (match,) = answer.results
            assert match.name == (f"chair{query.stem}" if query in unknown else query.stem)
            assert searcher.thumbnail(match).startswith(b"RIFF")


def test_snapshots_share_their_models(own, tmp_path):
    _, index = own
    share = tmp_path / "share"

    def published_models():
        api.publish(share, index)
        return len(list(share.rglob("model.json")))

    assert [published_models() for _ in range(2)] == [3, 3]
    api.migrate(index, models=other_model("pose", tmp_path / "other"))
    assert [published_models() for _ in range(3)] == [4, 4, 3]
    assert all(check.ok for check in api.verify(share))
