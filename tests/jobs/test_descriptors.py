"""Descriptors come and go one at a time, and assets keep their keys through it all."""

import os
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing
from dataclasses import replace

import pytest
from shapes import add_object, chair, counts, lamp, obj_text, other_model, run, save

from lookalike.core.files import ROOT
from lookalike.core.formats import formats
from lookalike.core.formats.off import write_off
from lookalike.core.index.models import index_models
from lookalike.core.index.store import read_store
from lookalike.core.models.default_models import default_model
from lookalike.core.models.model_folder import read_manifest, write_manifest
from lookalike.headless import api
from lookalike.headless.process.launch import Blender
from lookalike.headless.workers.jobs import Job, Recipe
from lookalike.headless.workers.supervisor import Supervisor

TOY = """
import numpy as np

def load(folder, threads):
    def describe(surface, views):
        sides = np.sort(np.ptp(surface.vertices, axis=0))
        return sides / np.linalg.norm(sides)

    return describe
"""


def matches(index, query, **options):
    with api.Searcher(index) as searcher:
        return next(searcher.search(query, 100, **options)).results


def keys(index, query):
    return {match.name: match.key for match in matches(index, query)}


@pytest.fixture
def recipes(monkeypatch):
    """The products of every job that is run."""
    seen, run_job = [], Supervisor.run
    monkeypatch.setattr(
        Supervisor, "run", lambda own, job: seen.append(job.recipe.products) or run_job(own, job)
    )
    return seen


def test_a_toy_descriptor_needs_a_module_and_a_row(own, tmp_path):
    root, index = own
    package = tmp_path / "code" / "lookalike"
    for name in ("core", "bpy_render", "headless", "blender_addon"):
        shutil.copytree(ROOT / name, package / name)
    (package / "__init__.py").touch()
    (package / "core" / "descriptors" / "toy.py").write_text(TOY)
    table = package / "core" / "descriptors" / "table.py"
    row = '    Descriptor("toy", "Toy", "Things of like proportions"),\n'
    table.write_text(table.read_text().replace("\n]\n", f"\n{row}]\n"))
    environment = os.environ | {"PYTHONPATH": str(package.parent)}

    def toy(*words, **options):
        return run(*words, env=environment, **options)

    query = write_off(tmp_path / "query.off", lamp(1.1))
    assert "toy model" in [check["check"] for check in toy("doctor")]
    assert "migrate" in toy("search", query, "--by", "toy", "--index", index, status=1)
    assert toy("migrate", "--index", index)[0]["updated"] == 9
    toy("index", root / "lamp", "--index", tmp_path / "new")
    toy("publish", tmp_path / "share", "--index", index)
    for place in (index, tmp_path / "new", tmp_path / "share"):
        (answer,) = toy("search", query, "--by", "toy", "--index", place)
        assert answer["results"][0]["name"] == "lamp1"
    assert toy("eval", root, "--by", "toy")[0]["nn"] > 25
    panel = "import bpy, os; from lookalike.blender_addon.properties import Options as o;"
    panel += "os._exit(o.__annotations__['by'].keywords['items'][-1][1] != 'Toy')"
    subprocess.run([sys.executable, "-c", panel], env=environment, check=True)


@pytest.mark.parametrize("kind", ["shape", "pose"])
@pytest.mark.parametrize("has_cache", [False, True])
def test_a_missing_descriptor_shifts_no_score_and_is_made_alone(own, recipes, kind, has_cache):
    root, index = own
    query = root / "lamp" / "lamp0.off"

    def scores(by="both"):
        return {match.name: match.score for match in matches(index, query, by=by)}

    expected, by_shape = scores(), scores("shape")
    (lacking,) = (match for match in matches(index, query) if match.name == "chair1")
    with closing(sqlite3.connect(index / "index.sqlite")) as database, database:
        database.execute("DELETE FROM descriptors WHERE asset = ? AND kind = ?", (lacking.id, kind))
    if not has_cache:
        for file in index.glob("cache-*"):
            file.unlink()
        # Publishing saves a cache that has the gap.
        api.publish(index.with_name("share"), index)
    found = scores()
    assert found.pop("chair1", None) == (by_shape["chair1"] if kind == "pose" else None)
    assert found == {name: score for name, score in expected.items() if name != "chair1"}
    assert api.find_duplicates(index).groups == []
    recipes.clear()
    assert (counts(api.index_folders(root, index)), recipes) == ((0, 1, 8, 0), [[kind]])
    assert scores() == pytest.approx(expected, abs=1e-3)


def test_replacing_a_model_computes_its_descriptor_alone(own, recipes, tmp_path):
    root, index = own
    before = matches(index, root / "lamp" / "lamp0.off")
    other = other_model("pose", tmp_path / "other")

    def interrupt(done, total):
        if done == 4:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        api.migrate(index, models=other, jobs=1, progress=interrupt)
    recipes.clear()
    api.migrate(index, models=other)
    assert [[name[:5] for name in products] for products in recipes] == [["pose@"]] * 5
    assert matches(index, root / "lamp" / "lamp0.off") == before


