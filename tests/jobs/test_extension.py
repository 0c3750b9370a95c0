"""What the add-on's zip holds, and what building it may overwrite."""

import tomllib
import zipfile
from pathlib import Path

import pytest

from lookalike.core.models import text_model
from lookalike.headless import api
from lookalike.headless.jobs import extension
from lookalike.headless.jobs.extension_wheels import requirements

ROOT = Path(__file__).parents[2]


@pytest.fixture
def build(tmp_path, monkeypatch):
    monkeypatch.setattr(extension, "fetch_wheels", lambda target: [])
    return lambda *platforms: [path for path, _ in api.build_extensions(tmp_path, platforms)]


def zip_of(path, name, text):
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr(name, text)


def test_the_zip_holds_its_licences_and_text_model_and_replaces_an_earlier_one(
    build, tmp_path, monkeypatch
):
    path = tmp_path / f"lookalike-{extension.VERSION}-windows-x64.zip"
    zip_of(path, "blender_manifest.toml", 'id = "lookalike"')
    assert build("windows-x64") == [path]
    root = zipfile.Path(path)
    manifest = tomllib.loads((root / "blender_manifest.toml").read_text())
    assert (manifest["blender_version_min"], manifest["platforms"]) == ("4.2.13", ["windows-x64"])
    licences = root / "core" / "shipped" / "licences"
    assert (licences / "GPL-3.0.txt").read_bytes() == (ROOT / "LICENSE").read_bytes()
    assert "Version 2.0, January 2004" in (licences / "Apache-2.0.txt").read_text()
    with zipfile.ZipFile(path) as archive:
        text = [one for one in archive.infolist() if "/shipped/text/" in one.filename]
        archive.extractall(tmp_path / "installed", text)
    assert sum(one.compress_size for one in text) < 180e6
    expected = text_model.open_text_model().embed(["barrel"])
    monkeypatch.setattr(text_model, "SHIPPED_TEXT", tmp_path / "installed/core/shipped/text")
    assert text_model.text_model_folder(thorough=True) == text_model.SHIPPED_TEXT
    assert (text_model.open_text_model().embed(["barrel"]) == expected).all()


@pytest.mark.parametrize(
    "make",
    [
        lambda path: path.write_text("notes"),
        lambda path: path.mkdir(),
        lambda path: path.symlink_to("nowhere"),
        lambda path: zip_of(path, "notes.txt", "notes"),
        lambda path: zip_of(path, "blender_manifest.toml", 'id = "another"'),
        lambda path: zip_of(path, "blender_manifest.toml", b"\xff not TOML"),
    ],
)
def test_anything_else_of_that_name_is_kept_and_nothing_is_built(make, build, tmp_path):
    path = tmp_path / f"lookalike-{extension.VERSION}-windows-x64.zip"
    make(path)
    before = path.lstat()
    with pytest.raises(api.LookalikeError, match="not a zip that Lookalike made"):
        build("linux-x64", "windows-x64")
    assert list(tmp_path.iterdir()) == [path]
    assert (path.lstat().st_ino, path.lstat().st_mtime_ns) == (before.st_ino, before.st_mtime_ns)


def test_windows_gets_the_runtime_that_blender_can_load_and_the_package_allows_it():
    for packages in requirements("windows-x64").values():
        assert "onnxruntime==1.20.1" in packages
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    assert "onnxruntime>=1.20.1" in project["dependencies"]


def test_one_platform_need_not_be_in_a_list(tmp_path):
    with pytest.raises(api.LookalikeError, match="no zip for amiga;"):
        next(api.build_extensions(tmp_path, "amiga"))
