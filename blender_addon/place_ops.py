"""Operators that add a result to the scene: at the 3D cursor, or on the surface under the mouse."""

import math
from typing import Any

import bpy
from bpy_extras import view3d_utils
from mathutils import Matrix, Vector, geometry

from ..core.errors import LookalikeError
from ..headless.panel.messages import Choice
from .bringing import Bringing, active_collection, rules_of, select_only
from .result_ops import is_linkable, tooltip
from .session import session

_UP = Vector((0, 0, 1))
# A surface whose normal rises or falls less than this is a wall.
_WALL = 0.5
_NAVIGATION = ("MIDDLEMOUSE", "WHEEL", "TRACKPAD", "NUMPAD_", "NDOF_", "MOUSEROTATE")
_KEYS = "Click: drop  |  R: quarter turn  |  Shift+Wheel: turn  |  Ctrl: tilt  |  Esc: cancel"


class Add(Bringing, bpy.types.Operator):
    bl_idname = "lookalike.add"
    bl_label = "Add Asset"

    link: bpy.props.BoolProperty(options={"HIDDEN", "SKIP_SAVE"})

    @classmethod
    def description(cls, context: Any, properties: Any) -> str:
        if properties.link:
            return "Link at the 3D cursor, so that it follows changes to its .blend file"
        return tooltip(properties.tile, "Click to add a copy at the 3D cursor")

    def bring(self, context: Any) -> list[list[Any]]:
        from .placing import bring_in, move_to

        asset, holder = self.chosen_asset(), active_collection(context)
        if self.link and not is_linkable(asset):
            raise LookalikeError("Only assets in .blend files can be linked. Add a copy instead.")
        family = bring_in(asset, rules_of(asset), self.link)
        move_to(family, [holder])
        family[0].location = context.scene.cursor.location
        return [family]


class Place(Bringing, bpy.types.Operator):
    bl_idname = "lookalike.place"
    bl_label = "Place"

    point: bpy.props.FloatVectorProperty(name="Location", subtype="TRANSLATION")
    normal: bpy.props.FloatVectorProperty(default=_UP, options={"HIDDEN", "SKIP_SAVE"})
    angle: bpy.props.FloatProperty(name="Turn", subtype="ANGLE", step=500, options={"SKIP_SAVE"})
    tilt: bpy.props.BoolProperty(
        name="Tilt", description="Stand square on the surface, not upright", options={"SKIP_SAVE"}
    )

    @classmethod
    def description(cls, context: Any, properties: Any) -> str:
        return tooltip(properties.tile, "Click, then drop it on a surface in the viewport")

    def bring(self, context: Any) -> list[list[Any]]:
        self._load()
        return self._drop(context)

    def invoke(self, context: Any, event: Any) -> set[str]:
        from .loading import Before

        if context.area.type != "VIEW_3D":
            return self.execute(context)
        self._before = Before()
        try:
            self._load()
        except LookalikeError as error:
            self.report({"ERROR"}, str(error))
            return {"CANCELLED"}
        # Other add-ons may make data meanwhile, and cancelling must leave that.
        self._added = self._before.added()
        select_only(context, [self._family])
        self._follow(context, event)
        context.workspace.status_text_set(_KEYS)
        context.window.cursor_modal_set("CROSSHAIR")
        context.window_manager.modal_handler_add(self)
        return {"RUNNING_MODAL"}

    def modal(self, context: Any, event: Any) -> set[str]:
        is_press = event.value == "PRESS"
        if is_press and event.type in {"ESC", "RIGHTMOUSE"}:
            self.cancel(context)
            return {"CANCELLED"}
        if event.shift and event.type in {"WHEELUPMOUSE", "WHEELDOWNMOUSE"}:
            self.angle += math.radians(15 if event.type == "WHEELUPMOUSE" else -15)
        elif is_press and event.type == "R":
            self.angle += math.pi / 2
        elif event.type.startswith(_NAVIGATION) or (event.alt and event.type == "LEFTMOUSE"):
            return {"PASS_THROUGH"}
        if self._follow(context, event) and is_press and event.type in {"LEFTMOUSE", "RET"}:
            self._end(context)
            select_only(context, self._drop(context))
            return {"FINISHED"}
        return {"RUNNING_MODAL"}

    def cancel(self, context: Any) -> None:
        self._end(context)
        self._before.restore(self._added)
        session.notice_selection()

    def draw_options(self, assets: list[Choice]) -> None:
        super().draw_options(assets)
        for name in ("point", "angle", "tilt"):
            self.layout.prop(self, name)

    def _load(self) -> None:
        from ..bpy_render.extract import is_textured
        from ..core.geometry.alignment import front_turn
        from .placing import bring_in, shown_mesh

        asset = self.chosen_asset()
        self._family = bring_in(asset, rules_of(asset))
        mesh = shown_mesh(self._family)
        self._box = [Vector(), Vector()]
        self._own_turn = 0.0
        if len(mesh.triangles):
            self._box = list(map(Vector, mesh.bounds()))
            self._own_turn = front_turn(mesh, is_textured(self._family))

    def _drop(self, context: Any) -> list[list[Any]]:
        from .placing import move_to

        self._stand()
        move_to(self._family, [active_collection(context)])
        return [self._family]

    def _end(self, context: Any) -> None:
        context.workspace.status_text_set(None)
        context.window.cursor_modal_restore()

    def _follow(self, context: Any, event: Any) -> bool:
        """Says whether the mouse is over a view. If not, the asset waits at the 3D cursor."""
        self.tilt = event.ctrl
        self.point, self.normal = context.scene.cursor.location, _UP
        if region := _view_under(context.area, event.mouse_x, event.mouse_y):
            pixel = event.mouse_x - region.x, event.mouse_y - region.y
            start = view3d_utils.region_2d_to_origin_3d(region, region.data, pixel)
            direction = view3d_utils.region_2d_to_vector_3d(region, region.data, pixel)
            # Move the asset behind the viewer, or the ray would hit it.
            reach = max(corner.length for corner in self._box) * 2
            self._family[0].location = start - direction * (reach + 1)
            self.point, self.normal = _surface_along(context, start, direction)
        self._stand()
        return bool(region)

    def _stand(self) -> None:
        point, normal, angle = Vector(self.point), Vector(self.normal), self.angle + self._own_turn
        low, high = self._box
        self._family[0].matrix_basis = resting_on(point, normal, low, high, angle, self.tilt)


