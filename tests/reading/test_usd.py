import sqlite3
import zipfile
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from shapes import add_object, box, chair, contents, read, save, table, usd_text

from lookalike.bpy_render.extract import SceneGeometry
from lookalike.bpy_render.importers import import_file
from lookalike.bpy_render.usd_layers import has_usd
from lookalike.core.formats.usd_names import named_layers
from lookalike.core.limits import Limits
from lookalike.headless import api

needs_usd = pytest.mark.skipif(not has_usd(), reason="this bpy wheel has no USD for Python")
CHAIR, TABLE = len(chair().triangles), len(table().triangles)
GOES = 'token visibility.timeSamples = {1001: "inherited", 1050: "invisible"}'
COMES = 'token visibility.timeSamples = {1001: "invisible", 1050: "inherited"}'
SWAP = usd_text(chair(), "a", GOES) + usd_text(table(), "b", COMES)


def write(path, body="", arcs="", head='metersPerUnit = 1\nupAxis = "Z"'):
    path.parent.mkdir(exist_ok=True)
    path.write_text(
        f'#usda 1.0\n(\ndefaultPrim = "A"\n{head}\n)\ndef Xform "A" ({arcs}) {{\n{body}}}\n'
    )
    return path


def refer(target, name="part", more="", kind="def Xform"):
    return f'{kind} "{name}" (references = {target}\n{more}) {{\n}}\n'


def pack(path, *layers):
    with zipfile.ZipFile(path, "w") as package:
        for layer in layers:
            package.write(layer, layer.name)
    return path


def facts(worker, path):
    outcome = read(worker, path)
    assert not outcome.failure
    return outcome.assets[0][0]


@pytest.mark.parametrize("depth", ["top", "referenced", "instanced", "packed"])
@pytest.mark.parametrize(
    ("target", "cause"),
    [
        ("@./gone.usda@", "gone.usda, which is missing"),
        ("@./geo.usda@</Renamed>", "the prim /Renamed of"),
        ("@./bare.usda@", "the default prim of"),
        ("</Nowhere>", "the prim /Nowhere of"),
        ("@studio:/props/sofa?v=3@", "no resolver"),
        ("@./cache.abc@", "no plug-in"),
        ("@./cut.usda@", "damaged"),
        ("@./layered.usda@", "lost.usda, which is missing"),
        ("</A>", "cycle"),
    ],
)
def test_a_lost_reference_is_refused_with_its_cause(worker, tmp_path, target, cause, depth):
    write(tmp_path / "geo.usda", usd_text(box()))
    write(tmp_path / "layered.usda", head="subLayers = [@./lost.usda@]")
    (tmp_path / "bare.usda").write_text(f"#usda 1.0\n{usd_text(box())}")
    (tmp_path / "cut.usda").write_text(f"#usda 1.0\n{usd_text(box())}"[:-40])
    (tmp_path / "cache.abc").write_bytes(b"Ogawa")
    others = list(tmp_path.iterdir())
    path = write(tmp_path / "set.usda", usd_text(chair()) + refer(target))
    if depth == "packed":
        path = pack(tmp_path / "set.usdz", path, *others)
    elif depth != "top":
        more = f"instanceable = {str(depth == 'instanced').lower()}"
        path = write(tmp_path / "shots" / "shot.usda", refer("@../set.usda@", more=more))
    outcome = read(worker, path)
    assert cause in outcome.failure
    if "missing" in cause and depth != "packed":
        missing = tmp_path / cause.partition(",")[0]
        assert outcome.faults[0].missing == missing
        assert str(missing) in outcome.needs.stamps


@needs_usd
def test_a_missing_value_clip_is_refused(worker, tmp_path):
    clips = 'asset[] assetPaths = [@./clip.usda@]\nstring primPath = "/A"\n'
    clips = f"clips = {{\ndictionary default = {{\n{clips}double2[] active = [(0, 0)]\n}}\n}}"
    path = write(tmp_path / "a.usda", usd_text(chair()), clips)
    assert "clip.usda, which is missing" in read(worker, path).failure
    write(tmp_path / "clip.usda")
    assert facts(worker, path).triangles == CHAIR


@pytest.mark.parametrize(
    ("head", "metres"), [("", 0.01), ("metersPerUnit = 2.54e-2", 0.0254), ("metersPerUnit=1", 1)]
)
def test_sizes_are_in_metres(worker, tmp_path, head, metres):
    path = write(tmp_path / "a.usda", usd_text(box()), head=head)
    assert facts(worker, path).size == pytest.approx([metres] * 3)


def variants(selected):
    body = f'variantSet "lod" = {{\n"lo" {{\n{usd_text(chair())}}}\n'
    body += '"hi" (payload = @./heavy.usda@) {\n}\n}\n'
    return body, f'variants = {{string lod = "{selected}"}}\nvariantSets = "lod"'