def test_upright_views_join_only_a_shape_model_that_asks_for_them(own, tmp_path):
    root, index = own
    alone = other_model("shape", tmp_path / "alone")
    write_manifest(alone, read_manifest(alone) | {"joined_by": []})
    query = write_off(tmp_path / "query.off", chair(1.5))

    def scores(place):
        return {match.name: match.score for match in matches(place, query)}

    joined = scores(index)
    with pytest.raises(api.LookalikeError, match="works alone"):
        api.migrate(index, models=[alone, default_model("upright")])
    api.migrate(index, models=alone)
    with pytest.raises(api.LookalikeError, match="works alone"):
        api.migrate(index, models=default_model("upright"))
    api.index_folders(root / "chair", tmp_path / "new", models=alone)
    assert (
        set(api.info(index).models) == set(api.info(tmp_path / "new").models) == {"shape", "pose"}
    )
    assert len(list((index / "models").iterdir())) == 2
    assert scores(index)["chair0"] == scores(tmp_path / "new")["chair0"] != joined["chair0"]
    api.migrate(index)
    assert scores(index) == pytest.approx(joined, abs=1e-3)


def test_keys_survive_edits_moves_and_absences_but_copies_get_their_own(own, scene, tmp_path):
    root, index = own
    query = root / "lamp" / "lamp0.off"
    for name in ("first", "second"):
        add_object(name, chair(3)).asset_mark()
    kit = save(root / "kit.blend")
    api.index_folders(root, index)
    before = keys(index, query)
    scene.data.objects["second"].scale.z = 2
    save(kit)
    write_off(root / "chair" / "chair0.off", chair(5))
    (root / "table").rename(root / "desks")
    shutil.copy(root / "lamp" / "lamp1.off", root / "copy.off")
    (root / "chair" / "chair1.off").write_text("cut off")
    (tmp_path / "other").mkdir()
    (root / "lamp" / "lamp2.off").rename(tmp_path / "other" / "lamp2.off")
    api.index_folders(tmp_path / "other", index)
    api.index_folders(root, index)
    write_off(root / "chair" / "chair1.off", chair(6))
    api.index_folders(root, index)
    after = keys(index, query)
    assert after.pop("copy") not in before.values()
    assert (after, len(set(after.values()))) == (before, 11)


def test_keys_follow_their_content_through_swaps_and_late_removals(own, tmp_path):
    root, index = own
    query = shutil.copy(root / "lamp" / "lamp0.off", tmp_path)
    before = keys(index, query)
    first, second = root / "chair" / "chair0.off", root / "chair" / "chair1.off"
    with api.Searcher(index) as searcher:
        (match,) = (one for one in matches(index, query) if one.name == "chair0")
        for old, new in ((first, root / "a.off"), (second, first), (root / "a.off", second)):
            old.rename(new)
        api.index_folders(root, index)
        assert next(searcher.search(match)).results[0].name == "chair1"
    before["chair0"], before["chair1"] = before["chair1"], before["chair0"]
    assert keys(index, query) == before
    api.index_folders(root.rename(tmp_path / "renamed"), index)
    api.remove_library(root, index)
    assert keys(index, query) == before


def test_a_new_reader_reads_again_only_the_files_of_its_format(own, recipes, monkeypatch):
    root, index = own
    (root / "a.obj").write_text(obj_text(chair(3)))
    api.index_folders(root, index)
    monkeypatch.setitem(formats.REVISIONS, "OBJ", formats.REVISIONS["OBJ"] + 1)
    # Until then, a search goes by what is stored.
    assert matches(index, root / "a.obj")[0].name == "a"
    assert len(recipes) == 1
    assert [counts(api.index_folders(root, index)) for _ in range(2)] == [
        (0, 1, 9, 0),
        (0, 0, 10, 0),
    ]
    assert len(recipes) == 2


def test_a_worker_with_threads_makes_the_same_and_reports_a_broken_model(worker, own):
    """It loads the networks and finds the spectrum beside its other work."""
    root, index = own
    with closing(read_store(index)) as store:
        models = index_models(store)
    job = Job(str(root / "lamp" / "lamp1.off"), Recipe.of(models, list(models)))
    ((_, expected),) = worker.run(job).assets
    with closing(Supervisor(Blender.find(), threads=2)) as threaded:
        ((_, made),) = threaded.run(job).assets
        for kind in models:
            assert made[kind] @ expected[kind] > 0.999
        broken = shutil.copytree(models["shape"], index / "broken")
        (broken / "trunk.onnx").write_bytes(b"cut off")
        with pytest.raises(api.LookalikeError, match="cannot be loaded"):
            threaded.run(replace(job, recipe=Recipe.of({"shape": broken}, ["shape"])))
