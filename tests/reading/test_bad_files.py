import struct

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from model_files import dae, dae_geometry, model_3mf, object_3mf, ply, write_3mf
from shapes import add_object, box, chair, obj_text, off_text, read, save

from lookalike.core.errors import LookalikeError
from lookalike.core.formats.catalogs import read_catalogs
from lookalike.core.formats.collada import Collada
from lookalike.core.formats.collada_meshes import ColladaMeshes
from lookalike.core.formats.formats import FORMATS
from lookalike.core.formats.gltf import Gltf
from lookalike.core.formats.off import read_off
from lookalike.core.formats.soundness import check_file
from lookalike.core.formats.three_mf import read_3mf
from lookalike.core.learning.datasets import read_classification
from lookalike.core.limits import Limits

LEFT_OUT = {".off", ".dae", ".usd", ".3mf", ".vrm"}
KINDS = [(suffix[1:], {}) for suffix in FORMATS if suffix not in LEFT_OUT]
KINDS += [("stl", {"ascii_format": True}), ("ply", {"ascii_format": True})]


@pytest.mark.parametrize(("suffix", "options"), KINDS)
def test_a_cut_off_file_is_refused_or_whole(scene, worker, tmp_path, suffix, options):
    scene.ops.mesh.primitive_monkey_add()
    path = save(tmp_path / f"a.{suffix}", **options)
    whole = path.read_bytes()
    for share in (0.3, 0.85, 0.97):
        cut = whole[: int(share * len(whole))]
        path.write_bytes(cut + b"f 1" if suffix == "obj" and cut.endswith(b"\n") else cut)
        outcome = read(worker, path)
        assert outcome.failure or outcome.assets[0][0].triangles == 968, share
        assert "failed with" not in outcome.failure


@pytest.mark.parametrize("suffix", FORMATS)
def test_empty_files_pointers_and_noise_are_named(worker, tmp_path, suffix):
    path = tmp_path / f"a{suffix}"
    path.write_bytes(b"")
    assert read(worker, path).failure == "the file is empty"
    path.write_bytes(b"version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 1\n")
    assert "git lfs pull" in read(worker, path).failure
    path.write_bytes(b"\x89PNG\r\n" + bytes(200))
    assert "PNG data" in read(worker, path).failure
    path.write_bytes(np.random.default_rng(0).bytes(999))
    assert read(worker, path).failure


@pytest.mark.parametrize(("suffix", "options"), KINDS)
def test_nan_coordinates_are_named(scene, worker, tmp_path, suffix, options):
    vertices = add_object("box", box()).data.vertices
    vertices[0].co = (
        float("nan") if suffix in {"blend", "usda", "usdc", "usdz", "abc"} else 7.25,
        0,
        0,
    )
    path = save(tmp_path / f"a.{suffix}", **options)
    if suffix in {"glb", "gltf", "stl", "ply", "obj", "fbx"}:
        target, form = (
            path.with_suffix(".bin") if suffix == "gltf" else path,
            "<d" if suffix == "fbx" else "<f",
        )
        is_text = options or suffix == "obj"
        old, new = (
            (b"7.25", b"nan ") if is_text else (struct.pack(form, 7.25), struct.pack(form, np.nan))
        )
        if suffix == "fbx":
            vertices[0].co.x = float("nan")
            save(path)
        else:
            target.write_bytes(target.read_bytes().replace(old + b"0000" * (suffix == "obj"), new))
    assert "not finite" in read(worker, path).failure


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.off", b"OFF\n3 4000000000 0\n0 0 0\n"),
        ("a.stl", bytes(80) + struct.pack("<I", 4_000_000_000) + bytes(50)),
        (
            "a.ply",
            b"ply\nformat ascii 1.0\nelement vertex 4000000000\nproperty float x\nend_header\n",
        ),
    ],
)
def test_headers_that_claim_billions(worker, tmp_path, name, content):
    (tmp_path / name).write_bytes(content)
    assert "header promises" in read(worker, tmp_path / name).failure


def test_an_obj_face_with_a_missing_vertex(worker, tmp_path):
    (tmp_path / "a.obj").write_text(obj_text(chair()) + "f 1 2 999\n")
    assert "damaged or cut off" in read(worker, tmp_path / "a.obj").failure


def test_missing_and_short_buffers(scene, worker, tmp_path):
    add_object("chair", chair())
    path, buffer = save(tmp_path / "a.gltf"), tmp_path / "a.bin"
    buffer.write_bytes(buffer.read_bytes()[:100])
    assert "a.bin is cut off" in read(worker, path).failure
    buffer.unlink()
    assert "a.bin, which is missing" in read(worker, path).failure


@pytest.mark.parametrize("header", [b"BLENDER-v999", b"BLENDER21-09v0999"])
def test_a_blend_from_a_newer_blender(scene, worker, tmp_path, header):
    add_object("chair", chair())
    path = save(tmp_path / "a.blend", compress=False)
    path.write_bytes(header + bytes(200))
    assert "newer Blender" in read(worker, path).failure


def test_no_surface(worker, tmp_path):
    (tmp_path / "a.stl").write_text("solid a\nendsolid a\n")
    assert read(worker, tmp_path / "a.stl").failure == "no surface: it holds no faces"
    (tmp_path / "points.obj").write_text("v 0 0 0\nv 1 1 1\n")
    assert read(worker, tmp_path / "points.obj").failure == "no surface: it holds no faces"


