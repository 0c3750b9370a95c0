"""Scenes as an environment artist has them, and what a swap makes of each."""

import math
from pathlib import Path

import bpy
import numpy as np
import pytest
from mathutils import Matrix
from scipy.spatial import cKDTree
from shapes import add_object, box, chair, drum, lamp, table
from stage import CHAIR, add, assert_box, new_collection, new_empty, shown, swap

from lookalike.bpy_render.node_trees import modifier_inputs
from lookalike.core.errors import LookalikeError
from lookalike.core.geometry.heading import about_z
from lookalike.core.geometry.mesh import Y_TO_Z, Mesh, join
from lookalike.headless import api

pytestmark = pytest.mark.usefixtures("scene")


def placed(mesh, angle=0.0, at=(0, 0, 0), scale=1.0):
    return Mesh(mesh.vertices @ about_z(angle).T * scale + at, mesh.triangles)


def cube(centre, size):
    """As an artist makes one: the same mesh, moved and scaled."""
    made = add_object("Cube", box())
    made.location, made.scale = centre, size
    return made


def cube_chair(x=0.0):
    """It faces +X."""
    legs = [cube((x + a, b, 0.2), (0.06, 0.06, 0.4)) for a in (-0.2, 0.2) for b in (-0.2, 0.2)]
    return [
        *legs,
        cube((x, 0, 0.44), (0.46, 0.46, 0.06)),
        cube((x - 0.2, 0, 0.72), (0.06, 0.46, 0.5)),
    ]


def front(root):
    return np.array(-root.matrix_world.col[1].xyz.normalized()).round(2).tolist()


def assert_same_surface(root, mesh):
    assert cKDTree(mesh.vertices).query(shown(root).vertices)[0].max() < 1e-4


@pytest.fixture
def two_part_seat(saved):
    """In centimetres, so that a swap has to scale it far."""
    add_object("frame", placed(chair(), scale=100))
    add_object("cushion", box((0, 0, 46), (30, 30, 2)))
    return saved("two parts.blend")


def test_a_sofa_faces_as_its_block_out_along_y(saved):
    arms = [box((x, 0, 0.3), (0.2, 0.9, 0.6)) for x in (-0.9, 0.9)]
    add_object(
        "sofa", join([box((0, 0, 0.2), (2, 0.9, 0.4)), box((0, 0.35, 0.6), (2, 0.2, 0.4)), *arms])
    )
    sofa = saved()
    parts = [box((5, 0, 1.2), (1, 2.1, 0.4)), box((5.4, 0, 1.6), (0.2, 2.1, 0.4))]
    (root,) = swap(sofa, add_object("block", join(parts)))
    assert front(root) == [-1, 0, 0]
    assert_box(root, [[4.5, -1.05, 1], [5.5, 1.05, 1.8]])


def test_a_long_table_keeps_its_height_on_a_short_block_out(saved):
    add_object("table", table(2))
    (root,) = swap(saved(), cube((0, 0, 0.38), (0.8, 1.3, 0.76)))
    low, high = shown(root).bounds()
    assert high - low == pytest.approx([0.8, 1.3, 0.76], rel=0.07)


def test_a_round_asset_keeps_its_proportions(saved):
    add_object("lamp", lamp())
    (root,) = swap(saved(), cube((0, 0, 0.5), (0.4, 0.6, 1)))
    assert np.ptp(root.scale) < 1e-6


def test_the_duplicate_lands_exactly_on_a_ring_with_applied_transforms(seat):
    angles = np.arange(8) * math.pi / 4 + 0.1
    ring = [placed(placed(chair(), at=(0, 0.8, 0)), angle, (3, 1, 0), 1.3) for angle in angles]
    roots = swap(seat, *(add_object(f"old {n}", mesh) for n, mesh in enumerate(ring)))
    for root, mesh in zip(roots, ring, strict=True):
        assert_same_surface(root, mesh)
    assert len({root.data for root in roots}) == 1


