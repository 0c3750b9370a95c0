"""What a USD stage shows, what it has lost, and where Blender's importer would go wrong."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from ..core.errors import NoSurfaceError, UnusableFileError
from ..core.formats.usd_names import is_uri, outer_file
from .usd_faults import fault_in, unopened

_MOST_MOMENTS = 100


@dataclass
class Survey:
    """One moment of a stage. Prims are given by their paths, so that it keeps no layer open."""

    with_proxies: bool
    metres_a_unit: float
    has_surface: bool = False
    fault: UnusableFileError | None = None
    layers: list[Path] = field(default_factory=list)
    # The prims that Blender would get wrong, each with the visibility or the type that it needs,
    # and the instances that hold them.
    corrections: list[tuple[str, str]] = field(default_factory=list)
    instances: list[str] = field(default_factory=list)
    # The times at which an invisible prim may appear, and the variant sets with no selection.
    changes: set[float] = field(default_factory=set)
    unselected: list[str] = field(default_factory=list)
    hides_surface: bool = False


@contextmanager
def surveyed(path: Path) -> Iterator[Survey]:
    """The stage stays open meanwhile, so that Blender's importer need not parse it again."""
    from pxr import Tf, Usd

    try:
        stage = Usd.Stage.Open(str(path))
    except Tf.ErrorException as error:
        raise UnusableFileError(f"damaged USD: {error.args[0].commentary.strip()}") from error
    try:
        survey = _first_shown(stage)
        names = [layer.realPath for layer in stage.GetUsedLayers() if layer.realPath]
        survey.layers += [Path(outer_file(name)) for name in names if not is_uri(name)]
        survey.fault = _lost_layer(stage.GetPseudoRoot()) or survey.fault or _why_empty(survey)
        yield survey
    finally:
        # A traceback would keep the layers open, and USD would reuse them after they changed.
        del stage


def write_corrected(path: Path, survey: Survey, target: Path) -> None:
    """Write a layer that is `path`, with the survey's corrections."""
    from pxr import Sdf

    source, layer = Sdf.Layer.FindOrOpen(str(path)).pseudoRoot, Sdf.Layer.CreateAnonymous()
    # Units, axis and frame rate count only in the root layer.
    for key in set(source.ListInfoKeys()) - {"subLayers", "subLayerOffsets"}:
        layer.pseudoRoot.SetInfo(key, source.GetInfo(key))
    layer.subLayerPaths.append(path.absolute().as_posix())
    # Nothing inside an instance can be overridden.
    for place in survey.instances:
        Sdf.CreatePrimInLayer(layer, place).instanceable = False
    for place, value in dict.fromkeys(survey.corrections):
        prim = Sdf.CreatePrimInLayer(layer, place)
        if value == "Scope":
            prim.typeName = value
        else:
            Sdf.AttributeSpec(prim, "visibility", Sdf.ValueTypeNames.Token).default = value
    layer.Export(str(target))


def _first_shown(stage: Any) -> Survey:
    """The first moment that shows a surface. Proxies count only where there is nothing else."""
    start = stage.GetStartTimeCode() if stage.HasAuthoredTimeCodeRange() else None
    for with_proxies in (False, True):
        first = _survey(stage, start, with_proxies)
        if first.has_surface or first.fault:
            return first
        for time in sorted(first.changes)[:_MOST_MOMENTS]:
            later = _survey(stage, time, with_proxies)
            if later.has_surface or later.fault:
                return later
    return first


