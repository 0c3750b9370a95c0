"""The add-on, installed from a zip. Each module has its own `assets` for it to index."""

import zipfile
from types import SimpleNamespace

import bpy
import pytest
from artist import MODULE, addon, addon_utils, settle
from shapes import add_object, chair, read, save

from lookalike.core.models.default_models import with_defaults
from lookalike.headless.jobs.extension import this_platform, write_zip


@pytest.fixture(scope="session")
def unpacked(tmp_path_factory):
    folder = tmp_path_factory.mktemp("extensions")
    write_zip(folder / "a.zip", this_platform(), with_defaults({}), wheels=[])
    zipfile.ZipFile(folder / "a.zip").extractall(folder / "lookalike")
    (folder / "a.zip").unlink()
    return folder


@pytest.fixture(scope="module")
def installed(tmp_path_factory, unpacked, assets):
    repositories = bpy.context.preferences.extensions.repos
    repository = repositories.new(name="tests", module="tests", custom_directory=str(unpacked))
    repository.use_custom_directory = True
    addon_utils.enable(MODULE, default_set=True, handle_error=pytest.fail)
    index = tmp_path_factory.mktemp("own") / "index"
    bpy.context.preferences.addons[MODULE].preferences.own_index = str(index)
    session = addon("session").session
    bpy.ops.lookalike.add_library(directory=str(assets))
    settle(session)
    yield session
    addon_utils.disable(MODULE, default_set=True)
    repositories.remove(repository)


@pytest.fixture
def session(installed, scene):
    bpy.context.window_manager.property_unset("lookalike")
    installed.search(None, "")
    return installed


@pytest.fixture
def saved(scene, worker, tmp_path):
    """Saves the scene, empties it, and returns the file's asset as the panel would have it."""

    def describe(name="asset.blend", **options):
        path = tmp_path / name
        ((facts, _),) = read(worker, path if path.exists() else save(path, **options)).assets
        bpy.ops.wm.read_homefile(use_empty=True)
        return SimpleNamespace(
            **vars(facts) | {"key": "a", "path": path, "name": facts.name or path.stem}
        )

    return describe


@pytest.fixture
def seat(saved):
    add_object("seat", chair())
    return saved("seat.blend")
