"""What differs between Linux, Windows and macOS, as far as any of them can check it."""

import ntpath
import os
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import numpy as np
import onnx
import pytest
from hypothesis import given
from hypothesis import strategies as st
from shapes import add_object, chair, lamp, save

from lookalike.bpy_render.paths import absolute_name, location
from lookalike.core.errors import ModelError
from lookalike.core.models import default_models
from lookalike.core.models.default_models import default_model
from lookalike.core.models.model_folder import model_identity
from lookalike.core.models.runtime import open_network
from lookalike.core.models.text_tokens import Tokenizer
from lookalike.core.stamps import stamp_of


def python(code, *words):
    command = [sys.executable, "-c", code, *map(str, words)]
    return subprocess.check_output(command, text=True).splitlines()[-1]


@pytest.mark.parametrize(
    ("stored", "on_windows", "on_posix"),
    [
        (r"\\nas\share\a.blend", r"\\nas\share\a.blend", "/nas/share/a.blend"),
        (r"\\nas\share/b/../a.blend", r"\\nas\share\a.blend", "/nas/share/a.blend"),
        ("//a.blend", r"D:\show\set\a.blend", "/show/set/a.blend"),
        ("///a.blend", r"D:\show\set\a.blend", "/show/set/a.blend"),
        (r"//..\props\a.blend", r"D:\show\props\a.blend", "/show/props/a.blend"),
        ("//../../../a.blend", r"D:\a.blend", "/a.blend"),
        (r"E:\props\a.blend", r"E:\props\a.blend", "/e/props/a.blend"),
        ("/mnt/a.blend", r"C:\mnt\a.blend", "/mnt/a.blend"),
    ],
)
def test_stored_paths(stored, on_windows, on_posix, monkeypatch):
    monkeypatch.setenv("SYSTEMDRIVE", "C:")
    assert absolute_name(stored, r"D:\show\set\shot.blend", windows=True) == on_windows
    assert absolute_name(stored, "/show/set/shot.blend", windows=False) == on_posix


@given(st.lists(st.sampled_from(["..", ".", "", "a", "ü b"])), st.sampled_from("/\\"))
def test_a_relative_path_stays_on_its_files_share(parts, slash):
    name = absolute_name("//" + slash.join(parts), r"\\nas\share\set\shot.blend", windows=True)
    assert ntpath.splitdrive(name)[0] == r"\\nas\share"
    assert ".." not in name


def test_linked_data_is_found_from_its_own_library(scene, tmp_path):
    image = scene.data.images.new("wood", 1, 1)
    image.source, image.filepath = "FILE", r"//maps\wood.png"
    sign = scene.data.objects.new("sign", None)
    sign.empty_display_type, sign.data = "IMAGE", image
    scene.context.scene.collection.objects.link(sign)
    source = save(tmp_path / "props" / "source.blend", relative_remap=False)
    scene.ops.wm.read_homefile(use_empty=True)
    with scene.data.libraries.load(str(source), link=True) as (_, linked):
        linked.objects = ["sign"]
    scene.context.scene.collection.objects.link(linked.objects[0])
    scene.data.libraries[0].filepath = r"//..\props\source.blend"
    shot = save(tmp_path / "set" / "shot.blend", relative_remap=False)
    scene.ops.wm.open_mainfile(filepath=str(shot))
    assert location(scene.data.libraries[0]) == source
    assert location(scene.data.images["wood"]) == tmp_path / "props" / "maps" / "wood.png"


@pytest.mark.skipif(os.name == "nt", reason="Windows has its own change time")
def test_a_stamp_is_size_then_modification_time_then_change_time(tmp_path):
    path = tmp_path / "a"
    assert stamp_of(path) == stamp_of("a\0") == ""
    path.write_text("abc")
    os.utime(path, ns=(0, 5_000_000_000))
    assert stamp_of(path) == f"3:5000000000:{path.stat().st_ctime_ns}"


@pytest.mark.skipif(os.name == "nt", reason="Windows has priority classes")
def test_priority_is_lowered_once_and_inherited():
    code = (
        "import os, sys; from lookalike.headless.process.priority import lower_priority as lower;"
        "lower(); lower(); os.system('nice')"
    )
    assert int(python(code)) == min(os.nice(0) + 10, 19)


@pytest.mark.parametrize(
    ("version", "cpp_runtime", "message"),
    [
        ("1.100.0", (14, 29), "needs 1.20.1. If another extension brought 1.100.0, disable"),
        ("1.100.0", (14, 44), "import was tried"),
        ("1.20.1", (14, 29), "import was tried"),
    ],
)
def test_a_runtime_that_would_crash_is_not_imported(
    version, cpp_runtime, message, tmp_path, monkeypatch
):
    (tmp_path / "onnxruntime.py").write_text("raise ImportError('import was tried')")
    (tmp_path / f"onnxruntime-{version}.dist-info").mkdir()
    (tmp_path / f"onnxruntime-{version}.dist-info" / "METADATA").write_text(f"Version: {version}")
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.delitem(sys.modules, "onnxruntime", raising=False)
    windows = SimpleNamespace(cpp_runtime_version=lambda: cpp_runtime)
    monkeypatch.setitem(sys.modules, "lookalike.core.windows", windows)
    monkeypatch.setattr(sys, "platform", "win32")
    with pytest.raises(ModelError, match=message):
        open_network(default_model("pose"))


