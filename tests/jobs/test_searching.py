import os
import shutil
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from shapes import KINDS, add_object, chair, command, lamp, moved, obj_text, other_model, run, save

from lookalike.core.assets import version_of
from lookalike.core.descriptors.both import combine
from lookalike.core.formats.off import write_off
from lookalike.core.geometry.mesh import Y_TO_Z
from lookalike.core.index import files
from lookalike.core.learning import metrics
from lookalike.core.search.ranking import MAX_GAP, rank
from lookalike.core.search.sources import leave_one_out
from lookalike.headless import api
from lookalike.headless.commands import output
from lookalike.headless.commands.search import _json_of


@pytest.fixture(scope="module")
def searcher(index):
    with api.Searcher(index) as opened:
        yield opened


def names(searcher, query, k=9, **options):
    return [match.name for match in next(searcher.search(query, k, **options)).results]


@pytest.mark.parametrize("kind", KINDS)
def test_a_new_shape_finds_its_kind(searcher, tmp_path, kind):
    query = write_off(tmp_path / "query.off", KINDS[kind](1.5))
    for by in ("both", "shape"):
        assert {name[:-1] for name in names(searcher, query, 3, by=by)} == {kind}


@pytest.mark.parametrize("by", ["both", "shape", "pose"])
def test_a_turned_copy_finds_its_original(searcher, tmp_path, by):
    (tmp_path / "y up.obj").write_text(obj_text(chair(1).turned(Y_TO_Z.T)))
    queries = [tmp_path / "y up.obj", write_off(tmp_path / "any.off", moved(chair(1), 3))]
    for answer in searcher.search(queries, 2, by=by):
        assert (answer.results[0].name, answer.results[0].score > 0.97) == ("chair1", True)


def test_json_lines_for_good_bad_and_many_asset_files(index, library, scene, tmp_path):
    for name, mesh in {"seat": chair(), "light": lamp()}.items():
        add_object(name, mesh).asset_mark()
    kit, known = save(tmp_path / "kit.blend"), library / "table" / "table1.off"
    sheet = tmp_path / "sheet.png"
    lines = run(
        "search",
        tmp_path / "gone.obj",
        kit,
        known,
        "--index",
        index,
        "-k",
        50,
        "--sheet",
        sheet,
        status=3,
    )
    assert [line["query"] for line in lines] == list(
        map(str, [tmp_path / "gone.obj", kit, kit, known])
    )
    assert (lines[0]["results"], "No such file" in lines[0]["error"]) == ([], True)
    best = {line["name"]: line["results"][0]["name"] for line in lines[1:]}
    assert best == {"seat": "chair0", "light": "lamp0", "table1": "table1"}
    assert [len(line["results"]) for line in lines[1:]] == [9, 9, 9]
    assert Image.open(sheet).height > 1500


def test_an_indexed_query_needs_neither_blender_nor_torch(index, library):
    program = (
        "import sys; from lookalike.headless import cli;"
        "from lookalike.headless.process import launch; launch.Blender.start = None;"
        "status = cli.main(sys.argv[1:]);"
        "assert not {'bpy', 'torch'} & set(sys.modules); sys.exit(status)"
    )
    words = command("search", library / "lamp" / "lamp2.off", "--index", index)[3:]
    table = subprocess.check_output([sys.executable, "-c", program, *words], text=True)
    assert table.splitlines()[2].split()[:3] == ["1", "1.000", "lamp2"]


def test_filters(own, scene, tmp_path):
    root, index = own
    marked = add_object("Chaise Élégante", chair(3))
    marked.asset_mark()
    marked.asset_data.catalog_id = catalog = "11111111-2222-3333-4444-555555555555"
    save(tmp_path / "second" / "kit.blend")
    definitions = f"VERSION 1\r\n{catalog}:Furniture/Seats:x\r\n"
    (tmp_path / "second" / "blender_assets.cats.txt").write_text(definitions, "utf-8-sig")
    api.index_folders(tmp_path / "second", index)
    with api.Searcher(index) as searcher:

        def passing(**filters):
            return set(
                names(searcher, root / "lamp" / "lamp0.off", 20, filters=api.Filters(**filters))
            )

        for filters in (
            {"library": "second"},
            {"catalog": "furniture"},
            {"name": "elegante CHAISE"},
        ):
            assert passing(**filters) == {"Chaise Élégante"}
        assert passing(name="%") == set()
        with pytest.raises(api.LookalikeError, match="nearest are: Furniture, Furniture/Seats"):
            passing(catalog="Furnture")
        with pytest.raises(api.LookalikeError, match="not valid UTF-8"):
            passing(name="caf\udce9")
        assert passing(min_size=1.45) == {"table1", "table2"}
        assert passing(max_triangles=60, max_size=1.2) == {"table0"}
        assert passing(min_triangles=100, name="2") == {"lamp2"}
        with pytest.raises(
            api.LookalikeError, match=r"no library 'secnd'; the nearest are: \S*second,"
        ):
            passing(library="secnd")


