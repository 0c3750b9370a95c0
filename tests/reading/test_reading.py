import io

import numpy as np
import pytest
from model_files import is_shape
from PIL import Image
from shapes import add_object, box, chair, lamp, link_object, obj_text, read, save, table

from lookalike.core.formats.formats import FORMATS
from lookalike.core.geometry.mesh import Mesh


def sizes(outcome):
    assert not outcome.failure
    return {facts.name: np.round(facts.size, 3).tolist() for facts, _ in outcome.assets}


def is_chair(outcome):
    return is_shape(outcome, chair())


EXPORTED = [suffix[1:] for suffix in FORMATS if suffix not in {".off", ".3mf", ".vrm"}]


@pytest.mark.parametrize("suffix", EXPORTED)
def test_every_format_gives_the_same_shape_in_any_letter_case(scene, worker, tmp_path, suffix):
    if suffix == "dae" and scene.app.version >= (5, 0):
        pytest.skip("this Blender cannot write Collada")
    add_object("chair", chair())
    path = save(tmp_path / "stół ü" / f"my chair.{suffix}")
    assert is_chair(read(worker, path.rename(path.with_suffix(path.suffix.upper()))))


@pytest.mark.parametrize(
    ("encoding", "newline"),
    [("utf-8-sig", "\n"), ("utf-8", "\r\n"), ("utf-8", "\r"), ("utf-16", "\r\n")],
)
@pytest.mark.parametrize("suffix", ["obj", "stl", "ply", "gltf"])
def test_encoding_marks_and_line_ends_change_nothing(
    scene, worker, tmp_path, suffix, encoding, newline
):
    add_object("chair", chair())
    path = save(
        tmp_path / f"a.{suffix}", **{"ascii_format": True} if suffix in {"stl", "ply"} else {}
    )
    path.write_text(
        obj_text(chair()) if suffix == "obj" else path.read_text(), encoding, newline=newline
    )
    assert is_chair(read(worker, path))


def test_ascii_fbx(scene, worker, tmp_path):
    (tmp_path / "a.fbx").write_text(
        "; FBX 7.3.0 project file\nFBXHeaderExtension:  {\nFBXVersion: 7300\n}\nObjects:  {\n"
        'Geometry: 1, "Geometry::", "Mesh" {\nVertices: *12 {\na: 0,0,0,1,0,0,1,1,0,0,1,1\n}\n'
        "PolygonVertexIndex: *4 {\na: 0,1,2,-4\n}\n}\n"
        'Model: 2, "Model::quad", "Mesh" {\n}\n}\nConnections:  {\nC: "OO",2,0\nC: "OO",1,2\n}\n'
    )
    outcome = read(worker, tmp_path / "a.fbx")
    if scene.app.version < (4, 5):
        assert "4.5 and later" in outcome.failure
    else:
        assert outcome.assets[0][0].triangles == 2


def test_a_concave_off_face_keeps_its_area(worker, tmp_path):
    corners = "2 1 0\n1 1 0\n1 2 0\n0 2 0\n0 0 0\n2 0 0\n"
    (tmp_path / "l.off").write_text(f"OFF\n6 1 0\n{corners}6 0 1 2 3 4 5\n")
    surface = Mesh(*read(worker, tmp_path / "l.off").assets[0][1]["surface"])
    assert surface.face_areas().sum() == pytest.approx(3 / 4)


def test_marked_objects_and_collections_are_the_assets(scene, worker, tmp_path):
    hidden = add_object("hidden", box(size=(1, 2, 3)))
    hidden.asset_mark()
    hidden.hide_viewport = hidden.hide_render = True
    add_object("child", box((0, 0, 2))).parent = hidden
    add_object("unmarked", table())
    light = scene.data.objects.new("light", scene.data.lights.new("light", "SUN"))
    light.asset_mark()
    group = scene.data.collections.new("in no scene")
    group.asset_mark()
    add_object("left", box((-1, 0, 0)), group)
    add_object("right", box((1, 0, 0)), group)
    add_object("cutter", box((9, 0, 0)), group).hide_render = True
    assert sizes(read(worker, save(tmp_path / "a.blend"))) == {
        "hidden": [1, 2, 4],
        "in no scene": [3, 1, 1],
    }