def _survey(stage: Any, time: float | None, with_proxies: bool) -> Survey:
    from pxr import Usd, UsdGeom, UsdShade

    survey = Survey(with_proxies, UsdGeom.GetStageMetersPerUnit(stage))
    moment = Usd.TimeCode.EarliestTime() if time is None else Usd.TimeCode(time)
    unwanted = {"guide"} if with_proxies else {"guide", "proxy"}
    # An `over` is visited too, since a lost reference may be what defined it.
    concrete = Usd.TraverseInstanceProxies(Usd.PrimIsActive & ~Usd.PrimIsAbstract)
    plain_prototypes: set[Any] = set()
    scattered: set[Any] = set()

    def is_shown(prim: Any) -> bool:
        imageable = UsdGeom.Imageable(prim)
        if not imageable:
            return True
        if imageable.GetPurposeAttr().Get() in unwanted:
            return False
        visibility = imageable.GetVisibilityAttr()
        is_visible = visibility.Get(moment) != "invisible"
        is_imported = visibility.ValueMightBeTimeVarying() or visibility.Get() != "invisible"
        if is_visible != is_imported:
            value = "inherited" if is_visible else "invisible"
            survey.corrections.append((str(prim.GetPath()), value))
        if not is_visible:
            survey.changes.update(_sample_times(prim, concrete))
        return is_visible

    def visit(prim: Any, is_scattered: bool) -> None:
        if prim.IsA(UsdShade.NodeGraph) or prim.IsA(UsdShade.Shader):
            return
        if not is_shown(prim):
            below = Usd.PrimRange(prim, concrete)
            survey.hides_surface = survey.hides_surface or any(map(_is_surface, below))
            return
        survey.fault = survey.fault or _lost_layer(prim) or _lost_clip(prim, survey.layers)
        if not prim.IsDefined() and not is_scattered:
            return
        survey.has_surface = survey.has_surface or _is_surface(prim)
        if _breaks_hierarchy(prim, concrete):
            survey.corrections.append((str(prim.GetPath()), "Scope"))
        # A point instancer shows its prototypes even if they lie under something that is hidden.
        for target in set(_scattered_by(prim)) - scattered:
            scattered.add(target)
            visit(target, True)
        if prim.HasVariantSets():
            sets = prim.GetVariantSets()
            survey.unselected += [one for one in sets.GetNames() if not _is_selected(sets, one)]
        prototype = prim.GetPrototype().GetPath() if prim.IsInstance() else None
        if prototype in plain_prototypes:
            return
        count = len(survey.corrections)
        for child in prim.GetFilteredChildren(concrete):
            visit(child, is_scattered)
        if prototype and len(survey.corrections) > count:
            survey.instances.append(str(prim.GetPath()))
        elif prototype:
            plain_prototypes.add(prototype)

    for root in stage.GetPseudoRoot().GetFilteredChildren(concrete):
        visit(root, False)
    return survey


def _breaks_hierarchy(prim: Any, predicate: Any) -> bool:
    """Blender skips a group with no known type, and its members lose the transforms above it."""
    from pxr import Usd, UsdGeom

    if prim.IsA(UsdGeom.Imageable) or not any(map(_is_surface, Usd.PrimRange(prim, predicate))):
        return False
    above = map(prim.GetStage().GetPrimAtPath, prim.GetPath().GetPrefixes())
    return any(one.IsA(UsdGeom.Xformable) for one in above)


def _scattered_by(prim: Any) -> list[Any]:
    from pxr import UsdGeom

    if not prim.IsA(UsdGeom.PointInstancer):
        return []
    places = UsdGeom.PointInstancer(prim).GetPrototypesRel().GetTargets()
    return list(filter(None, map(prim.GetStage().GetPrimAtPath, places)))


def _sample_times(root: Any, predicate: Any) -> list[float]:
    """When the visibility of `root`, or of anything under it, may change."""
    from pxr import Usd

    if not root.GetAttribute("visibility").GetNumTimeSamples():
        return []
    attributes = [prim.GetAttribute("visibility") for prim in Usd.PrimRange(root, predicate)]
    return [time for one in attributes if one for time in one.GetTimeSamples()]


def _is_selected(sets: Any, name: str) -> bool:
    return sets.GetVariantSelection(name) in sets.GetVariantSet(name).GetVariantNames()


def _is_surface(prim: Any) -> bool:
    from pxr import UsdGeom

    kinds = (UsdGeom.Curves, UsdGeom.Points)
    return prim.IsA(UsdGeom.Gprim) and not any(map(prim.IsA, kinds))


def _lost_layer(prim: Any) -> UnusableFileError | None:
    """A fault in the prim's own references and payloads, or in the sublayers that they bring."""
    errors = list(prim.GetPrimIndex().localErrors)
    if prim.IsPseudoRoot() or prim.HasAuthoredReferences() or prim.HasAuthoredPayloads():
        # The nodes are valid only while their index lives.
        index = prim.GetPrimIndex() if prim.IsPseudoRoot() else prim.ComputeExpandedPrimIndex()
        nodes = [index.rootNode]
        for node in nodes:
            errors += node.layerStack.localErrors
            nodes += node.children
    return fault_in("\n".join(map(str, errors))) if errors else None


def _lost_clip(prim: Any, layers: list[Path]) -> UnusableFileError | None:
    """Value clips are layers that hold a prim's animation. They are added to `layers`."""
    from pxr import Usd

    for name in prim.GetMetadata("clips") or {}:
        for clip in Usd.ClipsAPI(prim).ComputeClipAssetPaths(name):
            if not clip.resolvedPath:
                holder = next(spec for spec in prim.GetPrimStack() if spec.HasInfo("clips"))
                return unopened(clip.path, holder.layer.identifier)
            layers.append(Path(outer_file(clip.resolvedPath)))
    return None


def _why_empty(survey: Survey) -> NoSurfaceError | None:
    if survey.has_surface:
        return None
    if survey.unselected:
        name = survey.unselected[0]
        return NoSurfaceError(f"no surface: no variant of its variant set '{name}' is selected")
    if survey.hides_surface:
        return NoSurfaceError("no surface: all of its meshes are invisible, or are guides")
    return None
