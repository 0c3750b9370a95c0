import pytest
from shapes import add_object, box, chair, link_object, read, save, usd_text

from lookalike.bpy_render.reading import find_assets
from lookalike.bpy_render.traits import asset_traits, look
from lookalike.core.assets import Needs
from lookalike.core.geometry.mesh import normalise
from lookalike.core.limits import Limits
from lookalike.core.traits import SOURCES, TITLES, UNKNOWN, Trait, differences
from lookalike.headless import api


def traits(worker, path):
    outcome = read(worker, path, ["traits"])
    assert outcome.faults == []
    found = outcome.assets[0][1]["traits"]
    assert [name for name in TITLES if not found[name].is_known] == []
    return found


def start(bpy):
    bpy.ops.wm.read_homefile(use_empty=True)
    return add_object("chair", chair())


def attach(bpy, parent, name, data=None):
    made = bpy.data.objects.new(name, data)
    bpy.context.scene.collection.objects.link(made)
    made.parent, made.location = parent, (0.1, 0.2, 0.9)
    return made


def node(bpy, made, kind):
    material = bpy.data.materials.new("oak")
    if bpy.app.version < (5, 0):
        material.use_nodes = True
    made.data.materials.append(material)
    return material.node_tree.nodes.new(f"ShaderNode{kind}")


def skin(bpy, made, split=8, height=0.5, bound=True):
    bpy.ops.object.armature_add()
    rig = made.parent = bpy.context.object
    bpy.ops.object.mode_set(mode="EDIT")
    bone = rig.data.edit_bones.new("Back")
    bone.head, bone.tail, bone.parent = (0, 0.2, height), (0, 0.2, 1), rig.data.edit_bones["Bone"]
    bpy.ops.object.mode_set(mode="OBJECT")
    if bound:
        made.modifiers.new("rig", "ARMATURE").object = rig
        made.vertex_groups.new(name="Back").add(range(split), 1, "REPLACE")
        made.vertex_groups.new(name="Bone").add(range(split, 48), 0.5, "REPLACE")


def ramp(bpy, made, other):
    node(bpy, made, "ValToRGB").color_ramp.elements[0].color = (other, 0, 0, 1)


def curve(bpy, made, other):
    node(bpy, made, "RGBCurve").mapping.curves[0].points[0].location = (0, other / 2)


def value(bpy, made, other):
    node(bpy, made, "Value").outputs[0].default_value = other


def operation(bpy, made, other):
    node(bpy, made, "Math").operation = "ADD" if other else "POWER"


def layout(bpy, made, other):
    added = node(bpy, made, "RGBCurve")
    added.location, added.name, added.select = (other * 50, 0), str(other), other


def skinning(bpy, made, other):
    skin(bpy, made, bound=other)


def weights(bpy, made, other):
    skin(bpy, made, split=16 if other else 8)


def joints(bpy, made, other):
    skin(bpy, made, height=0.7 if other else 0.5)


def shape_key(bpy, made, other):
    made.shape_key_add()
    key = made.shape_key_add()
    key.value = 0
    key.data[0].co.z += other


def applied(bpy, made, other):
    made.modifiers.new("row", "ARRAY")
    if other:
        bpy.context.view_layer.objects.active = made
        bpy.ops.object.modifier_apply(modifier="row")


def modifier_setting(bpy, made, other):
    made.modifiers.new("cut", "TRIANGULATE").min_vertices = 4 + other


def socket(bpy, made, other):
    if other:
        attach(bpy, made, "SOCKET_hand")


def light(bpy, made, other):
    made.parent = attach(bpy, None, "fixture")
    if other:
        attach(bpy, made.parent, "bulb", bpy.data.lights.new("bulb", "POINT"))


def studio(bpy, made, other):
    if other:
        made.parent = attach(bpy, None, "RootNode")
        attach(bpy, made.parent, "Light", bpy.data.lights.new("Light", "POINT"))
        attach(bpy, None, "Camera", bpy.data.cameras.new("Camera"))


def spare_mesh(bpy, made, other):
    bpy.data.meshes.new("high").use_fake_user = other


def protected_mesh(bpy, made, other):
    made.data.use_fake_user = other