def test_an_unmarked_file_is_what_would_render(scene, worker, tmp_path):
    shown = add_object("shown", box())
    array = shown.modifiers.new("array", "ARRAY")
    array.count, array.show_viewport = 3, False
    shown.modifiers.new("viewport only", "MIRROR").show_render = False
    shown.hide_set(True)
    add_object("no render", box((0, 9, 0))).hide_render = True
    excluded = scene.data.collections.new("excluded")
    scene.context.scene.collection.children.link(excluded)
    add_object("excluded", box((0, 0, 9)), excluded)
    scene.context.view_layer.layer_collection.children[0].exclude = True
    scene.context.scene.unit_settings.scale_length = 0.5
    assert sizes(read(worker, save(tmp_path / "a.blend"))) == {"": [1.5, 0.5, 0.5]}


def test_curves_instances_nodes_and_poses(scene, worker, tmp_path):
    def marked(name):
        scene.context.object.name = name
        scene.context.object.asset_mark()
        return scene.context.object

    scene.ops.curve.primitive_bezier_circle_add()
    marked("curve").data.bevel_depth = 0.1
    group = scene.data.collections.new("group")
    add_object("member", box(), group)
    scene.ops.object.collection_instance_add(collection="group")
    marked("instance").scale = (2, 3, 4)

    scene.ops.mesh.primitive_plane_add()
    scene.ops.node.new_geometry_nodes_modifier()
    tree = marked("nodes").modifiers[0].node_group
    scatter, cube = (
        tree.nodes.new(f"GeometryNode{name}") for name in ("InstanceOnPoints", "MeshCube")
    )
    tree.links.new(tree.nodes["Group Input"].outputs[0], scatter.inputs["Points"])
    tree.links.new(cube.outputs[0], scatter.inputs["Instance"])
    tree.links.new(scatter.outputs[0], tree.nodes["Group Output"].inputs[0])

    scene.ops.object.armature_add()
    rig, skin = scene.context.object, add_object("posed", box())
    skin.asset_mark()
    skin.vertex_groups.new(name="Bone").add(range(8), 1, "REPLACE")
    skin.modifiers.new("rig", "ARMATURE").object = rig
    rig.pose.bones[0].scale = (1, 5, 1)

    outcome = read(worker, save(tmp_path / "a.blend"))
    found = sizes(outcome)
    assert found.pop("curve") == pytest.approx([2.2, 2.2, 0.2], abs=0.01)
    assert found == {"instance": [2, 3, 4], "nodes": [3, 3, 1], "posed": [1, 1, 5]}
    counts = {facts.name: facts.triangles for facts, _ in outcome.assets}
    assert (counts["nodes"], counts["curve"]) == (48, 48 * 12 * 2)


def test_a_linked_library_is_a_dependency_and_is_named_when_missing(scene, worker, tmp_path):
    add_object("chair", chair())
    source = save(tmp_path / "source.blend")
    scene.ops.wm.read_homefile(use_empty=True)
    link_object(source, "chair")
    path = save(tmp_path / "user.blend")
    assert is_chair(read(worker, path))
    source.unlink()
    outcome = read(worker, path)
    assert "source.blend is missing" in outcome.failure
    assert list(outcome.needs.stamps) == [str(source)]


def test_usd_layers_are_dependencies(scene, worker, tmp_path):
    if scene.app.version < (4, 4):
        pytest.skip("this bpy wheel has no USD for Python")
    add_object("chair", chair())
    layer = save(tmp_path / "parts" / "layer.usdc")
    (tmp_path / "top.usda").write_text("#usda 1.0\n(\nsubLayers = [@./parts/layer.usdc@]\n)\n")
    outcome = read(worker, tmp_path / "top.usda")
    assert is_chair(outcome)
    assert list(outcome.needs.stamps) == [str(layer)]
    layer.unlink()
    outcome = read(worker, tmp_path / "top.usda")
    assert "layer.usdc, which is missing" in outcome.failure
    assert list(outcome.needs.stamps) == [str(layer)]


