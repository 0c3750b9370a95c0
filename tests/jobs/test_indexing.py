import os
import shutil
import sqlite3

import pytest
from shapes import add_object, chair, contents, counts, lamp, run, save, table

from lookalike.core.formats.off import write_off
from lookalike.core.index.store import write_store
from lookalike.headless import api


def paths(index, query, **options):
    with api.Searcher(index) as searcher:
        return [match.path for match in next(searcher.search(query, 100, **options)).results]


@pytest.fixture
def no_reading(monkeypatch):
    def refuse(worker):
        raise AssertionError("a file was read")

    def forbid():
        monkeypatch.setattr("lookalike.headless.workers.supervisor.Supervisor.start", refuse)

    return forbid


def test_only_changes_are_handled(own):
    root, index = own
    write_off(root / "new.OFF", chair(5))
    write_off(root / "lamp" / "lamp0.off", table(4))
    (root / "table" / "table2.off").unlink()
    assert counts(api.index_folders(root, index)) == (1, 1, 7, 1)
    found = paths(index, root / "table" / "table0.off")
    assert len(found) == 9
    assert root / "lamp" / "lamp0.off" in found[:3]
    assert root / "table" / "table2.off" not in found


def test_moved_touched_and_copied_files_are_not_read_again(own, no_reading):
    root, index = own
    no_reading()
    (root / "chair").rename(root / "seats")
    os.utime(root / "lamp" / "lamp0.off", (1, 1))
    shutil.copy(root / "table" / "table0.off", root / "copy.off")
    report = api.index_folders(root, index)
    assert (*counts(report), report.reused) == (4, 0, 6, 3, 4)
    assert paths(index, root / "seats" / "chair0.off")[0] == root / "seats" / "chair0.off"


def test_a_rewrite_that_keeps_size_and_time_is_noticed(own):
    root, index = own
    path = root / "chair" / "chair0.off"
    before = path.stat()
    path.write_text(path.read_text().replace("0.225", "0.925"))
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert api.index_folders(root, index).updated == 1


def test_a_changed_or_returning_buffer_counts(own, scene):
    root, index = own
    made = add_object("chair", chair())
    save(root / "a.gltf")
    assert api.index_folders(root, index).added == 1
    for vertex in made.data.vertices:
        vertex.co.z *= 2
    save(root.parent / "a.gltf")
    (root / "a.bin").unlink()
    report = api.index_folders(root, index)
    assert (report.removed, "a.bin" in report.failed[0].reason) == (1, True)
    shutil.copy(root.parent / "a.bin", root)
    assert counts(api.index_folders(root, index)) == (1, 0, 9, 0)


def test_failures_are_listed_every_time_but_not_retried(own, no_reading):
    root, index = own
    (root / "bad.stl").write_text("not a mesh")
    write_off(root / "good.off", lamp(7))
    line = run("index", root, "--index", index, status=3)[-1]
    assert (line["added"], [failure["path"] for failure in line["failed"]]) == (
        1,
        [str(root / "bad.stl")],
    )
    no_reading()
    assert [failure.path.name for failure in api.index_folders(root, index).failed] == ["bad.stl"]
    with pytest.raises(AssertionError, match="a file was read"):
        api.index_folders(root, index, retry=True)


def test_nested_folders_are_indexed_once(own, tmp_path, no_reading):
    root, index = own
    no_reading()
    assert counts(api.index_folders(root / "lamp", index)) == (0, 0, 3, 0)
    assert counts(api.index_folders([root, tmp_path], index)) == (0, 0, 9, 0)
    assert [library.root for library in api.info(index).libraries] == [tmp_path]
    assert all(path.exists() for path in paths(index, root / "lamp" / "lamp0.off"))


def test_odd_folders_and_files(own):
    root, index = own
    deep = root.joinpath(*["Ünï 模型 #1 %20?" + "x" * 60] * 8)
    write_off(deep / "椅子 'a'.off", chair(4))
    (root / "chair" / "loop").symlink_to(root)
    (root / "self.off").symlink_to(root / "self.off")
    os.mkfifo(root / "pipe.obj")
    (root / os.fsdecode(b"latin\xe9.off")).write_text("OFF")
    for name in ("old.blend1", "._chair0.off", "notes.txt"):
        (root / name).write_text("x")
    line = run("index", root, "--index", index.rename(index.with_name("índex #?%41")), status=3)[-1]
    assert (line["added"], line["unchanged"], len(line["failed"])) == (1, 9, 3)


def test_exclude_and_split_are_remembered(own, scene):
    root, index = own
    add_object("seat", chair(3))
    add_object("light", lamp(3))
    save(root / "kit.glb")
    report = api.index_folders(root, index, exclude=["LAMP", "table/*2.off"], split=["kit*"])
    assert counts(report) == (2, 0, 5, 4)
    assert counts(api.index_folders(root, index)) == (0, 0, 7, 0)
    assert counts(api.index_folders(root, index, exclude=[], split=[])) == (4, 1, 5, 1)