def test_nor_is_a_sentencepiece_that_would_crash(tmp_path, monkeypatch):
    monkeypatch.delitem(sys.modules, "sentencepiece", raising=False)
    monkeypatch.setattr("importlib.metadata.version", lambda package: "0.2.1")
    windows = SimpleNamespace(cpp_runtime_version=lambda: (14, 29))
    monkeypatch.setitem(sys.modules, "lookalike.core.windows", windows)
    monkeypatch.setattr(sys, "platform", "win32")
    with pytest.raises(ModelError, match=r"sentencepiece==0\.2\.0"):
        Tokenizer(tmp_path / "tokenizer.model")


@pytest.mark.skipif(sys.platform != "linux", reason="only there can a name be any bytes")
def test_a_model_opens_from_a_folder_whose_name_is_not_utf8(tmp_path):
    folder = shutil.copytree(default_model("pose"), tmp_path / os.fsdecode(b"Zo\xeb"))
    inputs = [open_network(one).get_inputs()[0].shape for one in (folder, default_model("pose"))]
    assert inputs[0] == inputs[1]


@pytest.fixture
def cached(tmp_path, monkeypatch):
    """A copy of the built default model in a cache of its own, and a list of later builds."""
    built = default_model("shape")
    monkeypatch.setenv("LOOKALIKE_HOME", str(tmp_path / "Zoë"))
    folder = shutil.copytree(built, tmp_path / "Zoë" / "cache" / "models" / built.name)
    # On Windows, this function of ONNX's cannot read a path with such a name in it.
    monkeypatch.setattr(onnx.shape_inference, "infer_shapes_path", lambda *_: pytest.fail())
    builds, compact = [], default_models.compact
    monkeypatch.setattr(default_models, "compact", lambda *paths: builds.append(compact(*paths)))
    return folder, builds


@pytest.mark.parametrize(
    ("damage", "has_identity"), [("flipped", True), ("cut", False), ("zeroed", False)]
)
def test_a_damaged_default_model_is_rebuilt_once_and_alike(cached, damage, has_identity):
    folder, builds = cached
    identity, data = model_identity(folder), bytearray((folder / "trunk.onnx").read_bytes())
    # The longest run of weights, so that the file still loads unless it is cut.
    weights = max(
        (t.raw_data for t in onnx.load_from_string(bytes(data)).graph.initializer), key=len
    )
    start = data.index(weights)
    if damage == "flipped":
        data[start] ^= 1
    elif damage == "zeroed":
        data[start : start + 4096] = bytes(4096)
    else:
        del data[start:]
    (folder / "trunk.onnx").write_bytes(data)
    if not has_identity:
        (folder / "identity.txt").unlink()
    with ThreadPoolExecutor() as pool:
        assert list(pool.map(default_model, ["shape"] * 2)) == [folder] * 2
    assert (model_identity(folder), len(builds)) == (identity, 1)


def test_a_sound_default_model_from_the_first_release_is_kept(cached):
    folder, builds = cached
    (folder / "identity.txt").unlink()
    assert (default_model("shape"), builds) == (folder, [])
    assert (folder / "identity.txt").read_text() == model_identity(folder)


AS_IF_ON_METAL = """
import os, sys
from pathlib import Path
import bpy, gpu, numpy as np
from lookalike.bpy_render.reading import find_assets
from lookalike.core.assets import Needs
from lookalike.bpy_render.studio import Studio
from lookalike.core.limits import Limits
from lookalike.core.pictures.loops import ViewSettings
from lookalike.core.geometry.mesh import normalise

studio, renders = Studio("offscreen"), []
bpy.app.handlers.render_post.append(bpy.app.handlers.persistent(lambda *_: renders.append(1)))

def views():
    assets = [one.read() for one in find_assets(Path(sys.argv[1]), Needs(), False, Limits(), False)]
    settings = ViewSettings(3, 4, 32)
    return [studio.views(normalise(one.mesh)[0], settings, np.eye(3)) for one in assets]

before, counts = views(), [len(renders)]
gpu.platform.backend_type_get = lambda: "METAL"
np.savez(sys.argv[2], before=before, after=views(), renders=[*counts, len(renders)])
print("done", flush=True)
os._exit(0)
"""


@pytest.mark.skipif(sys.platform == "darwin", reason="it compares Metal's way with the other")
def test_metal_gets_a_render_now_and_then_which_changes_no_view(scene, tmp_path):
    for number in range(24):
        add_object(f"{number}", (chair, lamp)[number % 2](number % 3)).asset_mark()
    python(AS_IF_ON_METAL, save(tmp_path / "many.blend"), tmp_path / "drawn.npz")
    drawn = np.load(tmp_path / "drawn.npz")
    assert drawn["renders"].tolist() == [0, 2]
    assert drawn["before"].min() < 200
    np.testing.assert_array_equal(drawn["after"], drawn["before"])
