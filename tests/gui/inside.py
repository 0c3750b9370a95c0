"""Runs inside Blender's GUI: evaluates the expressions that the test leaves in a folder."""

import importlib
import json
import os
import traceback
from pathlib import Path

import bpy

FOLDER = Path(os.environ["LOOKALIKE_GUI_FOLDER"])
session = importlib.import_module("bl_ext.user_default.lookalike.blender_addon.session").session
scope = {"bpy": bpy, "session": session}


def answer():
    question = FOLDER / "question"
    if question.exists():
        *statements, expression = question.read_text().splitlines()
        question.unlink()
        window = bpy.context.window_manager.windows[0]
        area = max(window.screen.areas, key=lambda area: (area.type == "VIEW_3D", area.width))
        scope.update(area=area, sidebar=next(one for one in area.regions if one.type == "UI"))
        region = next(one for one in area.regions if one.type == "WINDOW")
        try:
            with bpy.context.temp_override(window=window, area=area, region=region):
                exec("\n".join(statements), scope)
                reply = {"value": eval(expression, scope)}
        except Exception:
            reply = {"error": traceback.format_exc()}
        (FOLDER / "partial").write_text(json.dumps(reply, default=str))
        (FOLDER / "partial").replace(FOLDER / "answer")
    return 0.05


bpy.app.timers.register(answer, persistent=True)
