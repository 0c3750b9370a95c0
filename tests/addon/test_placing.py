"""What arrives in the scene when an asset is added, linked or put in an object's place."""

import math
from dataclasses import asdict
from types import SimpleNamespace

import bpy
import numpy as np
import pytest
from mathutils import Matrix
from PIL import Image
from shapes import add_object, box, chair, obj_text, read, save

from lookalike.blender_addon.placing import bring_in
from lookalike.blender_addon.replacing import replace
from lookalike.bpy_render.extract import SceneGeometry, with_descendants
from lookalike.core.geometry.mesh import Y_TO_Z
from lookalike.core.limits import Limits

pytestmark = pytest.mark.usefixtures("scene")
CHAIR = [[-0.225, -0.235, 0], [0.225, 0.235, 0.97]]


@pytest.fixture
def saved(worker, tmp_path):
    """Saves the scene, empties it, and returns the file's asset as the panel would have it."""

    def describe(name="asset.blend", **options):
        path = tmp_path / name
        ((facts, _),) = read(worker, path if path.exists() else save(path, **options)).assets
        bpy.ops.wm.read_homefile(use_empty=True)
        return SimpleNamespace(**asdict(facts) | {"path": path, "name": facts.name or path.stem})

    return describe


def add(asset, link=False):
    return bring_in(asset, bpy.context.scene.collection, link)


def shown(root):
    objects = with_descendants([root])
    return SceneGeometry(bpy.context.evaluated_depsgraph_get(), objects).mesh(objects, Limits())


def assert_box(root, expected):
    assert np.array(shown(root).bounds()) == pytest.approx(np.array(expected), abs=1e-3)


def swap(asset, *targets, fit=False):
    bpy.context.view_layer.update()
    roots = replace(bpy.context, list(targets), asset, fit)
    bpy.context.view_layer.update()
    return roots


def new_collection(name, parent=None):
    collection = bpy.data.collections.new(name)
    if parent:
        parent.children.link(collection)
    return collection


def new_empty(name, collection=None):
    made = bpy.data.objects.new(name, None)
    (collection or bpy.context.scene.collection).objects.link(made)
    return made


@pytest.mark.parametrize("name", ["a.blend", "marked.blend", "a.usdc"])
@pytest.mark.parametrize("source_is_shown", [False, True])
def test_instances_arrive_and_move_once(saved, name, source_is_shown):
    whole = new_collection("fence", bpy.context.scene.collection)
    post = new_collection("post", whole if source_is_shown else None)
    add_object("post", box(), post)
    for x in (1, 2):
        instance = new_empty("instance", whole)
        instance.instance_type, instance.instance_collection = "COLLECTION", post
        instance.location.x = x
    if name == "marked.blend":
        whole.asset_mark()
    asset = saved(name, **({"use_instancing": True} if name == "a.usdc" else {}))
    root = add(asset)
    root.location.y = 10
    assert len(shown(root).triangles) == asset.triangles >= 24
    assert [corner[1] for corner in shown(root).bounds()] == pytest.approx([9.5, 10.5])
    assert not bpy.context.scene.collection.children


def test_a_model_that_grows_from_nothing_arrives_grown(saved):
    seat = add_object("seat", chair())
    for frame, scale in ((12, 1), (1, 0)):
        seat.scale = [scale] * 3
        seat.keyframe_insert("scale", frame=frame)
    assert_box(add(saved()), CHAIR)


def test_cutters_move_with_the_asset_and_strays_stay_behind(saved):
    wall, cutters = add_object("wall", box(size=(4, 1, 1))), new_collection("cutters")
    add_object("cutter", box((2, 0, 0), (2, 2, 2)), cutters)
    cut = wall.modifiers.new("cut", "BOOLEAN")
    cut.operand_type, cut.collection = "COLLECTION", cutters
    wall.data.materials.append(bpy.data.materials.new("brick"))
    for block in (wall, wall.data.materials[0]):
        block.asset_mark()
    wall.hide_viewport = True
    variable = wall.driver_add("color", 0).driver.variables.new()
    variable.targets[0].id_type, variable.targets[0].id = "SCENE", bpy.context.scene
    add_object("floor", box())
    root = add(saved())
    root.location.x = 10
    assert_box(root, [[8, -0.5, -0.5], [11, 0.5, 0.5]])
    assert (len(bpy.data.scenes), "floor" in bpy.data.objects) == (1, False)
    assert not bpy.data.materials["brick"].asset_data


@pytest.mark.parametrize("link", [False, True])
def test_units_are_converted_and_a_far_model_lands_at_the_origin(saved, link):
    bpy.context.scene.unit_settings.scale_length = 0.01
    add_object("far", box((9000, 0, 50), (100, 100, 100)))
    assert_box(add(saved(), link), [[-0.5, -0.5, 0], [0.5, 0.5, 1]])


def test_procedural_materials_keep_their_coordinates(saved):
    stone = add_object("stone", box())
    stone.scale, material = (1, 2, 3), bpy.data.materials.new("marble")
    material.use_nodes = True
    material.node_tree.nodes.new("ShaderNodeTexNoise")
    stone.data.materials.append(material)
    root = add(saved())
    assert_box(root, [[-0.5, -1, -1.5], [0.5, 1, 1.5]])
    assert tuple(bpy.data.meshes["stone"].vertices[0].co) == (-0.5, -0.5, -0.5)