@pytest.mark.parametrize(("grouping", "count"), [("AUTO", 2), ("ONE", 1), ("EACH", 12)])
def test_the_cubes_of_a_block_out_are_one_chair(seat, grouping, count):
    roots = swap(seat, *cube_chair(), *cube_chair(0.7), grouping=grouping)
    assert len(roots) == len(bpy.data.objects) == count
    if grouping == "AUTO":
        assert list(map(front, roots)) == [[1, 0, 0]] * 2
        assert_box(roots[0], [[-0.23, -0.23, 0], [0.23, 0.23, 0.97]])


def test_scattered_placeholders_are_each_swapped_and_keep_their_turn(seat):
    random = np.random.default_rng(0)
    # The first two overlap.
    places = [(0.3, 0, 1), *((4 * n, 0, 1) for n in range(29))]
    cubes = [cube(place, [random.uniform(0.5, 2)] * 3) for place in places]
    for one in cubes:
        one.rotation_euler = (*random.uniform(-0.2, 0.2, 2), random.uniform(0, 6))
    bpy.context.view_layer.update()
    fronts = list(map(front, cubes))
    assert np.array(list(map(front, swap(seat, *cubes)))) == pytest.approx(
        np.array(fronts), abs=0.011
    )


def test_an_asset_that_was_filed_backwards_faces_a_plain_placeholders_front(saved):
    shelves = [box((0, 0, z), (1, 0.4, 0.03)) for z in (0, 0.6, 1.2)]
    add_object("shelf", join([box((0, -0.2, 0.6), (1, 0.02, 1.2)), *shelves]))
    (root,) = swap(shelf := saved(), cube((0, 0, 0), (1, 0.4, 1.2)))
    assert front(root) == [0, 1, 0]
    plain = box(size=(1, 0.4, 1.2))
    assert api.align(shelf.path, api.MeshQuery(plain.vertices, plain.triangles))[1, 1] < 0


def test_a_stack_of_crates_is_swapped_each_but_a_snowman_is_one(seat):
    assert len(swap(seat, *(cube((0, 0, z), (1, 1, 1)) for z in range(3)))) == 3
    assert len(swap(seat, cube((5, 0, 0), (1, 1, 1)), cube((5, 0, 0.8), (0.6,) * 3))) == 1


def test_one_part_of_a_placed_asset_stands_for_all_of_it(two_part_seat, seat):
    (handle,) = swap(two_part_seat, add_object("old", chair()))
    assert 0.25 < handle.empty_display_size * handle.scale.z < 1
    (root,) = swap(seat, bpy.data.objects["cushion"])
    assert list(bpy.data.objects) == [root]
    assert_box(root, CHAIR)


def test_parts_that_were_duplicated_under_their_handle_are_a_thing_of_their_own(
    two_part_seat, seat
):
    (handle,) = swap(two_part_seat, add_object("old", chair()))
    twins = [part.copy() for part in handle.children]
    for twin in twins:
        bpy.context.scene.collection.objects.link(twin)
        twin.location.x += 300
    (root,) = swap(seat, twins[0])
    assert np.mean(shown(root).bounds(), axis=0)[0] == pytest.approx(3, abs=0.1)
    assert {one.name for one in bpy.data.objects} == {"two parts", "frame", "cushion", "seat"}


def test_swapping_again_and_again_goes_by_what_is_seen(two_part_seat, seat):
    root = add_object("old", placed(chair(), scale=50))
    root.scale, root.location.x = (0.04,) * 3, 2
    for asset in (two_part_seat, seat, two_part_seat, seat):
        (root,) = swap(asset, root)
        assert_box(root, np.multiply(CHAIR, 2) + np.array([2, 0, 0]))