def test_a_link_into_a_content_store_is_a_query(own, tmp_path):
    root, index = own
    (root / "seat.off").symlink_to(write_off(tmp_path / "store" / "3fa9c1", chair(4)))
    api.index_folders(root, index)
    assert run("search", root / "seat.off", "--index", index)[0]["results"][0]["name"] == "seat"


def test_doctor():
    checks = {line["check"]: line["ok"] for line in run("doctor")}
    # It is listed only if an earlier test has built it.
    assert checks.pop("text model", True)
    names = ["Blender", "GL", "shape model", "upright model", "pose model"]
    assert checks == dict.fromkeys(names, True)
    assert run("doctor", "--blender", "/bin/false", status=1)[0]["remedy"]


def unit(rows):
    return (rows / np.linalg.norm(rows, axis=-1, keepdims=True)).astype(np.float32)


@given(seed=st.integers(0, 10**6), count=st.integers(1, 260))
def test_reranking_keeps_scores_and_puts_a_copy_first(seed, count):
    random = np.random.default_rng(seed)
    assets = {kind: unit(random.normal(size=(count, 8))) for kind in ("shape", "pose")}
    query = {kind: rows[-1] for kind, rows in assets.items()}
    order, scores = rank(query, assets, True, combine)
    assert (order[0], sorted(order)) == (count - 1, list(range(count)))
    alone = rank(query, {kind: rows[:1] for kind, rows in assets.items()}, False, combine)[1]
    assert scores[0] == pytest.approx(alone[0], abs=1e-5)


@given(seed=st.integers(0, 10**6), width=st.integers(3, 12))
def test_reranking_lifts_no_poor_match_over_a_good_one(seed, width):
    rows = unit(np.random.default_rng(seed).normal(size=(150, width)))
    order, scores = rank({"shape": rows[0]}, {"shape": rows[1:]}, True, lambda shape: shape)
    shown = scores[order]
    best_to_come = np.maximum.accumulate(shown[::-1])[::-1]
    assert (best_to_come - shown).max() <= MAX_GAP + 1e-6
    assert (shown >= best_to_come / 2).all()


def test_reranking_follows_a_class_round_a_bend():
    random, labels = np.random.default_rng(0), np.repeat(np.arange(6), 15)
    ends = unit(random.normal(size=(6, 2, 12)))[labels]
    along = random.uniform(0, 2, (90, 1))
    rows = {"shape": unit(np.cos(along) * ends[:, 0] + np.sin(along) * ends[:, 1])}

    def quality(rerank):
        orders = [
            rank({"shape": row}, rows, rerank, lambda shape: shape)[0] for row in rows["shape"]
        ]
        return metrics.retrieval_metrics(np.array(orders), labels)["map"]

    assert quality(True) > quality(False) + 2


def test_measuring_ranks_each_shape_as_a_new_query():
    rows = unit(np.random.default_rng(0).normal(size=(60, 4)))
    orders = leave_one_out({"shape": rows}, lambda shape: shape, rerank=True)
    # Re-ranking never moves the best match, unless the query itself is taken for that.
    assert orders[:, 0].tolist() == np.argsort(-rows @ rows.T)[:, 1].tolist()


def test_meshes_and_results_are_queries_too(own):
    root, index = own
    with api.Searcher(index) as searcher:
        (answer,) = searcher.search(api.MeshQuery(chair(1).vertices.tolist(), chair(1).triangles))
        assert (answer.query, answer.results[0].name) == (None, "chair1")
        shutil.rmtree(root)
        assert names(searcher, answer.results[-1], 1) == [answer.results[-1].name]
        with pytest.raises(api.LookalikeError, match="a vertex that the mesh does not have"):
            names(searcher, api.MeshQuery(chair().vertices[:5], chair().triangles))


