"""What arrives in the scene when an asset is added or linked."""

import bpy
import numpy as np
import pytest
from PIL import Image
from shapes import add_object, box, chair, obj_text
from stage import CHAIR, add, assert_box, new_collection, new_empty, shown

from lookalike.bpy_render.actions import curves_of
from lookalike.core.geometry.mesh import Mesh, join

pytestmark = pytest.mark.usefixtures("scene")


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


@pytest.mark.parametrize("name", ["a.blend", "a.glb", "a.fbx", "a.obj"])
def test_every_format_takes_the_scenes_unit(saved, name):
    add_object("seat", chair())
    asset = saved(name, **({"up_axis": "Z", "forward_axis": "Y"} if name == "a.obj" else {}))
    bpy.context.scene.unit_settings.scale_length = 0.5
    asset.y_up = False
    assert_box(add(asset), np.multiply(CHAIR, 2))
    assert bpy.context.scene.unit_settings.scale_length == 0.5


def painted_chair(folder):
    Image.new("RGB", (4, 4), "red").save(folder / "red.png")
    material = bpy.data.materials.new("paint")
    material.use_nodes = True
    nodes, seat = material.node_tree.nodes, add_object("seat", chair())
    texture = nodes.new("ShaderNodeTexImage")
    texture.image = bpy.data.images.load(str(folder / "red.png"))
    material.node_tree.links.new(texture.outputs[0], nodes["Principled BSDF"].inputs[0])
    seat.data.materials.append(material)
    seat.data.uv_layers.new()


@pytest.mark.parametrize("name", ["a.blend", "a.glb", "a.fbx", "a.obj"])
def test_materials_and_textures_are_shared_until_they_are_edited(saved, tmp_path, name):
    painted_chair(tmp_path)
    asset = saved(name)
    copies = [add(asset) for _ in range(3)]
    assert (len(bpy.data.materials), len(bpy.data.images)) == (1, 1)
    first = copies[0].active_material
    first.node_tree.nodes["Principled BSDF"].inputs["Metallic"].default_value = 0.77
    second = add(asset).active_material
    assert (second != first, add(asset).active_material, len(bpy.data.images)) == (True, second, 1)
    # Blender's other importers take any image that is open already.
    if name in ("a.blend", "a.glb"):
        bpy.data.images[0].pixels[0] = 0.5
        assert (add(asset).active_material in (first, second), len(bpy.data.images)) == (False, 2)


@pytest.mark.parametrize("name", ["a.blend", "a.glb", "a.fbx"])
def test_actions_are_shared_until_they_are_edited(saved, name):
    bpy.ops.object.armature_add()
    rig, body = bpy.context.object, add_object("body", chair())
    body.parent = body.modifiers.new("skin", "ARMATURE").object = rig
    body.vertex_groups.new(name="Bone").add(range(len(body.data.vertices)), 1, "ADD")
    for frame, x in ((99, 2), (11, 2), (1, 0)):
        rig.pose.bones[0].location.x = x
        rig.pose.bones[0].keyframe_insert("location", frame=frame)
    asset = saved(name)
    first = add(asset)
    actions = set(bpy.data.actions)
    second = add(asset)
    assert set(bpy.data.actions) == actions
    bpy.context.scene.frame_set(50)
    for root in (first, second):
        assert_box(root, np.add(CHAIR, [2, 0, 0]))
    (rig,) = (one for one in first.children_recursive if one.pose)
    curves_of(rig)[0].keyframe_points[0].co.y += 0.5
    add(asset)
    assert len(bpy.data.actions) == len(actions) + 1


def test_two_parts_with_equal_actions_keep_one_each(saved):
    for name in ("door", "door"):
        add_object(name, chair()).keyframe_insert("rotation_euler", frame=1)
    asset = saved()
    add(asset)
    doors = [one for one in add(asset).children_recursive if one.type == "MESH"]
    assert len({door.animation_data.action for door in doors}) == 2


def test_the_artists_own_material_is_not_taken_for_the_assets(saved, tmp_path):
    painted_chair(tmp_path)
    asset = saved()
    painted_chair(tmp_path)
    own = bpy.data.materials["paint"]
    assert add(asset).active_material != own


@pytest.mark.parametrize("name", ["a.blend", "a.glb", "a.fbx", "a.obj", "a.usdc"])
def test_collision_meshes_and_ground_do_not_show(saved, name):
    add_object("seat", chair())
    add_object("UCX_seat", box((0, 0, 0.5), (0.6, 0.6, 1)))
    add_object("ground", box((0, 0, -0.005), (20, 20, 0.01)))
    asset = saved(name, **({"up_axis": "Z", "forward_axis": "Y"} if name == "a.obj" else {}))
    add_object("UCX_seat", box())
    for link in {False, name == "a.blend"}:
        assert_box(add(asset, link), CHAIR)
    assert not bpy.data.objects["UCX_seat", None].hide_viewport


def test_ground_in_the_models_own_mesh_is_cut_away(saved):
    corners = np.array([[-9.0, -9, 0], [9, -9, 0], [9, 9, 0], [-9, 9, 0]])
    add_object("scan", join([chair(), Mesh(corners, np.array([[0, 1, 2], [0, 2, 3]]))]))
    assert_box(add(saved("scan.stl")), CHAIR)


@pytest.mark.parametrize("is_marked", [False, True])
def test_what_the_author_hid_stays_hidden(saved, is_marked):
    holder = new_collection("set", bpy.context.scene.collection)
    add_object("Cube", chair(), holder)
    add_object("Cube.001", box((1, 0, 0.5)), holder).hide_set(True)
    if is_marked:
        holder.asset_mark()
    asset = saved()
    add_object("Cube", box())
    assert_box(add(asset), CHAIR)


def test_a_file_of_one_object_gives_it_the_assets_name(saved, tmp_path):
    (tmp_path / "crate.obj").write_text("o Cube.001_Cube.012\n" + obj_text(box()))
    root = add(saved("crate.obj"))
    assert (root.name, root.data.name) == ("crate", "crate")