def test_one_pattern_need_not_be_in_a_list(own):
    root, index = own
    assert counts(api.index_folders(root, index, exclude="*0.off")) == (0, 0, 6, 3)


def test_a_library_is_not_moved_to_a_name_that_cannot_be_stored(own, tmp_path):
    root, index = own
    with pytest.raises(api.LookalikeError, match="not valid UTF-8"):
        api.move_library(root, root.rename(tmp_path / "caf\udce9"), index)


def test_assets_are_never_written_to(own, scene):
    root, index = own
    add_object("chair", chair())
    for suffix in ("blend", "usdz", "gltf"):
        save(root / f"a.{suffix}")
    before = {path: path.stat().st_mtime_ns for path in root.rglob("*")}
    assert api.index_folders(root, index).added == 3
    assert {path: path.stat().st_mtime_ns for path in root.rglob("*")} == before


def test_clear_errors(own, tmp_path):
    root, index = own
    assert "is not a folder" in run("index", tmp_path / "typo", "--index", index, status=1)
    assert "there is no index" in run("search", "a.obj", "--index", tmp_path / "none", status=1)
    assert not (tmp_path / "none").exists()
    assert "not a model folder" in run("index", root, "--index", index, "--model", root, status=1)
    with write_store(index):
        assert "another process is updating" in run("index", root, "--index", index, status=1)
    with sqlite3.connect(index / "index.sqlite") as database:
        database.execute("PRAGMA user_version = 99")
    assert "newer Lookalike" in run("info", "--index", index, status=1)
    (index / "index.sqlite").write_bytes(b"x" * 5000)
    assert "is damaged" in run("index", root, "--index", index, status=1)


def test_patterns_survive_indexing_a_parent_folder(own, tmp_path):
    root, index = own
    assert api.index_folders(root, index, exclude=["", "/lamp/"]).removed == 3
    assert counts(api.index_folders(tmp_path, index)) == (0, 0, 6, 0)


def test_a_dry_run_foretells_the_run_and_changes_nothing(own, tmp_path, monkeypatch):
    root, index = own
    new = write_off(root / "new.off", chair(5))
    changed = write_off(root / "lamp" / "lamp0.off", table(4))
    (root / "table" / "table2.off").rename(root / "moved.off")
    (root / "chair" / "chair1.off").unlink()
    (tmp_path / "second").mkdir()
    before = contents(index)
    words = "index", root, tmp_path / "second", "--index", index
    with monkeypatch.context() as patch:
        patch.setenv("LOOKALIKE_RENDERER", "none may start")
        (dry,) = run(*words, "--dry-run")
        assert run("index", root, "--index", tmp_path / "new", "--dry-run")[0]["added"] == 9
    assert (contents(index), (tmp_path / "new").exists()) == (before, False)
    assert dry["to_read"] == [str(changed), str(new)]
    assert [one["name"] for one in dry["removals"]] == ["chair1", "table2"]
    ignored = {"to_read": 0, "seconds": 0}
    assert run(*words)[0] | ignored == dry | ignored


def test_recycle_bins_are_passed_over_and_unread_formats_are_counted(own, library):
    root, index = own
    bins = ["$RECYCLE.BIN/S-1-5", "a/#recycle", "@Recycle", "RECYCLER/S-1-5-21", "a/@eaDir"]
    for folder in [*bins, "Recycler", "Trash"]:
        (root / folder).mkdir(parents=True)
        shutil.copy(library / "lamp" / "lamp0.off", root / folder)
    for name in ("a.max", "b.MAX", "c.zip", "notes.txt"):
        (root / name).touch()
    report = api.index_folders(root, index)
    assert (report.added, report.skipped) == (2, {".max": 2, ".zip": 1})


def test_new_files_are_found_by_name_before_they_are_read(own):
    root, index = own
    for name in ("oakBarrel", "barrel", "old/barrel", "crate"):
        write_off(root / "new" / f"{name}.off", lamp(3))

    def found(words, **options):
        with api.Searcher(index) as searcher:
            (answer,) = searcher.search(words=words, k=3, **options)
        return [(one.name, one.score) for one in answer.results if not one.key]

    def stop(done, total):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        api.index_folders(root, index, progress=stop)
    assert found("Barrel") == [("barrel", 1), ("barrel", 1), ("oakBarrel", 0.6)]
    assert found("barrel", fold=True) == [("barrel", 1), ("oakBarrel", 0.6)]
    assert found("oak barrels", filters=api.Filters(library=root.name)) == [("oakBarrel", 0.6)]
    assert found("barrel", filters=api.Filters(max_triangles=10**6)) == []
    assert api.index_folders(root, index).added == 4
    assert found("barrel") == []
