"""The colours, numbers and coordinates in a material's nodes, as functions of a surface point.

A node that is not known passes its input on, and a procedural pattern gives its middle value.
"""

from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from ..core.geometry.paint import Value, constant, derived
from . import node_maths as maths
from .sampling import Sampler

# The kinds of layer that a material can ask a mesh for. An empty name means the default one.
UV, COLOUR, ATTRIBUTE, POSITION = "uv", "colour", "attribute", "position"
_RGB, _ALPHA = slice(3), slice(3, 4)
_TABLE = np.linspace(0, 1, 256).tolist()


class Tree:
    """A material's nodes, or those of a `group` node in the `outer` tree.

    It notes the mesh `layers` and the `files` that the values asked for depend on.
    """

    def __init__(self, nodes: Any, group: Any = None, outer: "Tree | None" = None) -> None:
        usable = (link for link in nodes.links if link.is_valid and not link.is_muted)
        self._feeds = {link.to_socket: link.from_socket for link in usable}
        self._group, self._outer = group, outer
        self._inner: dict[Any, Tree] = {}
        self._known: dict[Any, Value | None] = {}
        self.layers: set[tuple[str, str]] = outer.layers if outer else set()
        self.files: list[Path] = outer.files if outer else []

    def origin(self, socket: Any) -> tuple["Tree", Any]:
        """The output that feeds an input, past reroutes and groups; or the input that has none."""
        output = self._feeds.get(socket)
        if output is None:
            return self, socket
        node = output.node
        if node.type == "REROUTE":
            return self.origin(node.inputs[0])
        if node.mute:
            passed = [one.from_socket for one in node.internal_links if one.to_socket == output]
            return self.origin(passed[0]) if passed else (self, socket)
        if node.type == "GROUP_INPUT" and self._outer:
            return self._outer.origin(_twin(output, self._group.inputs))
        if node.type == "GROUP" and node.node_tree:
            for end in node.node_tree.nodes:
                if end.type == "GROUP_OUTPUT" and end.is_active_output:
                    if node not in self._inner:
                        self._inner[node] = Tree(node.node_tree, node, self)
                    return self._inner[node].origin(_twin(output, end.inputs))
        return self, output

    def value(self, socket: Any, instead: Value | None = None) -> Value:
        """What an input is given. For a missing texture: `instead`, or else its own value."""
        tree, origin = self.origin(socket)
        found = tree.output(origin) if origin.is_output else _own_value(origin)
        if found is None:
            return _own_value(socket) if instead is None else instead
        return derived(maths.grey, found) if socket.type == "VALUE" else found

    def output(self, socket: Any) -> Value | None:
        """What an output gives. None for the colour of a missing texture."""
        if socket not in self._known:
            self._known[socket] = self._output(socket.node, socket)
        return self._known[socket]

    def layer(self, kind: str, name: str = "", columns: slice = _RGB) -> Value:
        self.layers.add((kind, name))
        absent = constant(0, 0, 0) if kind == UV else constant(1, 1, 1, 1)
        return lambda spots: spots.layer((kind, name), absent)[:, columns]

    def _output(self, node: Any, output: Any) -> Value | None:
        columns = _ALPHA if output.name == "Alpha" else _RGB
        match node.type:
            case "RGB" | "VALUE":
                return _own_value(output)
            case "TEX_IMAGE":
                return self._image(node, columns)
            case "UVMAP":
                return self.layer(UV, node.uv_map)
            case "TEX_COORD":
                return self.layer(UV) if output.name == "UV" else self.layer(POSITION, output.name)
            case "VERTEX_COLOR":
                return self.layer(COLOUR, node.layer_name, columns)
            case "ATTRIBUTE":
                return self.layer(ATTRIBUTE, node.attribute_name, columns)
            case "LIGHT_PATH":
                return constant(output.name == "Is Camera Ray")
            case "FRESNEL" | "LAYER_WEIGHT":
                return constant(0.2)
            case "NEW_GEOMETRY" if output.name == "Backfacing":
                return constant(0)
            case "AMBIENT_OCCLUSION" if output.name == "AO":
                return constant(1)
            case "TEX_CHECKER" | "TEX_BRICK" if output.name == "Color":
                both = self.value(node.inputs["Color1"]), self.value(node.inputs["Color2"])
                return derived(maths.mix, constant(0.5), *both)
        inputs = [socket for socket in node.inputs if socket.enabled]
        if node.type.startswith("TEX_") or not inputs:
            return constant(0.5)
        if function := _function(node, output, columns):
            result = derived(function, *map(self.value, inputs))
            is_clamped = getattr(node, "use_clamp", False) or getattr(node, "clamp_result", False)
            return derived(lambda one: one.clip(0, 1), result) if is_clamped else result
        return self.value(next((one for one in inputs if one.type == output.type), inputs[0]))

    def _image(self, node: Any, columns: slice) -> Value | None:
        if node.image and node.image.source == "GENERATED":
            return constant(*node.image.generated_color)[:, columns]
        sampler = Sampler(node) if node.image else None
        self.files += sampler.files if sampler else []
        if not sampler or not sampler.tiles:
            return constant(1) if columns == _ALPHA else None
        is_mapped = self.origin(node.inputs[0])[1].is_output
        vector = self.value(node.inputs[0]) if is_mapped else self.layer(UV)
        # One look-up serves both the colour and the alpha.
        both = self._known.setdefault(node, lambda spots: sampler(spots.value(vector)))
        assert both is not None
        return derived(lambda colours: colours[:, columns], both)


def _function(node: Any, output: Any, columns: slice) -> Any:
    """From the values of a node's enabled inputs to that of `output`. None if it is not known."""
    match node.type:
        case "MIX" | "MIX_RGB":
            is_colour = getattr(node, "data_type", "RGBA") == "RGBA"
            blend = maths.BLENDS.get(node.blend_type if is_colour else "MIX", lambda a, b: a)
            return lambda factor, a, b: maths.mix(factor, a, blend(a, b))
        case "MATH" | "VECT_MATH":
            return maths.MATHS.get(node.operation)
        case "MAPPING" if node.vector_type in {"POINT", "TEXTURE"}:
            return partial(maths.mapping, node.vector_type)
        case "MAPPING":
            return lambda vector, *rest: maths.mapping("VECTOR", vector, constant(0), *rest)
        case "SEPXYZ" | "SEPRGB" | "SEPARATE_COLOR":
            column = list(node.outputs).index(output)
            return lambda values: maths.three(values)[:, column : column + 1]
        case "COMBXYZ" | "COMBRGB" | "COMBINE_COLOR":
            return maths.combine
        case "INVERT":
            return lambda factor, colour: maths.mix(factor, colour, 1 - colour)
        case "GAMMA":
            return maths.MATHS["POWER"]
        case "CLAMP":
            return np.clip
        case "BRIGHTCONTRAST":
            return lambda colour, bright, contrast: colour + (colour - 0.5) * contrast + bright
        case "HUE_SAT":
            return maths.hue_saturation
        case "VALTORGB":
            ramp = np.array([node.color_ramp.evaluate(at) for at in _TABLE], np.float32)
            return lambda factor: maths.looked_up(ramp[:, columns], factor[:, 0])
    return None


def _own_value(socket: Any) -> Value:
    return constant(*np.ravel(getattr(socket, "default_value", 0))[:3])


def _twin(socket: Any, others: Any) -> Any:
    return next(one for one in others if one.identifier == socket.identifier)
