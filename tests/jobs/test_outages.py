"""Files that are away, as against files that are gone."""

import os
import shutil
import subprocess

import pytest
from shapes import add_object, box, chair, counts, lamp, link_object, other_model, run, save, table

from lookalike.core.formats.off import write_off
from lookalike.headless import api
from lookalike.headless.workers.supervisor import Supervisor


@pytest.fixture
def mount(tmp_path):
    """Mounts a fresh disk at a folder, and gives the function that unmounts it."""
    folders = []

    def mounted(folder):
        folder.mkdir(exist_ok=True)
        if subprocess.run(["mount", "-t", "tmpfs", "none", folder]).returncode:
            pytest.skip("this user may not mount")
        folders.append(folder)
        return lambda: subprocess.run(["umount", folders.pop()], check=True)

    yield mounted
    for folder in folders:
        subprocess.run(["umount", folder], check=True)


@pytest.mark.parametrize("leaves_folder", [False, True])
def test_the_nightly_recipe_survives_a_share_that_is_down(own, leaves_folder):
    root, index = own
    away = root.rename(root.with_name("away"))
    if leaves_folder:
        root.mkdir()
    for _ in range(3):
        (line,) = run("index", root, "--index", index, status=3)
        assert (line["removed"], line["in_doubt"]) == (0, 9)
        assert "--allow-removals" in line["failed"][0]["reason"]
        api.publish(root / ".lookalike", index)
    shutil.rmtree(root)
    away.rename(root)
    assert counts(api.index_folders(root, index)) == (0, 0, 9, 0)


@pytest.mark.parametrize("left", ["nothing", "a folder", "an old copy"])
def test_a_mount_that_vanishes_keeps_its_entries_until_confirmed(own, library, mount, left):
    root, index = own
    if left == "an old copy":
        (root / "more").mkdir()
        shutil.copy(library / "lamp" / "lamp0.off", root / "more")
    unmount = mount(root / "more")
    shutil.copytree(library / "lamp", root / "more", dirs_exist_ok=True)
    assert api.index_folders(root, index).added == 3
    unmount()
    if left == "nothing":
        (root / "more").rmdir()
    for _ in range(2):
        report = api.index_folders(root, index)
        assert (report.unchanged, [one.path for one in report.failed]) == (12, [root / "more"])
    report = api.index_folders(root, index, allow_removals=True)
    assert (report.removed, report.failed) == (2 if left == "an old copy" else 3, [])


def test_an_empty_stand_in_for_a_folder_keeps_its_entries(own, tmp_path):
    root, index = own
    (root / "lamp").rename(tmp_path / "away")
    (root / "lamp").mkdir()
    assert [api.index_folders(root, index).in_doubt for _ in range(2)] == [3, 3]


def test_deleted_files_and_folders_go_and_are_named(own):
    root, index = own
    api.index_folders(root / "lamp", index)
    shutil.rmtree(root / "lamp")
    for path in [*(root / "table").iterdir(), root / "chair" / "chair0.off"]:
        path.unlink()
    report = api.index_folders(root, index)
    assert (*counts(report), report.failed) == (0, 0, 2, 7, [])
    assert [one.path for one in report.removals[:2]] == [
        root / "chair" / "chair0.off",
        root / "lamp" / "lamp0.off",
    ]


def test_an_emptied_library_is_emptied_once_confirmed(own):
    root, index = own
    for folder in list(root.iterdir()):
        shutil.rmtree(folder)
    assert counts(api.index_folders(root, index)) == (0, 0, 9, 0)
    assert run("index", root, "--index", index, "--allow-removals")[0]["removed"] == 9


def test_excluding_everything_needs_no_confirming(own):
    assert counts(api.index_folders(*own, exclude=["*.off"])) == (0, 0, 0, 9)


@pytest.mark.parametrize("name", ["lamp", "lamp/lamp0.off"])
def test_a_link_to_a_share_that_is_down_keeps_its_entries(own, tmp_path, name):
    root, index = own
    (root / name).symlink_to((root / name).rename(tmp_path / "share"))
    assert counts(api.index_folders(root, index)) == (0, 0, 9, 0)
    (tmp_path / "share").rename(tmp_path / "down")
    report = api.index_folders(root, index)
    assert (report.removed, [failure.path for failure in report.failed]) == (0, [root / name])
    (root / name).unlink()
    assert api.index_folders(root, index).removed == report.in_doubt > 0