@pytest.mark.parametrize("has_other_models", [False, True])
def test_several_indexes_are_searched_as_one(library, index, tmp_path, has_other_models):
    models = [other_model("pose", tmp_path / "other")] if has_other_models else []
    write_off(tmp_path / "more" / "stool.off", chair(1.1))
    api.index_folders([tmp_path / "more", library / "lamp"], tmp_path / "index", models=models)
    words = (
        "search",
        library / "chair" / "chair1.off",
        "--index",
        index,
        "--index",
        tmp_path / "index",
    )
    found = [one["name"] for one in run(*words, "-k", 20)[0]["results"]]
    assert (found[:2], len(found), len(set(found))) == (["chair1", "stool"], 10, 10)
    assert [one["name"] for one in run(*words, "--library", "more")[0]["results"]] == ["stool"]


def test_versions_and_exports_are_folded_on_request(own):
    root, index = own
    for number in range(10):
        edited = chair().vertices + np.random.default_rng(number).normal(0, 2e-4, (48, 3))
        write_off(root / f"v{number}.off", moved(replace(chair(), vertices=edited), number))
    api.index_folders(root, index)
    words = "search", root / "chair" / "chair0.off", "--index", index, "-k", 3
    assert "chair1" not in [one["name"] for one in run(*words)[0]["results"]]
    results = run(*words, "--fold")[0]["results"]
    assert [(one["name"], len(one["copies"])) for one in results] == [
        ("chair0", 10),
        ("chair1", 0),
        ("chair2", 0),
    ]


def test_a_batchs_json_is_that_of_its_matches(searcher, library):
    first, second, third = next(searcher.search(library / "lamp" / "lamp0.off", 3)).results
    matches = [first, replace(first, catalog='Zoë\'s "lamps"'), replace(second, copies=(third,))]
    assert _json_of(matches) == output.json_of(matches)


def test_an_indexed_query_is_hashed_only_once_it_has_changed(own, monkeypatch):
    root, index = own
    hashed = []
    monkeypatch.setattr(files, "version_of", lambda path: hashed.append(path) or version_of(path))
    query = root / "lamp" / "lamp0.off"
    with api.Searcher(index) as searcher:
        assert (names(searcher, query, 1), hashed) == (["lamp0"], [])
        shutil.copyfile(root / "table" / "table1.off", query)
        assert ("table1" in names(searcher, query, 2), hashed) == (True, [query])


def test_a_deleted_catalog_is_forgotten_once_its_whole_library_is_seen(own):
    root, index = own
    lines = [f"{digit * 8}-1111-4111-8111-111111111111:Set {digit}:x\n" for digit in "ab"]
    for folder, line in zip(("chair", "lamp"), lines, strict=True):
        (root / folder / "blender_assets.cats.txt").write_text(line)

    def catalogs_after_indexing(folder, **options):
        assert not api.index_folders(folder, index, **options).failed
        return api.info(index).libraries[0].catalogs

    assert catalogs_after_indexing(root) == ["Set a", "Set b"]
    (root / "lamp" / "blender_assets.cats.txt").write_text("VERSION 1\n")
    assert catalogs_after_indexing(root / "table") == ["Set a", "Set b"]
    (above := root.with_name("blender_assets.cats.txt")).symlink_to("offline/catalogs.txt")
    assert catalogs_after_indexing(root) == ["Set a", "Set b"]
    above.unlink()
    assert catalogs_after_indexing(root, exclude="*.txt") == ["Set a"]


@pytest.mark.parametrize("count", [1, 3])
def test_a_search_on_two_cores_answers_in_order(index, scene, tmp_path, count):
    """One query gets a worker with two threads, and three get two workers."""
    add_object("seat", chair(4))
    queries = [save(tmp_path / "chair.glb")]
    queries += [write_off(tmp_path / f"lamp{number}.off", lamp(4 + number)) for number in (0, 1)]
    two_cores = os.environ | {"PYTHON_CPU_COUNT": "2"}
    lines = run("search", *queries[:count], "--index", index, env=two_cores)
    found = [(line["query"], line["results"][0]["name"][:-1]) for line in lines]
    assert found == [(str(one), one.stem.rstrip("01")) for one in queries[:count]]