def test_only_the_selected_variant_has_to_be_whole(worker, tmp_path):
    path, heavy = write(tmp_path / "a.usda", *variants("lo")), tmp_path / "heavy.usda"
    assert facts(worker, path).triangles == CHAIR
    assert list(read(worker, path).needs.stamps) == [str(heavy)]
    assert "heavy.usda, which is missing" in read(worker, write(path, *variants("hi"))).failure
    heavy.write_text("#usda 1.0\ndef {")
    assert facts(worker, write(path, *variants("lo"))).triangles == CHAIR


@needs_usd
@pytest.mark.parametrize(
    "lost",
    [
        refer("@./gone.usda@", kind="def Material"),
        refer("@./gone.mtlx@</MaterialX>", kind="def Scope"),
        refer("@./gone.usda@", kind="class"),
        refer("@./gone.usda@", more="active = false"),
        f'def Scope "p" {{\nuniform token purpose = "proxy"\n{refer("@./gone.usda@")}}}\n',
    ],
)
def test_a_lost_reference_that_would_not_show_is_no_fault(worker, tmp_path, lost):
    assert facts(worker, write(tmp_path / "a.usda", usd_text(chair()) + lost)).triangles == CHAIR


@needs_usd
@pytest.mark.parametrize(
    ("parts", "cause"),
    [
        (variants(""), "variant set 'lod'"),
        (variants("renamed"), "variant set 'lod'"),
        ([usd_text(box(), more='token visibility = "invisible"')], "invisible"),
        ([usd_text(box(), more='uniform token purpose = "guide"')], "guides"),
    ],
)
def test_an_empty_stage_says_why(worker, tmp_path, parts, cause):
    assert cause in read(worker, write(tmp_path / "a.usda", *parts)).failure


def test_a_proxy_is_read_only_if_there_is_nothing_else(worker, tmp_path):
    proxy = usd_text(table(), "proxy", 'uniform token purpose = "proxy"')
    assert facts(worker, write(tmp_path / "a.usda", proxy)).triangles == TABLE
    assert facts(worker, write(tmp_path / "b.usda", proxy + usd_text(chair()))).triangles == CHAIR


@needs_usd
@pytest.mark.parametrize(
    ("body", "head", "triangles"),
    [
        (SWAP, "", CHAIR),
        (SWAP, "startTimeCode = 1060\nendTimeCode = 1100", TABLE),
        (usd_text(table(), "b", COMES), "", TABLE),
        (f'{usd_text(chair())}def Xform "g" {{\n{COMES}\n{usd_text(table())}}}\n', "", CHAIR),
        (
            usd_text(chair())
            + usd_text(table(), "b", 'token visibility.timeSamples = {1: "invisible"}'),
            "",
            CHAIR,
        ),
        ("".join(refer("@./swap.usda@", n, "instanceable = true") for n in "ab"), "", 2 * CHAIR),
    ],
    ids=["swap", "late start", "empty at first", "group", "one sample", "instances"],
)
def test_animated_visibility_shows_one_moment(worker, tmp_path, body, head, triangles):
    write(tmp_path / "swap.usda", SWAP)
    assert facts(worker, write(tmp_path / "a.usda", body, head=head)).triangles == triangles


@pytest.mark.skipif(has_usd(), reason="this Blender has USD for Python")
def test_animated_visibility_is_refused_where_it_cannot_be_followed(worker, tmp_path):
    assert "visibility is animated" in read(worker, write(tmp_path / "a.usda", SWAP)).failure


@needs_usd
@pytest.mark.parametrize(
    "holder", ['over "P" {', 'def Scope "P" {\ntoken visibility = "invisible"']
)
def test_a_point_instancer_shows_prototypes_that_are_put_away(worker, tmp_path, holder):
    body = 'def PointInstancer "pi" {\nrel prototypes = </A/P/m>\nint[] protoIndices = [0, 0, 0]\n'
    body += "point3f[] positions = [(0, 0, 0), (2, 0, 0), (4, 0, 0)]\nint64[] invisibleIds = [2]\n}"
    body += f'\n{holder}\ndef Xform "m" {{\n{SWAP}}}\n}}\n'
    assert facts(worker, write(tmp_path / "a.usda", body)).triangles == 2 * CHAIR


@needs_usd
@pytest.mark.parametrize("kind", ["", "StudioGroup"])
def test_a_group_of_no_known_type_keeps_its_place(worker, tmp_path, kind):
    moved = 'double3 xformOp:translate = (9, 0, 0)\ntoken[] xformOpOrder = ["xformOp:translate"]'
    body = f'def Xform "t" {{\n{moved}\ndef {kind} "u" {{\n{usd_text(box())}}}\n}}\n'
    path = write(tmp_path / "a.usda", usd_text(box()) + body)
    assert facts(worker, path).size == pytest.approx([10, 1, 1])