def scatter(source, how):
    """Shows `source` at each corner of a ground, which is 10 wide."""
    ground = add_object("ground", box((0, 0, 0), (10, 10, 0)))
    tree = bpy.data.node_groups.new("scatter", "GeometryNodeTree")
    for side in ("INPUT", "OUTPUT"):
        tree.interface.new_socket("Geometry", in_out=side, socket_type="NodeSocketGeometry")
    kinds = (
        "NodeGroupInput",
        f"GeometryNode{how}Info",
        "GeometryNodeInstanceOnPoints",
        "NodeGroupOutput",
    )
    first, info, points, last = map(tree.nodes.new, kinds)
    if how == "Object":
        info.inputs[0].default_value = source
    else:
        holder = info.inputs[0].default_value = new_collection(
            "trees", bpy.context.scene.collection
        )
        holder.objects.link(source)
        info.inputs["Separate Children"].default_value = True
        info.inputs["Reset Children"].default_value = points.inputs[
            "Pick Instance"
        ].default_value = True
    tree.links.new(first.outputs[0], points.inputs["Points"])
    tree.links.new(info.outputs["Geometry" if how == "Object" else 0], points.inputs["Instance"])
    tree.links.new(points.outputs[0], last.inputs[0])
    ground.modifiers.new("scatter", "NODES").node_group = tree
    return ground


@pytest.mark.parametrize("how", ["Object", "Collection"])
def test_a_scatter_shows_the_new_asset_at_the_old_size(two_part_seat, seat, how):
    source = add_object("old", placed(chair(), scale=3))
    source.location.x, source.scale = 20, (0.5,) * 3
    forest = scatter(source, how)
    bounds = shown(forest).bounds()
    for asset in (two_part_seat, seat):
        (source,) = swap(asset, source)
        assert len(shown(forest).triangles) == 8 * asset.triangles
        assert_box(forest, bounds)
    assert len(bpy.data.objects) == 2


def test_a_joined_asset_keeps_its_materials_and_maps(saved):
    for name, mesh in (("wood", chair()), ("cloth", box((0, 0, 0.46), (0.3, 0.3, 0.02)))):
        data = add_object(name, mesh).data
        data.materials.append(bpy.data.materials.new(name))
        data.uv_layers.new(name=name)
    asset, old = saved(), add_object("old", chair())
    old.modifiers.new("row", "ARRAY")
    (root,) = swap(asset, old)
    used = [root.data.materials[face.material_index].name for face in root.data.polygons]
    assert (used.count("wood"), used.count("cloth"), len(root.data.uv_layers)) == (72, 12, 1)
    assert all(material == bpy.data.materials[material.name] for material in root.data.materials)


def test_an_array_becomes_a_row_of_the_new_asset(two_part_seat, seat):
    old = add_object("old", chair(2))
    old.rotation_euler.z = math.pi / 2
    old.modifiers.new("bevel", "BEVEL").width = 0.001
    row = old.modifiers.new("row", "ARRAY")
    row.count, row.relative_offset_displace = 8, (1.5, 0, 0)
    old.modifiers.new("smooth", "SUBSURF")
    for asset in (two_part_seat, seat):
        (old,) = swap(asset, old, size="height")
        assert [one.type for one in old.modifiers] == ["ARRAY"]
        seats = shown(old).vertices.reshape(8, -1, 3)
        assert np.diff(seats.mean(axis=1), axis=0) == pytest.approx(
            np.tile([0, 0.675, 0], (7, 1)), abs=1e-3
        )
        assert np.ptp(seats[0], axis=0)[2] == pytest.approx(0.91, abs=1e-3)
    (whole,) = swap(seat, old, grouping="ONE")
    assert not whole.modifiers


def test_a_mirror_repeats_only_what_stands_off_its_plane(seat):
    pair, half = (
        add_object("pair", placed(chair(), at=(2, 0, 0))),
        add_object("half", box((0.2, 9, 0), (0.4, 1, 1))),
    )
    for one in (pair, half):
        one.modifiers.new("mirror", "MIRROR")
    assert [len(shown(root).triangles) for root in swap(seat, half, pair)] == [72, 144]