def edit_mode(bpy, made, other):
    made.data.uv_layers.new()
    made.data.color_attributes.new("paint", "FLOAT_COLOR", "POINT")
    skin(bpy, made)
    if other:
        bpy.context.view_layer.objects.active = made
        bpy.ops.object.mode_set(mode="EDIT")


CHANGES = {
    "materials": [ramp, curve, value, operation],
    "rig": [skinning, weights, joints, shape_key],
    "modifiers": [applied, modifier_setting],
    "attachments": [socket, light],
    "other_content": [spare_mesh],
    "": [layout, studio, protected_mesh, edit_mode],
}


@pytest.mark.parametrize(
    ("trait", "change"), [(trait, one) for trait, changes in CHANGES.items() for one in changes]
)
def test_a_change_shows_in_its_own_trait_only(scene, worker, tmp_path, trait, change):
    found = []
    for other in (False, True):
        change(scene, start(scene), other)
        found.append(traits(worker, save(tmp_path / f"{other}.blend")))
    assert list(differences(found)[0]) == trait.split()


@pytest.mark.parametrize(
    ("suffix", "options"), [("glb", {}), ("fbx", {"add_leaf_bones": False}), ("usdc", {})]
)
def test_an_export_keeps_the_rig_and_the_socket(scene, worker, tmp_path, suffix, options):
    made = start(scene)
    node(scene, made, "Value")
    skin(scene, made)
    attach(scene, made, "socket.001")
    attach(scene, None, "Light", scene.data.lights.new("Light", "POINT"))
    attach(scene, None, "Camera", scene.data.cameras.new("Camera"))
    source = traits(worker, save(tmp_path / "a.blend"))
    export = traits(worker, save(tmp_path / f"a.{suffix}", **options))
    assert (source["rig"].text, source["attachments"].text) == ("2 bones, skinned", "socket.001")
    unlike = differences([source, export])[0].keys()
    assert unlike & {"rig", "modifiers", "attachments", "other_content"} == set()


def test_a_trait_that_fails_is_unknown_and_matches_nothing(scene, tmp_path, monkeypatch):
    start(scene)
    (asset,) = find_assets(save(tmp_path / "a.blend"), Needs(), False, Limits(), False)
    source = asset.read()
    monkeypatch.setattr(look, "uvs", lambda parts: [][0])
    found = asset_traits(source, *normalise(source.mesh))
    assert found["uvs"] == UNKNOWN
    sides = differences([found, found, found | {"uvs": Trait()}])
    assert sides == [{"uvs": "unknown"}, {"uvs": "unknown"}, {"uvs": "none"}]


def test_a_copy_that_links_only_a_material_is_a_duplicate(scene, tmp_path):
    root = tmp_path / "assets"
    node(scene, start(scene), "Value")
    master = save(root / "master.blend")
    made = start(scene)
    with scene.data.libraries.load(str(master), link=True) as (_, wanted):
        wanted.materials = ["oak"]
    made.data.materials.append(wanted.materials[0])
    save(root / "copy.blend")
    made = start(scene)
    linked = link_object(master, "chair")
    made.data = linked.data
    scene.data.objects.remove(linked)
    save(root / "user.blend")
    api.index_folders(root, tmp_path / "index")
    (group,) = api.find_duplicates(tmp_path / "index").groups
    assert [one.name for one in group.assets] == ["copy", "master"]


def test_the_usd_layers_that_geometry_comes_from(scene, worker, tmp_path):
    if scene.app.version < (4, 4):
        pytest.skip("this bpy wheel has no USD for Python")
    mesh = usd_text(box())
    layers = {
        "master": f'def Xform "A" {{\n{mesh}def Material "oak" {{\n}}\n}}',
        "copy": f'def Xform "A" {{\n{mesh}def "m" (references = @master.usda@</A/oak>) {{\n}}\n}}',
        "relay": 'def "A" (references = @master.usda@</A>) {\n}',
        "user": 'def "A" (references = @relay.usda@</A>) {\n}',
    }
    for name, text in layers.items():
        (tmp_path / f"{name}.usda").write_text(f"#usda 1.0\n{text}\n")
    for name, expected in (("copy", ["copy"]), ("user", ["master", "relay", "user"])):
        files = traits(worker, tmp_path / f"{name}.usda")[SOURCES].files
        assert [file.stem for file in files] == expected