def test_embedded_scripts_never_run(scene, worker, tmp_path):
    trace = tmp_path / "ran"
    code = f"open({str(trace)!r}, 'w').close()"
    script = scene.data.texts.new("startup.py")
    script.write(code)
    script.use_module = True
    add_object("chair", chair()).driver_add("location", 0).driver.expression = f"{code} or 1"
    path = save(tmp_path / "a.blend")
    scene.ops.wm.read_homefile(use_empty=True)
    trace.unlink(missing_ok=True)
    assert is_chair(read(worker, path))
    assert not trace.exists()


def test_a_rigged_gltf_gains_no_bone_shape(scene, worker, tmp_path):
    scene.ops.object.armature_add()
    skin = add_object("chair", chair())
    skin.parent = scene.context.object
    skin.vertex_groups.new(name="Bone").add(range(48), 1, "REPLACE")
    skin.modifiers.new("rig", "ARMATURE").object = skin.parent
    assert is_chair(read(worker, save(tmp_path / "a.glb")))


def test_split_makes_an_asset_of_each_top_level_object(scene, worker, tmp_path):
    wrapper = scene.data.objects.new("scene root", None)
    scene.context.scene.collection.objects.link(wrapper)
    for name, mesh in {"chair": chair(), "lamp": lamp()}.items():
        add_object(name, mesh).parent = wrapper
    assert set(sizes(read(worker, save(tmp_path / "kit.glb"), split=True))) == {"chair", "lamp"}


@pytest.mark.parametrize("textured", [False, True])
def test_thumbnails_have_the_material_colour(scene, worker, tmp_path, textured):
    scene.ops.mesh.primitive_cube_add()
    material = scene.data.materials.new("paint")
    material.use_nodes = True
    scene.context.object.data.materials.append(material)
    colour = material.node_tree.nodes["Principled BSDF"].inputs["Base Color"]
    colour.default_value = (0.8, 0.0, 0.0, 1)
    if textured:
        Image.new("RGB", (8, 8), (0, 0, 230)).save(tmp_path / "blue.png")
        texture = material.node_tree.nodes.new("ShaderNodeTexImage")
        texture.image = scene.data.images.load(str(tmp_path / "blue.png"))
        material.node_tree.links.new(texture.outputs["Color"], colour)
    ((_, made),) = read(worker, save(tmp_path / "a.glb"), ["thumbnail"]).assets
    picture = Image.open(io.BytesIO(made["thumbnail"]))
    red, green, blue, alpha = picture.getpixel((96, 120))
    assert (blue if textured else red) > 100 > 20 > max(green, red if textured else blue)
    assert (alpha, picture.getpixel((1, 1))[3]) == (255, 0)


def test_an_assets_own_preview_is_its_thumbnail(scene, worker, tmp_path):
    marked = add_object("chair", chair())
    marked.asset_mark()
    preview = marked.preview_ensure()
    preview.image_size = (32, 32)
    preview.image_pixels_float = [0.0, 1.0, 0.0, 1.0] * 32 * 32
    ((_, made),) = read(worker, save(tmp_path / "a.blend"), ["thumbnail"]).assets
    assert Image.open(io.BytesIO(made["thumbnail"])).getpixel((1, 1))[:3] == pytest.approx(
        (0, 255, 0), abs=4
    )


def test_binary_stl_with_padding_or_no_count(scene, worker, tmp_path):
    add_object("chair", chair())
    path = save(tmp_path / "a.stl")
    whole = path.read_bytes()
    for content in (whole + b"\n", whole[:80] + bytes(4) + whole[84:], b"solid" + whole[5:]):
        path.write_bytes(content)
        assert is_chair(read(worker, path))


@pytest.mark.parametrize("suffix", ["obj", "stl", "blend", "gltf"])
def test_a_path_longer_than_blender_can_hold(scene, worker, tmp_path, suffix):
    add_object("chair", chair())
    save(tmp_path / "short" / f"a.{suffix}")
    deep = tmp_path.joinpath(*["x" * 200] * 7)
    deep.parent.mkdir(parents=True)
    assert is_chair(read(worker, (tmp_path / "short").rename(deep) / f"a.{suffix}"))
