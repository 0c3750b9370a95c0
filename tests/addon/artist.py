"""Working the installed add-on in this process's bpy, which has no window and runs no timers."""

import importlib
import time
from contextlib import contextmanager

import bpy
from layouts import draw_panels

from lookalike.headless import api

# It can be found only once bpy has been imported.
addon_utils = importlib.import_module("addon_utils")
MODULE = "bl_ext.tests.lookalike"


def addon(module):
    return importlib.import_module(f"{MODULE}.blender_addon.{module}")


def settle(session):
    deadline = time.monotonic() + 100
    while session.tick() and session.busy:
        assert time.monotonic() < deadline
        time.sleep(0.01)
    assert not session.notice


def shown(session):
    settle(session)
    assert not session.results.error
    return [tile.asset.name for tile in session.results.tiles]


def find(session, *objects):
    bpy.context.view_layer.update()
    for member in bpy.context.view_layer.objects:
        member.select_set(member in objects)
    bpy.context.view_layer.objects.active = objects[0]
    assert bpy.ops.lookalike.find_similar() == {"FINISHED"}
    return shown(session)


@contextmanager
def shared(session, root, index):
    api.index_folders(root, index)
    bpy.ops.lookalike.add_library(directory=str(index))
    try:
        yield
    finally:
        bpy.ops.lookalike.remove_library(index=str(index))
        settle(session)


def panel_texts():
    return draw_panels([one for module in addon("registration").PANELS for one in module.CLASSES])


def panel_text():
    return " ".join(panel_texts())