def resting_on(point: Any, normal: Any, low: Any, high: Any, angle: float, tilt: bool) -> Any:
    """The matrix that stands a box on a floor, backs it against a wall, or hangs it up."""
    turn, middle = Matrix.Rotation(angle, 3, "Z"), (low + high) / 2
    contact = Vector((middle.x, middle.y, low.z))
    if tilt:
        turn = _UP.rotation_difference(normal).to_matrix() @ turn
    elif normal.z < -_WALL:
        contact.z = high.z
    elif normal.z < _WALL:
        turn = Matrix.Rotation(math.atan2(normal.x, -normal.y), 3, "Z") @ turn
        outward = turn.transposed() @ Vector((normal.x, normal.y, 0)).normalized()
        depth = sum(abs(outward[axis]) * (high - middle)[axis] for axis in range(2))
        contact = middle - outward * depth
    return Matrix.Translation(point) @ turn.to_4x4() @ Matrix.Translation(-contact)


def _view_under(area: Any, x: int, y: int) -> Any:
    """The sidebar lies over the view, and a quad view has four."""
    under = [
        region
        for region in area.regions
        if 0 <= x - region.x < region.width and 0 <= y - region.y < region.height
    ]
    if any(region.type == "UI" for region in under):
        return None
    return next((region for region in under if region.type == "WINDOW"), None)


def _surface_along(context: Any, start: Any, direction: Any) -> tuple[Any, Any]:
    """A point and its normal: on an object, or else on the grid, or level with the 3D cursor."""
    is_hit, point, normal, *_ = context.scene.ray_cast(
        context.evaluated_depsgraph_get(), start, direction
    )
    if is_hit:
        return point, -normal if normal.dot(direction) > 0 else normal
    point = geometry.intersect_line_plane(start, start + direction, Vector(), _UP)
    if point is None or abs(direction.z) < 0.02 or (point - start).dot(direction) < 0:
        point = start + direction * (context.scene.cursor.location - start).dot(direction)
    return point, _UP


CLASSES = (Add, Place)