def test_an_assets_own_array_is_a_part_of_it(saved, seat):
    add_object("steps", box()).modifiers.new("steps", "ARRAY")
    (root,) = swap(seat, add(saved()))
    assert not root.modifiers


@pytest.mark.parametrize(
    ("fit", "sides"),
    [
        ({"size": "real"}, [0.45, 0.47, 0.97]),
        ({"size": "height"}, [0.9, 0.94, 1.94]),
        ({"size": "footprint"}, [1.35, 1.41, 2.91]),
        ({"size": "stretch"}, [1.35, 1.41, 1.94]),
        ({"size": "real", "turns": 1, "flip": True}, [0.47, 0.45, 0.97]),
    ],
)
def test_sizes_turns_and_the_flip(seat, fit, sides):
    old = add_object("old", chair())
    old.scale = 3, 3, 2
    (root,) = swap(seat, old, **fit)
    assert_box(root, np.multiply(sides, [[-0.5, -0.5, 0], [0.5, 0.5, 1]]))
    assert root.matrix_world.is_negative == ("flip" in fit)


def test_a_mix_uses_each_asset_and_follows_its_seed(seat, two_part_seat):
    def mix(seed):
        bpy.ops.wm.read_homefile(use_empty=True)
        cubes = [cube((3 * n, 0, 0), (1, 1, 1)) for n in range(10)]
        return [root.type for root in swap([seat, two_part_seat], *cubes, seed=seed)]

    assert (mix(0), mix(0).count("MESH")) == (mix(0), 5)
    assert mix(0) != mix(1)


def test_empties_and_flat_placeholders_work_too(seat):
    marker, flat = new_empty("marker"), cube((0, 0, 0), (0.9, 0.94, 0))
    marker.scale = (2,) * 3
    for old in (marker, flat):
        assert_box(*swap(seat, old, size="footprint"), np.multiply(CHAIR, 2))


def test_a_scaled_parent_does_not_skew_the_copy(seat):
    floor, old = cube((0, 0, 0), (10, 2, 0.1)), add_object("old", placed(chair(), 0.5))
    bpy.context.view_layer.update()
    old.parent, old.matrix_basis = floor, floor.matrix_world.inverted()
    assert_same_surface(*swap(seat, old), placed(chair(), 0.5))


def test_an_importers_turn_and_unit_do_not_pass_to_the_copy(seat):
    imported = add_object("imported", chair(2).turned(100 * Y_TO_Z.T))
    imported.rotation_euler.x, imported.scale = math.pi / 2, (0.01,) * 3
    assert_box(*swap(seat, imported, size="real"), CHAIR)


@pytest.mark.parametrize("number", [0, 2])
def test_a_deliberate_turn_does(seat, number):
    fallen = add_object("fallen", chair(number))
    fallen.rotation_euler.x = math.pi / 2
    (root,) = swap(seat, fallen)
    assert front(root) == [0, 0, -1]


def test_a_cube_that_was_turned_on_its_side_is_still_a_placeholder(seat):
    old = cube((0, 0, 0), (0.5, 1, 0.5))
    old.rotation_euler.x = math.pi / 2
    (root,) = swap(seat, old)
    assert root.matrix_world.col[2].xyz.normalized().z == pytest.approx(1)


def test_a_targets_collision_mesh_does_not_count(seat):
    handle = new_empty("imported")
    for name, mesh in (("seat", chair()), ("UCX_seat", drum(2, 1, 1))):
        add_object(name, mesh).parent = handle
    assert_box(*swap(seat, handle), CHAIR)


def test_stacked_copies_and_lamps_outlive_their_parent(seat):
    lower, upper, handle = add(seat), add(seat), new_empty("handle")
    upper.parent, upper.location.z = lower, 1
    bpy.ops.object.light_add()
    light, body = bpy.context.object, add_object("body", box())
    light.parent = body.parent = handle
    assert [root.children for root in swap(seat, lower, handle)] == [(light,), (upper,)]
    assert "body" not in bpy.data.objects
    lower, upper = swap(seat, upper.parent, upper)
    assert upper.parent == lower
    assert np.array(upper.matrix_world) == pytest.approx(
        np.array(Matrix.Translation((0, 0, 1))), abs=1e-5
    )