@pytest.mark.parametrize(("encoding", "folder"), [("utf-8-sig", ""), ("utf-8", "C:/art/")])
def test_textures_beside_the_file_are_found(saved, tmp_path, encoding, folder):
    Image.new("RGB", (4, 4), "red").save(tmp_path / "red paint.png")
    (tmp_path / "a.mtl").write_text(f"newmtl red\nmap_Kd -s 1 1 1 {folder}red paint.png\n")
    (tmp_path / "a.obj").write_text("mtllib a.mtl\nusemtl red\n" + obj_text(box()), encoding)
    add(saved("a.obj"))
    assert [image.filepath for image in bpy.data.images] == [str(tmp_path / "red paint.png")]


@pytest.fixture
def seat(saved):
    add_object("seat", chair())
    return saved()


def test_fitting_does_not_stretch(seat):
    block = add_object("block", box((0, 0, 0.5)))
    block.scale = (0.5, 1, 1.94)
    assert_box(*swap(seat, block, fit=True), np.multiply(CHAIR, 2))


@pytest.mark.parametrize("fit", [False, True])
def test_an_importers_turn_and_unit_do_not_pass_to_the_copy(seat, fit):
    imported = add_object("imported", chair().turned(100 * Y_TO_Z.T))
    imported.rotation_euler.x, imported.scale = math.pi / 2, (0.01,) * 3
    assert_box(*swap(seat, imported, fit=fit), CHAIR)


def test_a_deliberate_turn_does(seat):
    fallen = add_object("fallen", chair())
    fallen.rotation_euler.x = math.pi / 2
    assert_box(*swap(seat, fallen), [[-0.225, -0.97, -0.235], [0.225, 0, 0.235]])


def test_stacked_copies_and_lamps_outlive_their_parent(seat):
    lower, upper, handle = add(seat), add(seat), new_empty("handle")
    upper.parent, upper.location.z = lower, 1
    bpy.ops.object.light_add()
    light, body = bpy.context.object, add_object("body", box())
    light.parent = body.parent = handle
    assert [root.children for root in swap(seat, lower, handle)] == [(upper,), (light,)]
    assert "body" not in bpy.data.objects
    lower, upper = swap(seat, upper.parent, upper)
    assert (upper.parent, upper.matrix_world) == (lower, Matrix.Translation((0, 0, 1)))


@pytest.mark.parametrize("fit", [False, True])
def test_motion_and_references_pass_to_the_copy(seat, fit):
    old, watcher = add_object("old", chair().turned(2 * np.eye(3))), new_empty("watcher")
    for frame in (1, 5):
        old.location.x = frame
        old.keyframe_insert("location", frame=frame)
        old.keyframe_insert("scale", frame=frame)
    lift = old.constraints.new("LIMIT_LOCATION")
    lift.use_min_z, lift.min_z = True, 3
    watch = watcher.constraints.new("TRACK_TO")
    watch.target = old
    bpy.context.scene.frame_set(1)
    (root,) = swap(seat, old, fit=fit)
    bpy.context.scene.frame_set(5)
    assert watch.target == root
    assert_box(root, np.multiply(CHAIR, 1 + fit) + np.array([5, 0, 3]))


def test_each_copy_of_a_rig_has_its_own_targets(saved):
    bpy.ops.object.armature_add()
    rig, body = bpy.context.object, add_object("body", chair())
    body.parent = rig
    rig.pose.bones[0].constraints.new("IK").target = new_empty("goal")
    asset = saved()
    for root in swap(asset, add_object("one", box()), add_object("other", box())):
        (rig,) = (one for one in root.children if one.pose)
        assert rig.pose.bones[0].constraints[0].target.parent == root


@pytest.mark.parametrize("name", ["a.blend", "a.glb", "a.fbx", "a.obj"])
def test_every_format_takes_the_scenes_unit(saved, name):
    add_object("seat", chair())
    asset = saved(name, **({"up_axis": "Z", "forward_axis": "Y"} if name == "a.obj" else {}))
    bpy.context.scene.unit_settings.scale_length = 0.5
    asset.y_up = False
    assert_box(add(asset), np.multiply(CHAIR, 2))
    assert bpy.context.scene.unit_settings.scale_length == 0.5


@pytest.mark.parametrize("extra_parts", [0, 1])
def test_an_added_assets_inner_transform_does_not_pass_on(seat, saved, extra_parts):
    inner = add_object("inner", box())
    inner.scale, inner.rotation_euler.y = (0.1,) * 3, 1
    inner.modifiers.new("bevel", "BEVEL")
    for _ in range(extra_parts):
        add_object("other", box())
    add(saved("other.blend"))
    clicked = bpy.data.objects["inner"]
    clicked.location.x += 2
    assert_box(*swap(seat, clicked), np.add(CHAIR, (2, 0, 0)))
    assert len(bpy.data.objects) == (3 if extra_parts else 1)


def test_selecting_everything_replaces_each_thing_but_no_camera(seat):
    bpy.ops.object.camera_add()
    camera, bed = bpy.context.object, add_object("bed", box())
    pillow, far = add_object("pillow", box((0, 0, 0.6), (0.3,) * 3)), add_object("far", box())
    pillow.parent = far.parent = bed
    far.location.x = 3
    assert [root.matrix_world.translation.x for root in swap(seat, camera, bed, pillow, far)] == [
        0,
        3,
    ]
    assert (len(bpy.data.objects), camera.type) == (3, "CAMERA")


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
