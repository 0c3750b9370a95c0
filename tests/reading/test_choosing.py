"""The model alone is described, and no real part of it is ever lost."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from shapes import (
    add_object,
    box,
    chair,
    drum,
    lamp,
    obj_text,
    other_model,
    read,
    run,
    save,
    subdivided,
    table,
)

from lookalike.core.choosing.model import choose_parts, model_of
from lookalike.core.choosing.parts import Part
from lookalike.core.choosing.rules import Rules
from lookalike.core.formats.off import write_off
from lookalike.core.geometry.mesh import Y_TO_Z, Mesh, join
from lookalike.headless import api


def shifted(mesh, *by):
    return replace(mesh, vertices=mesh.vertices + by)


def sheet(width, height=0.0):
    corners = np.array([[-1, -1, 0], [1, -1, 0], [1, 1, 0], [-1, 1, 0]]) * width / 2
    return shifted(Mesh(corners, np.array([[0, 1, 2], [0, 2, 3]], np.int32)), 0, 0, height)


def inside_out(mesh):
    return replace(mesh, triangles=mesh.triangles[:, ::-1])


def cyclorama():
    turn = np.linspace(0, np.pi / 2, 6)
    profile = [(-4, 0), *zip(2 + np.sin(turn), 1 - np.cos(turn), strict=True), (3, 5)]
    points = np.array([(x, y, z) for y, z in profile for x in (-4, 4)], float)
    starts = 2 * np.arange(len(profile) - 1)[:, None]
    return Mesh(points, np.vstack([starts + np.array(face) for face in ([0, 1, 3], [0, 3, 2])]))


def ball(radius):
    points = subdivided(subdivided(box()))
    return replace(
        points, vertices=points.vertices * radius / np.linalg.norm(points.vertices, axis=1)[:, None]
    )


FINE, HULL = subdivided(chair()), box((0, 0, 0.485), (0.46, 0.48, 0.98))


def left_out(others, rules=None):
    rules, named = rules or Rules(), {"Chair": FINE} | others
    parts = [Part(name.split("<"), mesh).wanted_by(rules) for name, mesh in named.items()]
    return {part.title for part in choose_parts(parts, rules, [2])}


@pytest.mark.parametrize(
    "others",
    [
        {"UCX_Chair_00": HULL, "ubx_Chair.001": box()},
        {"Chair-convcolonly": HULL},
        {"ChairCollider": HULL},
        {"Cube<Collision": HULL},
        {"Chair_col": HULL},
        {"Chair_LOD1": shifted(chair(), 2, 0, 0), "Chair_LOD2": shifted(HULL, 4, 0, 0)},
        {"FarCard_lod3": HULL},
        {"Chair_low": chair()},
        {"Plane": sheet(3)},
        {"Cube": box((0, 0, -0.05), (10, 10, 0.1))},
        {"Cube": box((0, 0, -0.5), (20, 20, 1))},
        {"Plane": sheet(20, 0.5)},
        {"Plane": sheet(10), "Softbox": shifted(sheet(1.5), 3, 0, 2)},
        {"Chair_phys": box((0, 0, 0.25), (0.5, 0.5, 0.5))},
        {"Box001<COL": HULL},
        {"CHAIRLOD1": shifted(chair(), 2, 0, 0), "Chair_LOD_C": HULL},
        {"Plane": cyclorama()},
        {"Plane": join([sheet(3), inside_out(sheet(3))])},
        {"Sphere": ball(20)},
        {"Cube": inside_out(box(size=(9, 9, 9))), "Plane": sheet(8)},
        {"Plane": sheet(8), "Plane.001": shifted(sheet(8).turned(Y_TO_Z), 0, 3, 4)},
    ],
    ids=lambda others: " ".join(others),
)
def test_what_is_not_the_model_is_left_out(others):
    assert left_out(others) == {name.split("<")[0] for name in others}


@pytest.mark.parametrize(
    "others",
    [
        {"Plane": sheet(2)},
        {"Rug": sheet(4)},
        {"Cube": box((0, 0, -0.15), (5, 5, 0.3))},
        {"Slab": box((0, 0, -0.04), (4, 4, 0.08))},
        {"Wall": shifted(sheet(4).turned(Y_TO_Z), 0, 0.2, 1)},
        {"Plane": sheet(4, 0.97)},
        {"Sphere": shifted(ball(20), 0, 0, -20)},
        {"Sphere": shifted(ball(20), 12, 12, -11)},
        {"SM_Env_Rock": box(size=(4, 4, 4))},
        {"Desk": box((0, 0, -0.1), (18, 9, 0.2))},
        {"SM_Floor_4x4": sheet(12)},
        {"Object_4<Rug": sheet(3)},
        {"Ground": box((0, 0, -0.04), (4, 4, 0.08))},
        {"Earth": ball(20)},
        {"Hull": HULL},
        {"Anti_Collision_Light": box(), "Hadron_Collider_Ring": box(), "Lid<No_Collision": box()},
        {"Stool_LOD1": shifted(chair(), 1, 0, 0)},
        {"Crate": box(size=(5, 5, 5))},
        {"Table": replace(table(), vertices=table().vertices * 6)},
        {"Col_01": drum(1, 0.1, 0.1)},
        {"Chair-col": HULL},
        {"Lamp_LOD2": shifted(replace(lamp(), vertices=lamp().vertices / 2), 1, 0, 0)},
        {"Shelf_high": box((0, 0, 2)), "Shelf_low": box((0, 0, -1))},
        {"Melody1": box(), "Explode2": box((2, 0, 0))},
    ],
    ids=lambda others: " ".join(others),
)
def test_real_parts_stay(others):
    assert left_out(others) == set()


def test_levels_under_parents_and_the_librarys_own_names():
    levels = {
        "Seat<LOD0<Car": FINE,
        "Body<LOD1<Car": chair(),
        "b<Car_LODGroup": HULL,
        "a<Car_LODGroup": chair(),
    }
    assert left_out(levels) == {"Body", "b"}
    others = {"UCX_part": HULL, "Locator.001": box()}
    assert left_out(others, Rules(leave_out=["locator"], keep=["ucx_*"])) == {"Locator.001"}
    assert left_out({"Part": HULL}, Rules(leave_out=["*"])) == set()


def model(mesh):
    return model_of([Part([""], mesh)], {}, [2, 1], may_be_print=True)


@pytest.mark.parametrize("turn", [np.eye(3), Y_TO_Z.T])
def test_ground_and_specks_in_the_models_own_mesh(turn):
    for extra in (sheet(5), shifted(sheet(0.002), 40, 0, 0)):
        found = model(join([chair(), extra]).turned(turn))
        assert (len(found.mesh.triangles), len(found.left_out)) == (72, 1)
    near = model(join([chair(), sheet(1.5), shifted(sheet(0.002), 0, 0, 1.1)]).turned(turn))
    assert (near.left_out, len(near.single.triangles)) == ([], 74)


@given(seed=st.integers(0, 10**6), count=st.integers(2, 7), is_in_pieces=st.booleans())
def test_separate_copies_are_found_however_they_are_laid_out(seed, count, is_in_pieces):
    random = np.random.default_rng(seed)
    shape = join([chair(), box((0, 0, 1.1), (0.1,) * 3)]) if is_in_pieces else chair()
    copies = []
    for place in random.permutation(9)[:count]:
        cos, sin = np.cos(angle := random.uniform(0, 7)), np.sin(angle)
        turned = shape.turned(np.array([[cos, sin, 0], [-sin, cos, 0], [0, 0, 1]]))
        copies.append(shifted(turned, place % 3, place // 3, 0))
    found = model(join(copies))
    assert (len(found.single.triangles), found.left_out) == (len(shape.triangles), [])


def test_a_close_row_at_an_angle_and_a_row_on_a_sheet():
    row = join([shifted(chair(), 0.6 * x, 0, 0) for x in range(4)])
    slanting = row.turned(np.array([[1, 1, 0], [-1, 1, 0], [0, 0, 2**0.5]]) / 2**0.5)
    for mesh in (slanting, join([row, sheet(4.2)])):
        assert len(model(mesh).single.triangles) == 72


def test_copies_that_touch_and_unlike_things_are_one_model():
    pickets = [box((x, 0, 0), (1, 0.2, 5)) for x in range(5)]
    assert model(join(pickets)).single is None
    assert model(join([chair(), shifted(chair(1), 1, 0, 0)])).single is None


def test_a_print_is_also_found_without_its_supports():
    posts = [box((x / 10, 0.2, 0.15 + x / 50), (0.02, 0.02, 0.3 + x / 25)) for x in range(-3, 4)]
    found = model(join([shifted(chair(), 0, 0, 0.2), box((0, 0, -0.01), (1, 1, 0.02)), *posts]))
    assert (len(found.mesh.triangles), len(found.single.triangles)) == (168, 72)


def material(scene, made, change):
    own = scene.data.materials.new("paint")
    own.use_nodes = True
    change(own.node_tree, own.node_tree.nodes["Principled BSDF"])
    made.data.materials.append(own)


def as_volume(tree, shader):
    tree.nodes.remove(shader)
    fog = tree.nodes.new("ShaderNodeVolumeScatter")
    tree.links.new(fog.outputs[0], tree.nodes["Material Output"].inputs["Volume"])


def as_light(tree, shader):
    glow = tree.nodes.new("ShaderNodeEmission")
    tree.links.new(glow.outputs[0], tree.nodes["Material Output"].inputs["Surface"])


def as_clear(tree, shader):
    shader.inputs["Alpha"].default_value = 0


def test_what_blender_does_not_show_is_left_out_with_its_reason(scene, worker, tmp_path):
    add_object("seat", chair())
    extras = {name: add_object(name, box((3, 0, 0))) for name in "abcdefg"}
    extras["a"].is_shadow_catcher = True
    extras["b"].visible_camera = False
    add_object("knob", box((0, 0, 0.7), (0.1,) * 3)).modifiers.new(
        "cut", "BOOLEAN"
    ).object = extras["c"]
    extras["c"].display_type = "WIRE"
    extras["d"].hide_set(True)
    for name, change in zip("efg", (as_volume, as_light, as_clear), strict=True):
        material(scene, extras[name], change)
    material(scene, add_object("bulb", box((0, 0, 0.5), (0.1,) * 3)), as_light)
    material(scene, add_object("glass", box((0, 0, 0.6), (0.1,) * 3)), as_clear)
    ((facts, _),) = read(worker, save(tmp_path / "a.blend")).assets
    assert {one.name: one.reason for one in facts.left_out} == {
        "a": "shadow catcher",
        "b": "invisible",
        "c": "cutter",
        "d": "hidden",
        "e": "volume",
        "f": "light rig",
        "g": "fully transparent",
    }
    assert facts.size == pytest.approx([0.45, 0.47, 0.97])


def test_transparent_faces_of_the_models_own_object_are_left_out(scene, worker, tmp_path):
    made = add_object("seat", join([chair(), box(size=(3, 3, 3))]))
    material(scene, made, lambda tree, shader: None)
    material(scene, made, as_clear)
    made.data.polygons.foreach_set("material_index", [0] * 72 + [1] * 12)
    ((facts, _),) = read(worker, save(tmp_path / "a.glb")).assets
    assert (facts.triangles, [one.reason for one in facts.left_out]) == (72, ["fully transparent"])


def test_a_hidden_model_is_not_given_up_for_its_ground(scene, worker, tmp_path):
    add_object("seat", chair()).hide_set(True)
    add_object("Plane", sheet(10))
    assert read(worker, save(tmp_path / "a.blend")).assets[0][0].triangles == 72


def test_the_default_cube_of_a_material_file_and_a_marked_light(scene, worker, tmp_path):
    scene.ops.mesh.primitive_cube_add()
    assert read(worker, save(tmp_path / "a.blend")).assets
    scene.data.materials.new("oak").asset_mark()
    assert "assets are materials" in read(worker, save(tmp_path / "a.blend")).failure
    add_object("seat", chair())
    scene.ops.object.light_add()
    scene.context.object.asset_mark()
    assert read(worker, save(tmp_path / "a.blend")).assets[0][0].triangles == 72


def test_a_collision_mesh_that_is_only_a_group_of_an_obj_file(worker, tmp_path):
    lines = obj_text(join([chair(), HULL])).splitlines(keepends=True)
    lines[-84:] = ["g seat\n", *lines[-84:-12], "g UCX_seat\n", *lines[-12:]]
    (tmp_path / "a.obj").write_text("".join(lines))
    assert read(worker, tmp_path / "a.obj").assets[0][0].triangles == 72


def test_an_object_that_an_alembic_file_hides(scene, worker, tmp_path):
    add_object("seat", chair())
    later = add_object("old", HULL)
    for frame in (1, 2):
        later.hide_render = frame == 1
        later.keyframe_insert("hide_render", frame=frame)
    path = save(tmp_path / "a.abc", evaluation_mode="RENDER", start=1, end=2)
    ((facts, _),) = read(worker, path).assets
    # From 5.3 on, the importer disables it in renders, so it is never among the asset's objects.
    listed = ["old (invisible)"] if scene.app.version < (5, 3) else []
    assert (facts.triangles, list(map(str, facts.left_out))) == (72, listed)


def test_keeping_everything_keeps_ground_and_specks_too(worker, tmp_path):
    mesh = join([chair(), sheet(5), shifted(sheet(0.002), 40, 0, 0)])
    (tmp_path / "a.obj").write_text(obj_text(mesh))
    for path in (tmp_path / "a.obj", write_off(tmp_path / "a.off", mesh)):
        assert read(worker, path, rules=Rules(keep=["*"])).assets[0][0].triangles == 76


def test_usd_keeps_the_name_of_a_collision_mesh(scene, worker, tmp_path):
    for name, mesh in (("seat", chair()), ("UCX_seat", HULL)):
        add_object(name, mesh).data.name = "Cube"
    ((facts, _),) = read(worker, save(tmp_path / "a.usdc")).assets
    assert list(map(str, facts.left_out)) == ["UCX_seat (collision mesh)"]


def test_a_kits_helpers_are_no_assets(scene, worker, tmp_path):
    for name in ("Seat_LOD0", "Seat_LOD1", "UCX_Seat", "Desk"):
        add_object(name, chair())
    outcome = read(worker, save(tmp_path / "kit.fbx"), split=True)
    assert {facts.name for facts, _ in outcome.assets} == {"Seat_LOD0", "Desk"}


def test_what_was_left_out_is_recorded_and_a_library_has_a_say(own, scene):
    root, index = own
    add_object("seat", chair())
    add_object("UCX_seat", HULL)
    path, hull = save(root / "hulled.fbx"), [{"name": "UCX_seat", "reason": "collision mesh"}]
    assert run("index", root, "--index", index)[0]["trimmed"][0]["left_out"] == hull
    (answer,) = run("search", path, "--index", index, "-k", 2)
    found = [(one["name"], one["left_out"], one["score"] > 0.97) for one in answer["results"]]
    assert (answer["left_out"], found) == (hull, [("hulled", hull, True), ("chair0", [], True)])
    (group,) = api.find_duplicates(index).groups
    assert [one.differences["left_out"] for one in group.assets] == [
        "none",
        "UCX_seat (collision mesh)",
    ]
    run("index", root, "--index", index, "--keep", "UCX_*")
    assert api.index_folders(root, index).unchanged == 10
    assert run("search", path, "--index", index)[0]["results"][0]["triangles"] == 84


def test_a_row_is_found_by_its_shape_but_keeps_its_size_and_is_no_duplicate(own):
    root, index = own
    row = write_off(root / "row.off", join([shifted(lamp(1), x, 0, 0) for x in range(3)]))
    api.index_folders(root, index)
    api.migrate(index, models=other_model("pose", index.with_name("other")))
    for query in (row, root / "lamp" / "lamp1.off"):
        results = run("search", query, "--index", index, "-k", 2, "--fold")[0]["results"]
        found = {one["name"]: (one["score"] > 0.97, round(one["size"][0], 1)) for one in results}
        assert found == {"row": (True, 2.4), "lamp1": (True, 0.4)}
    assert api.find_duplicates(index).groups == []