def test_motion_and_references_pass_to_the_copy(seat):
    old, watcher = add_object("old", chair().turned(2 * np.eye(3))), new_empty("watcher")
    for frame in (1, 5):
        old.location.x = frame
        old.keyframe_insert("location", frame=frame)
        old.keyframe_insert("scale", frame=frame)
    lift = old.constraints.new("LIMIT_LOCATION")
    lift.use_min_z, lift.min_z = True, 3
    watch = watcher.constraints.new("TRACK_TO")
    watch.target = old
    for _ in range(2):
        bpy.context.scene.frame_set(1)
        (old,) = swap(seat, old)
        bpy.context.scene.frame_set(5)
        assert (watch.target, len(bpy.data.objects)) == (old, 3)
        assert_box(old, np.multiply(CHAIR, 2) + np.array([5, 0, 3]))


def test_selecting_everything_swaps_each_thing_but_no_camera(seat):
    bpy.ops.object.camera_add()
    camera, bed = bpy.context.object, add_object("bed", box())
    pillow, far = add_object("pillow", box((0, 0, 0.6), (0.3,) * 3)), add_object("far", box())
    pillow.parent = far.parent = bed
    far.location.x = 3
    roots = swap(seat, camera, bed, pillow, far)
    assert [round(root.matrix_world.translation.x) for root in roots] == [0, 3]
    assert (len(bpy.data.objects), camera.type) == (3, "CAMERA")
    with pytest.raises(LookalikeError, match="shows a surface"):
        swap(seat, camera)


def test_what_shows_no_surface_is_neither_swapped_nor_lost(seat):
    handle = new_empty("handle")
    body, hidden, hull = (add_object(name, box()) for name in ("body", "hidden", "hull"))
    hidden.hide_set(True)
    hull.hide_viewport = True
    bpy.ops.curve.primitive_nurbs_path_add()
    path = bpy.context.object
    body.parent = hidden.parent = hull.parent = path.parent = handle
    bpy.ops.object.effector_add(type="WIND")
    bpy.ops.object.add(type="LATTICE")
    bpy.ops.object.camera_add()
    bpy.context.object.parent = new_empty("dolly")
    before = {one.name for one in bpy.data.objects}
    (root,) = swap(seat, *(one for one in bpy.data.objects if one.visible_get()))
    assert {one.name for one in bpy.data.objects} == before - {"handle", "body"} | {"seat"}
    assert set(root.children) == {hidden, hull, path}


@pytest.mark.parametrize("seed", range(3))
def test_a_crowded_scatter_of_many_sizes_is_swapped_each(seat, seed):
    random = np.random.default_rng(seed)
    sizes = random.uniform(0.7, 1.5, 30)
    cubes = [cube((*random.uniform(0, 9, 2), size), (size, size, 2 * size)) for size in sizes]
    assert len(swap(seat, *cubes)) == 30


def test_block_outs_stay_whole_among_placeholders(seat):
    slabs = [cube((0, 5, 0.4), (0.5, 0.5, 0.05)), cube((0, 5.25, 0.65), (0.5, 0.05, 0.5))]
    lone = [cube((3 * n, -5, 0), (1, 1, 1)) for n in range(9)]
    assert len(swap(seat, *cube_chair(), *slabs, *lone)) == 11


@pytest.mark.parametrize(("grouping", "left"), [("AUTO", 1), ("EACH", 6)])
def test_children_that_are_built_onto_a_mesh_go_with_it(seat, grouping, left):
    cubes = cube_chair()
    bpy.context.view_layer.update()
    for one in (*cubes[:4], cubes[5]):
        one.parent, one.matrix_parent_inverse = cubes[4], cubes[4].matrix_world.inverted()
    swap(seat, cubes[4], grouping=grouping)
    assert len(bpy.data.objects) == left


