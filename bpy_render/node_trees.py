"""The node trees of materials and modifiers: their inputs, and the files that they import."""

from collections.abc import Iterator
from typing import Any

import bpy


def material_tree(material: Any) -> Any:
    """Its node tree, or None if it uses none. From Blender 5.0 on, nodes cannot be switched off."""
    return material.node_tree if bpy.app.version >= (5, 0) or material.use_nodes else None


def new_node_material(name: str) -> Any:
    material = bpy.data.materials.new(name)
    if not material.node_tree:
        material.use_nodes = True
    return material


def modifier_inputs(modifier: Any) -> dict[str, Any]:
    """The values on a geometry-nodes modifier, by socket identifier. Empty for other modifiers."""
    if modifier.type != "NODES" or not modifier.node_group:
        return {}
    items = modifier.node_group.interface.items_tree
    keys = [one.identifier for one in items if getattr(one, "in_out", "") == "INPUT"]
    # They were custom properties until Blender 5.2.
    if not hasattr(modifier, "properties"):
        return {key: modifier.get(key) for key in keys}
    sockets = modifier.properties.inputs
    return {key: getattr(getattr(sockets, key, None), "value", None) for key in keys}


def modifier_targets(modifier: Any) -> list[Any]:
    """What any modifier points at, among its other inputs if it is made of nodes."""
    names = (one.identifier for one in modifier.bl_rna.properties if one.type == "POINTER")
    return [*(getattr(modifier, name) for name in names), *modifier_inputs(modifier).values()]


def is_import(node: Any) -> bool:
    return bool(node.bl_idname.startswith("GeometryNodeImport"))


def imported_files(tree: Any, inputs: dict[str, Any]) -> Iterator[tuple[str, Any]]:
    """The stored path of each Import node that the result depends on, with the tree it is in.

    A path that nodes compute is not found.
    """
    feeds = {link.to_socket: link.from_socket for link in tree.links if not link.is_muted}

    def value_at(socket: Any) -> Any:
        if socket not in feeds:
            return getattr(socket, "default_value", None)
        origin = feeds[socket]
        if origin.node.type == "REROUTE":
            return value_at(origin.node.inputs[0])
        if origin.node.type == "GROUP_INPUT":
            return inputs.get(origin.identifier)
        return getattr(origin.node, "string", None)

    def is_switched_off(socket: Any) -> bool:
        if socket.node.bl_idname != "GeometryNodeSwitch" or socket.name == "Switch":
            return False
        choice = value_at(socket.node.inputs["Switch"])
        return choice is not None and socket.name != str(bool(choice))

    upstream: dict[Any, list[Any]] = {node: [] for node in tree.nodes}
    for link in tree.links:
        if not link.is_muted and not is_switched_off(link.to_socket):
            upstream[link.to_node].append(link.from_node)
    waiting = [one for one in tree.nodes if one.type == "GROUP_OUTPUT" and one.is_active_output]
    while waiting:
        node = waiting.pop()
        if node not in upstream:
            continue
        waiting += upstream.pop(node)
        if node.mute:
            continue
        if is_import(node) and (path := value_at(node.inputs["Path"])):
            yield path, tree
        if inner := getattr(node, "node_tree", None):
            yield from imported_files(inner, {one.identifier: value_at(one) for one in node.inputs})
