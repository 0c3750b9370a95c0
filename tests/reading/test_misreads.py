"""Sound files that Blender alone would refuse or distort, and damage that it would let pass."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from model_files import (
    SURVEY,
    added,
    dae,
    dae_geometry,
    edit_glb,
    is_shape,
    ply,
    size_of,
    stl_text,
    words,
)
from PIL import Image
from shapes import add_object, box, chair, obj_text, read, save

from lookalike.core.errors import UnusableFileError
from lookalike.core.formats.soundness import check_file
from lookalike.core.geometry.mesh import Mesh
from lookalike.core.limits import Limits

CHAIR = chair()
FAR = Mesh(CHAIR.vertices + SURVEY, CHAIR.triangles)
PLY_FORMS = ["ascii", "binary_little_endian", "binary_big_endian"]


def lines(start, rows):
    return "".join(f"{start}{words(row)}\n" for row in rows)


FAR_OBJ = lines("v ", FAR.vertices) + lines("f ", FAR.triangles + 1)
FAR_OFF = f"OFF\n48 73 0\n{lines('', FAR.vertices)}{lines('3 ', FAR.triangles)}4 0 0 0 0"
FAR_FILES = {
    "a.obj": FAR_OBJ.encode(),
    "stray.obj": (FAR_OBJ + "v 0 0 0\n").encode("utf-16"),
    "a.stl": stl_text(FAR).encode(),
    "a.off": FAR_OFF.encode(),
    "a.dae": dae(dae_geometry("g", FAR)).encode(),
    **{f"{form}.ply": ply(FAR.vertices, FAR.triangles, form) for form in PLY_FORMS},
}


@pytest.mark.parametrize("name", FAR_FILES)
def test_survey_coordinates_keep_their_shape(scene, worker, tmp_path, name):
    (path := tmp_path / name).write_bytes(FAR_FILES[name])
    assert is_shape(read(worker, path), CHAIR)
    mesh = added(scene, path)
    points = mesh.vertices[mesh.triangles.ravel()]
    assert np.ptp(points, axis=0) == pytest.approx(np.ptp(CHAIR.vertices, axis=0), abs=1e-5)
    assert np.abs(points).max() < 5
    assert path.read_bytes() == FAR_FILES[name]


def test_a_moved_obj_keeps_its_texture(scene, tmp_path):
    (tmp_path / "looks").mkdir()
    Image.new("RGB", (4, 2)).save(tmp_path / "looks" / "a.png")
    (tmp_path / "looks" / "a.mtl").write_text("newmtl wood\nmap_Kd a.png\n")
    (tmp_path / "a.obj").write_text(f"mtllib looks/a.mtl\nusemtl wood\n{FAR_OBJ}")
    added(scene, tmp_path / "a.obj")
    assert [image.size[:] for image in scene.data.images] == [(4, 2)]


@given(
    sizes=st.lists(st.integers(3, 6), min_size=2, max_size=9) | st.just([4] * 30),
    form=st.sampled_from(PLY_FORMS),
    padding=st.sampled_from([b"", b"\n" * 50, bytes(50)]),
)
def test_ply_faces_are_counted_and_checked(tmp_path_factory, sizes, form, padding):
    path = tmp_path_factory.mktemp("ply") / "a.ply"
    faces = [list(range(size)) for size in sizes]

    def check(content):
        path.write_bytes(content)
        check_file(path, Limits())

    whole = ply(box().vertices, faces, form)
    check(whole + padding)
    for content, cause in [
        (whole[:-3], "cut off"),
        (ply(box().vertices, faces, form, len(faces) - 1) + padding, "more than the"),
        (ply(box().vertices, [*faces, [0, 1, 8]], form), "does not exist"),
        (ply(box().vertices * [1, np.nan, 1], faces, form), "not finite"),
    ]:
        with pytest.raises(UnusableFileError, match=cause):
            check(content)


@pytest.mark.parametrize("form", PLY_FORMS)
def test_nan_in_a_plys_normals_is_harmless(worker, tmp_path, form):
    rows, names = np.hstack([CHAIR.vertices, CHAIR.vertices * np.nan]), [*"xyz", "nx", "ny", "nz"]
    (tmp_path / "a.ply").write_bytes(ply(rows, CHAIR.triangles, form, names=names))
    assert is_shape(read(worker, tmp_path / "a.ply"), CHAIR)


@pytest.mark.parametrize("tail", [" #inner", "#quad", " # nan, 1", " nan nan nan"])
def test_what_follows_a_vertex_is_harmless(worker, tmp_path, tail):
    text = lines("v ", CHAIR.vertices).replace("\n", f"{tail}\n")
    text += lines("f ", CHAIR.triangles + 1).replace("\n", " #inner\n")
    (tmp_path / "a.obj").write_text(text)
    assert is_shape(read(worker, tmp_path / "a.obj"), CHAIR)


@given(
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "utf-32"]),
    newline=st.sampled_from(["\n", "\r\n", "\r"]),
    indent=st.sampled_from(["", "  ", "\t"]),
    word=st.sampled_from(["nan", "-Inf", "-1.#IND00", "1e99", "7,25"]),
)
@pytest.mark.parametrize("suffix", ["obj", "stl", "ply"])
def test_bad_numbers_are_found_in_any_text(
    tmp_path_factory, suffix, encoding, newline, indent, word
):
    mesh = Mesh(np.vstack([[1, 2, 7.25], CHAIR.vertices[1:]]), CHAIR.triangles)
    text = {
        "obj": obj_text(mesh),
        "stl": stl_text(mesh),
        "ply": ply(mesh.vertices, mesh.triangles, "ascii").decode(),
    }[suffix].replace("\n", f"\n{indent}")
    path = tmp_path_factory.mktemp("text") / f"a.{suffix}"
    path.write_text(text, encoding, newline=newline)
    check_file(path, Limits())
    path.write_text(text.replace("7.25", word), encoding, newline=newline)
    with pytest.raises(UnusableFileError, match="commas" if "," in word else "not finite"):
        check_file(path, Limits())


def test_spaces_at_the_ends_of_a_plys_lines(worker, tmp_path):
    content = ply(CHAIR.vertices, CHAIR.triangles, "ascii").replace(b"\n", b" \n")
    (tmp_path / "a.ply").write_bytes(content)
    assert is_shape(read(worker, tmp_path / "a.ply"), CHAIR)


def test_zeros_after_an_stl_are_padding_and_zeros_in_it_are_damage(scene, worker, tmp_path):
    add_object("chair", CHAIR)
    whole = (path := save(tmp_path / "a.stl")).read_bytes()
    for content in (whole + bytes(5000), stl_text(CHAIR).encode() + bytes(5000)):
        path.write_bytes(content)
        assert is_shape(read(worker, path), CHAIR)
    path.write_bytes(whole[:-1500] + bytes(1500))
    assert "zero bytes" in read(worker, path).failure
    path.write_bytes(whole[:80] + (36).to_bytes(4, "little") + whole[84:])
    assert "more than the 36 faces" in read(worker, path).failure


def test_backslashes_in_a_gltf_uri(scene, worker, tmp_path):
    add_object("chair", CHAIR)
    text = save(tmp_path / "data" / "a.gltf").read_text()
    (tmp_path / "a.gltf").write_text(text.replace("a.bin", r"data\\a.bin"))
    assert is_shape(read(worker, tmp_path / "a.gltf"), CHAIR)


@pytest.mark.parametrize(
    ("suffix", "extension", "side"),
    [("glb", "KHR_texture_basisu", 1), ("vrm", "VRMC_vrm", 1), ("vrm", "VRM", -1)],
)
def test_required_extensions_that_leave_the_shape_alone(
    scene, worker, tmp_path, suffix, extension, side
):
    add_object("box", box((2, 3, 4)))
    path = save(tmp_path / "a.glb").rename(tmp_path / f"a.{suffix}")
    declared = {"extensionsUsed": [extension], "extensionsRequired": [extension]}
    edit_glb(path, lambda document: document.update(declared, extensions={extension: {}}))
    assert size_of(worker, path) == [1, 1, 1]
    assert added(scene, path).vertices.mean(axis=0) == pytest.approx([2 * side, 3 * side, 4])
    edit_glb(path, lambda document: document.update(dict.fromkeys(declared, ("ACME_geometry",))))
    assert "ACME_geometry" in read(worker, path).failure


def animate(member, *scales):
    for step, scale in enumerate(scales):
        member.scale = [scale] * 3
        member.keyframe_insert("scale", frame=1 + 10 * step)


@pytest.mark.parametrize("scales", [(0, 1.3, 1), (0.001, 1), (0, 1, 1, 0)])
@pytest.mark.parametrize("suffix", ["glb", "fbx", "blend"])
def test_an_animation_that_starts_at_scale_0(scene, worker, tmp_path, suffix, scales):
    animate(add_object("box", box(size=(1, 2, 3))), *scales)
    scene.context.scene.frame_end = 40
    scene.context.scene.frame_set(1)
    path = save(tmp_path / f"a.{suffix}")
    assert size_of(worker, path) == pytest.approx([1, 2, 3], abs=0.01)
    if suffix != "blend":
        assert np.ptp(added(scene, path).vertices, axis=0) == pytest.approx([1, 2, 3], abs=0.01)
        assert scene.context.scene.frame_current == 1
        assert scene.data.objects["box"].animation_data.nla_tracks[0].strips


@pytest.mark.parametrize(("scales", "width"), [((0, 1), 3), ((0, 1, 0), 1)])
def test_a_part_that_grows_counts_and_a_flash_does_not(scene, worker, tmp_path, scales, width):
    add_object("body", box())
    animate(add_object("part", box((2, 0, 0))), *scales)
    scene.context.scene.frame_set(11)
    path = save(tmp_path / "a.glb", export_current_frame=True)
    assert size_of(worker, path)[0] == width


@pytest.mark.parametrize("suffix", ["glb", "fbx"])
def test_a_rig_whose_root_starts_at_scale_0(scene, worker, tmp_path, suffix):
    scene.ops.object.armature_add()
    skin = add_object("box", box(size=(1, 2, 3)))
    skin.parent = scene.context.object
    skin.vertex_groups.new(name="Bone").add(range(8), 1, "REPLACE")
    skin.modifiers.new("rig", "ARMATURE").object = skin.parent
    animate(skin.parent.pose.bones[0], 0, 1)
    scene.context.scene.frame_set(11)
    path = save(tmp_path / f"a.{suffix}")
    assert size_of(worker, path) == [1, 2, 3]
    assert np.ptp(added(scene, path).vertices, axis=0) == pytest.approx([1, 2, 3], abs=0.01)