def test_a_rigid_body_stays_one_with_its_settings(two_part_seat):
    old = bpy.context.view_layer.objects.active = add_object("old", chair())
    bpy.ops.rigidbody.object_add(type="PASSIVE")
    old.rigid_body.friction = 0.25
    (root,) = swap(two_part_seat, old)
    assert list(bpy.context.scene.rigidbody_world.collection.objects) == [root]
    assert (root.rigid_body.type, root.rigid_body.friction) == ("PASSIVE", 0.25)
    assert {mesh for mesh in bpy.data.meshes if mesh.name != "old"} == {root.data}


def test_keyed_visibility_reaches_every_part(two_part_seat):
    old = add_object("old", chair())
    for frame, is_hidden in ((10, False), (1, True)):
        old.hide_render = is_hidden
        old.keyframe_insert("hide_render", frame=frame)
    swap(two_part_seat, old)
    for frame, is_hidden in ((10, False), (1, True)):
        bpy.context.scene.frame_set(frame)
        assert {one.hide_render for one in bpy.data.objects} == {is_hidden}


@pytest.mark.skipif(bpy.app.version < (5, 0), reason="its Array is not made of nodes")
def test_an_array_of_nodes_keeps_its_spacing(seat):
    essentials = Path(bpy.utils.system_resource("DATAFILES")) / "assets" / "nodes"
    with bpy.data.libraries.load(str(essentials / "geometry_nodes_essentials.blend")) as (_, new):
        new.node_groups = ["Array"]
    old = add_object("old", box((0, 0, 0.485), (1, 1, 0.97)))
    row = old.modifiers.new("row", "NODES")
    row.node_group = new.node_groups[0]
    modifier_inputs(row)[row.node_group.interface.items_tree["Offset"].identifier][0] = 2
    assert_box(*swap(seat, old, size="height"), np.add(CHAIR, [[0, 0, 0], [4, 0, 0]]))


def test_each_copy_of_a_rig_has_its_own_targets(saved):
    bpy.ops.object.armature_add()
    rig, body = bpy.context.object, add_object("body", chair())
    body.parent = rig
    rig.pose.bones[0].constraints.new("IK").target = new_empty("goal")
    asset = saved()
    for root in swap(asset, add_object("one", box()), add_object("other", box((3, 0, 0)))):
        (rig,) = (one for one in root.children if one.pose)
        assert rig.pose.bones[0].constraints[0].target.parent == root


def test_strips_properties_and_modifiers_that_use_the_object_carry_on(saved):
    add_object("seat", chair()).parent = new_empty("group")
    asset = saved()
    old, sheet = add_object("old", box()), add_object("sheet", box())
    for frame in (1, 11):
        old.location.x = frame - 1
        old.keyframe_insert("location", frame=frame)
    old.animation_data.nla_tracks.new().strips.new("slide", 1, old.animation_data.action)
    old.animation_data.action, old["cost"] = None, 5
    wrap = sheet.modifiers.new("wrap", "SHRINKWRAP")
    wrap.target = old
    (root,) = swap(asset, old)
    bpy.context.scene.frame_set(11)
    assert (root.location.x, root["cost"], wrap.target.name) == (10, 5, "seat")


def test_stashed_actions_and_driven_deltas_carry_on(seat):
    old = add_object("old", box())
    old.keyframe_insert("location", frame=1)
    motion, stashed = old.animation_data, old.animation_data.action
    track = motion.nla_tracks.new()
    track.strips.new("slide", 1, stashed)
    track.name, track.mute, motion.action = "stash", True, None
    old.driver_add("delta_location", 0).driver.expression = "frame"
    (root,) = swap(seat, old)
    (track,) = root.animation_data.nla_tracks
    assert (track.name, track.mute, track.strips[0].action) == ("stash", True, stashed)
    bpy.context.scene.frame_set(7)
    assert root.delta_location.x == 7