def test_limits_count_instances(scene, worker, tmp_path):
    shared = add_object("first", box()).data
    for number in range(9):
        scene.context.scene.collection.objects.link(scene.data.objects.new(str(number), shared))
    path = save(tmp_path / "a.blend")
    assert read(worker, path, limits=Limits(triangles=120)).assets
    assert "120 triangles is over" in read(worker, path, limits=Limits(triangles=119)).failure
    assert (
        "over the limit of 1e-06 GB"
        in read(worker, path, limits=Limits(file_gigabytes=1e-6)).failure
    )


@pytest.fixture(scope="module")
def scratch(tmp_path_factory):
    return tmp_path_factory.mktemp("fuzz")


@given(
    keyword=st.sampled_from(["OFF\n", "OFF", "COFF\n", "off\n", "# made by hand\n\nOFF\n", ""]),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]),
    newline=st.sampled_from(["\n", "\r\n", "\r"]),
    space=st.sampled_from([" ", "\t", "   "]),
    tail=st.sampled_from(["", " ", " 255 0 0", " # é", "\n"]),
)
def test_off_dialects_read_alike(scratch, keyword, encoding, newline, space, tail):
    body = off_text(chair()).removeprefix("OFF\n").replace("\n", tail + "\n").replace(" ", space)
    (scratch / "a.off").write_text(keyword + body, encoding, newline=newline)
    mesh = read_off(scratch / "a.off")
    assert (mesh.vertices == chair().vertices).all()
    assert (mesh.triangles == chair().triangles).all()


GLTF = (
    '{"buffers":[{"uri":"data:,AAAAAAAAAAAAAAAA","byteLength":12}],"nodes":[{"children":[1]},{}],'
    '"bufferViews":[{"buffer":0}],"accessors":[{"componentType":5126,"bufferView":0,"count":1}],'
    '"meshes":[{"primitives":[{"attributes":{"POSITION":0}}]}]}'
)


def read_collada(path):
    file = Collada(path)
    return file.nodes(ColladaMeshes(file, lambda rings: []).read, Limits())


def check(path):
    check_file(path, Limits())


PARSERS = {
    "a.dae": (dae(dae_geometry("g", box())), read_collada),
    "a.model": (
        model_3mf(object_3mf(1, box())),
        lambda path: read_3mf(write_3mf(path.with_suffix(".3mf"), path.read_bytes()), Limits()),
    ),
    "text.ply": (ply(box().vertices, box().triangles, "ascii").decode(), check),
    "binary.ply": (ply(np.zeros((4, 3)), [[0, 1, 2], [0, 1, 2, 3]]).decode(), check),
    "a.off": (off_text(box()), read_off),
    "a.gltf": (GLTF, lambda path: Gltf(path).check(Limits())),
    "a.obj": (obj_text(box())[:-1], check),
    "a.stl": (
        "solid a\nfacet\nvertex 0 0 0\nendfacet\nendsolid",
        check,
    ),
    "a.ply": (
        "ply\nformat binary_big_endian 1.0\nelement face 1\n"
        "property list uchar int vertex_index\nend_header\n",
        check,
    ),
    "a.cla": ("PSB 1\n2 3\nchair 0 2\n1\n2\nlamp 0 1\n3\n", read_classification),
    "a.txt": ("VERSION 1\n" + "a" * 36 + ":Props/Chairs:x\n", lambda path: read_catalogs([path])),
}
JUNK = st.sampled_from(
    [b"-1", b"9" * 30, b"\n", b"nan", b"null", b"[]", b"1e99", b"-3", b""]
) | st.binary(max_size=3)


@pytest.mark.parametrize("name", PARSERS)
@settings(max_examples=300)
@given(edits=st.lists(st.tuples(st.floats(0, 1), st.integers(0, 3), JUNK), max_size=3))
def test_parsers_answer_damage_with_a_clear_error(scratch, name, edits):
    sample, parse = PARSERS[name]
    data = bytearray(sample.encode())
    for place, length, junk in edits:
        start = int(place * len(data))
        data[start : start + length] = junk
    (scratch / name).write_bytes(data)
    try:
        parsed = parse(scratch / name)
    except LookalikeError as error:
        assert str(error)
    except OSError:
        assert name == "a.gltf"  # The edit made the buffer a file, which reading checks first.
    else:
        if name == "a.off":
            assert ((parsed.triangles >= 0) & (parsed.triangles < len(parsed.vertices))).all()


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.obj", obj_text(chair()).replace(".", ","), "decimal commas"),
        ("a.obj", obj_text(chair()).replace("v 0.2", "v x0.2", 1), "a coordinate holds"),
        ("a.obj", obj_text(chair())[:-200] + "\0" * 2000, "zero bytes"),
        ("a.off", off_text(chair()).replace("48 72", "48 36"), "more than the 36 faces"),
        ("a.fbx", '; FBX 7.3.0\nObjects:  {\n}\nConnections:  {\nC: "OO",2,0\n', "cut off"),
    ],
    ids=range(5),
)
def test_damage_that_importers_would_let_pass(worker, tmp_path, name, content, cause):
    (tmp_path / name).write_text(content)
    assert cause in read(worker, tmp_path / name).failure


def test_meshes_that_would_not_render_are_named_as_the_cause(worker, scene, tmp_path):
    add_object("hidden", chair()).hide_render = True
    assert "disabled in renders" in read(worker, save(tmp_path / "a.blend")).failure