def test_an_unreadable_folder_keeps_its_entries_whatever_is_allowed(own, monkeypatch):
    root, index = own
    scandir = os.scandir

    # Permissions do not bind root, so the refusal is acted out.
    def refuse(path):
        if path == root / "lamp":
            raise PermissionError(13, "Permission denied")
        return scandir(path)

    monkeypatch.setattr(os, "scandir", refuse)
    report = api.index_folders(root, index, allow_removals=True)
    assert (report.removed, "Permission denied" in report.failed[0].reason) == (0, True)


def test_a_share_that_drops_during_a_run_loses_nothing(own, monkeypatch):
    root, index = own
    write_off(root / "lamp" / "lamp0.off", lamp(4))
    run_job = Supervisor.run

    def drop_first(worker, job):
        away = root.rename(root.with_name("away"))
        try:
            return run_job(worker, job)
        finally:
            away.rename(root)

    with monkeypatch.context() as patch:
        patch.setattr(Supervisor, "run", drop_first)
        report = api.index_folders(root, index)
    assert (*counts(report), len(report.failed)) == (0, 0, 9, 0, 1)
    assert counts(api.index_folders(root, index)) == (0, 1, 8, 0)


def test_migrating_keeps_what_is_away_and_drops_what_is_deleted(own, tmp_path):
    root, index = own
    other = other_model("pose", tmp_path / "other")
    (root / "lamp").rename(tmp_path / "away")
    (root / "chair" / "chair0.off").unlink()
    with pytest.raises(api.LookalikeError, match="keeps its old models"):
        api.migrate(index, models=other)
    assert (api.info(index).assets >= 8, "name" in api.info(index).models["pose"]) == (True, False)
    (tmp_path / "away").rename(root / "lamp")
    api.migrate(index, models=other)
    assert (api.info(index).assets, api.info(index).models["pose"]["name"]) == (8, "other")


def test_a_bad_asset_or_a_lost_link_costs_only_those_that_need_it(scene, tmp_path):
    add_object("top", table())
    source = save(tmp_path / "share" / "source.blend")
    scene.ops.wm.read_homefile(use_empty=True)
    for name in ("sound", "spoilt", "linking"):
        add_object(name, chair()).asset_mark()
    scene.data.objects["spoilt"].data.vertices[0].co.x = float("nan")
    scene.data.objects["linking"].data = link_object(source, "top").data
    kit, index = save(tmp_path / "assets" / "kit.blend"), tmp_path / "index"

    def update(**options):
        report = api.index_folders(kit.parent, index, **options)
        return api.info(index).assets, report.failed[0].reason

    assert update() == (2, "'spoilt': some coordinates are not finite numbers (NaN or infinity)")
    away = source.parent.rename(tmp_path / "away")
    count, reason = update()
    assert (count, f"'linking': its linked library {source} is missing" in reason) == (2, True)
    assert update(allow_removals=True)[0] == 1
    away.rename(source.parent)
    assert update()[0] == 2


@pytest.mark.parametrize("saved", ["a.gltf", "a.bin"])
def test_what_is_saved_during_a_run_is_read_by_the_next(scene, tmp_path, monkeypatch, saved):
    from mathutils import Matrix

    made = add_object("box", box())
    root, index = save(tmp_path / "assets" / "a.gltf").parent, tmp_path / "index"
    if saved == "a.gltf":
        made.scale.z = 3
    else:
        made.data.transform(Matrix.Diagonal((1, 1, 3, 1)))
    save(tmp_path / "a.gltf")
    run_job = Supervisor.run

    def save_meanwhile(worker, job):
        outcome = run_job(worker, job)
        shutil.copyfile(tmp_path / saved, root / saved)
        return outcome

    with monkeypatch.context() as patch:
        patch.setattr(Supervisor, "run", save_meanwhile)
        api.index_folders(root, index)
    assert api.index_folders(root, index).updated == 1
    (answer,) = run("search", root / "a.gltf", "--index", index)
    assert max(answer["results"][0]["size"]) == pytest.approx(3)