@needs_usd
@pytest.mark.parametrize("name", ["a.usda", "a.usdz", "a.USDZ"])
def test_a_scene_gets_what_was_indexed_and_no_temporary_file(scene, worker, tmp_path, name):
    head = 'metersPerUnit = 0.01\nupAxis = "Y"\nstartTimeCode = 1001\nendTimeCode = 1100'
    moves = "double3 xformOp:translate.timeSamples = {1001: (0, 0, 0), 1100: (900, 0, 0)}\n"
    moves += 'uniform token[] xformOpOrder = ["xformOp:translate"]\n'
    path = write(tmp_path / "a.usda", moves + SWAP, head=head)
    if name != path.name:
        path = pack(tmp_path / name, path)
    plain = facts(worker, write(tmp_path / "plain.usda", usd_text(chair()), head=head))
    before, shot = contents(tmp_path), scene.context.scene
    shot.frame_set(7)
    import_file(path)
    objects = list(shot.objects)
    mesh = SceneGeometry(scene.context.evaluated_depsgraph_get(), objects).mesh(objects, Limits())
    assert len(mesh.triangles) == facts(worker, path).triangles == CHAIR
    assert np.ptp(mesh.vertices, axis=0) == pytest.approx(plain.size, rel=1e-4)
    assert (shot.frame_current, shot.frame_start, shot.frame_end) == (7, 1, 250)
    assert [Path(cache.filepath) for cache in scene.data.cache_files] == [path]
    assert contents(tmp_path) == before


def test_identical_wrappers_keep_their_own_shapes(scene, tmp_path):
    root = tmp_path / "library"
    for name, shape in (("chair", chair()), ("table", table())):
        scene.ops.wm.read_homefile(use_empty=True)
        add_object(name, shape)
        save(root / name / "geo.usdc", root_prim_path="/root")
        write(root / name / "asset.usda", arcs="payload = @./geo.usdc@</root>")
    api.index_folders(root, tmp_path / "index")
    with closing(sqlite3.connect(tmp_path / "index" / "index.sqlite")) as sql:
        found = dict(
            sql.execute("SELECT path, triangles FROM assets JOIN files ON files.id = file")
        )
    assert (found["chair/asset.usda"], found["table/asset.usda"]) == (CHAIR, TABLE)


def test_layers_are_found_through_packages_variables_and_cycles(tmp_path):
    far = write(tmp_path / "far.usda", refer("@./top.usda@"))
    inner = write(tmp_path / "inner.usda", refer(f"@{far.as_posix()}@") + refer("@./in.usda@", "b"))
    package, oak = pack(tmp_path / "a.usdz", inner), write(tmp_path / "wood_oak.usda")
    body = refer("@./a.usdz[inner.usda]@") + refer('@`"./wood_${KIND}.usda"`@', "b")
    assert set(named_layers(write(tmp_path / "top.usda", body))) == {package, far, oak}


@needs_usd
@given(
    st.sets(st.from_regex(r"(ab|c{20}|[a-z0-9é]){1,12}", fullmatch=True), max_size=20),
    st.sampled_from(["usda", "usdc"]),
    st.data(),
)
def test_named_layers_are_those_written_and_damage_is_survived(
    tmp_path_factory, stems, suffix, data
):
    from pxr import Sdf

    path, layer = tmp_path_factory.mktemp("usd") / f"top.{suffix}", Sdf.Layer.CreateAnonymous()
    for stem in stems:
        Sdf.CreatePrimInLayer(layer, "/A").payloadList.Append(Sdf.Payload(f"./{stem}.usd"))
    layer.Export(str(path))
    assert set(named_layers(path)) == {path.parent / f"{stem}.usd" for stem in stems}
    damaged = bytearray(path.read_bytes())
    for place in data.draw(st.lists(st.integers(0, len(damaged) - 1), max_size=30)):
        damaged[place] = data.draw(st.integers(0, 255))
    path.write_bytes(damaged)
    assert path not in named_layers(path)


@pytest.mark.parametrize(
    ("encoding", "newline"), [("utf-8-sig", "\r\n"), ("utf-8", "\r"), ("utf-16", "\r\n")]
)
def test_encoding_marks_and_line_ends_change_nothing(worker, tmp_path, encoding, newline):
    (tmp_path / "part.usda").write_text("#usda 1.0\n" + usd_text(box(), "part"))
    text = "#usda 1.0\n(\nsubLayers = [@./part.usda@]\n)\n" + usd_text(chair())
    (tmp_path / "a.usda").write_text(text, encoding, newline=newline)
    outcome = read(worker, tmp_path / "a.usda")
    assert (outcome.failure, outcome.assets[0][0].triangles) == ("", 84)
    assert list(outcome.needs.stamps) == [str(tmp_path / "part.usda")]
