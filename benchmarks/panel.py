"""Times the add-on's zip in a real Blender's window: from a search until its thumbnails are drawn.

It needs a screen, for which `xvfb-run -a` will do.
"""

import argparse
import importlib
import os
import statistics
import subprocess
import sys
import tempfile
import time
import traceback

MODULE = "bl_ext.user_default.lookalike"
WORDS = ["barrel", "red leather sofa", "pine tree", "a small wooden boat", "Stuhl", "street lamp"]
_SECONDS_TO_SETTLE = 1.0


def say(line):
    print(f"RESULT {line}", flush=True)


def report(label, runs):
    blocked, drawn = map(statistics.median, zip(*runs, strict=True))
    say(f"{label}: click {1000 * blocked:.0f} ms, drawn {drawn:.2f} s")


def pause(seconds):
    until = time.monotonic() + seconds
    while time.monotonic() < until:
        yield


def add_bent_sheet(bpy, triangles):
    rings = round((triangles / 4) ** 0.5)
    bpy.ops.mesh.primitive_grid_add(x_subdivisions=2 * rings, y_subdivisions=rings)
    for axis, angle in (("Z", 3.0), ("X", 4.0)):
        bend = bpy.context.object.modifiers.new("bend", "SIMPLE_DEFORM")
        bend.deform_method, bend.deform_axis, bend.angle = "BEND", axis, angle


def measure(bpy, area, index):
    """A generator, which lets Blender's loop turn at each `yield`."""
    import addon_utils

    started = time.monotonic()
    addon_utils.enable(MODULE, default_set=True)
    say(f"enabling: {1000 * (time.monotonic() - started):.0f} ms")
    session = importlib.import_module(f"{MODULE}.blender_addon.session").session
    drawn = []

    def note_drawing():
        if not session.results.searching:
            drawn.append(time.monotonic())

    def settle():
        while session.busy:
            yield
        yield from pause(_SECONDS_TO_SETTLE)

    def timed(search):
        """The seconds until the click is over, and until the answer's thumbnails are drawn."""
        drawn.clear()
        started = time.monotonic()
        search()
        blocked = time.monotonic() - started
        while not drawn:
            yield
        assert session.results.tiles, session.results.error
        yield from settle()
        return blocked, drawn[0] - started

    bpy.types.SpaceView3D.draw_handler_add(note_drawing, (), "UI", "POST_PIXEL")
    area.spaces.active.show_region_ui = True
    yield from pause(_SECONDS_TO_SETTLE)
    next(one for one in area.regions if one.type == "UI").active_panel_category = "Lookalike"
    bpy.ops.lookalike.add_library(directory=index)
    yield from settle()
    runs, search = [], bpy.context.window_manager.lookalike
    for words in WORDS:
        runs.append((yield from timed(lambda words=words: setattr(search, "words", words))))
    report("the first words", runs[:1])
    report("words", runs[1:])
    bpy.ops.lookalike.clear_words()
    for triangles in (20_000, 1_000_000, 2_000_000):
        add_bent_sheet(bpy, triangles)
        yield from settle()
        runs = []
        for _ in range(7 if triangles < 100_000 else 3):
            runs.append((yield from timed(bpy.ops.lookalike.find_similar)))
        report(f"{triangles:,} triangles", runs)
        say(f"MEMORY {os.getpid()}")
        yield from settle()
        bpy.data.objects.remove(bpy.context.object)


def run_inside(index):
    import bpy

    window = bpy.context.window_manager.windows[0]
    area = next(one for one in window.screen.areas if one.type == "VIEW_3D")
    steps = measure(bpy, area, index)

    def step():
        try:
            with bpy.context.temp_override(window=window, area=area):
                next(steps)
        except StopIteration:
            os._exit(0)
        except Exception:
            traceback.print_exc()
            os._exit(1)
        return 0.01

    bpy.app.timers.register(step, first_interval=_SECONDS_TO_SETTLE)


def report_memory(blender):
    import psutil

    helpers = psutil.Process(blender).children(recursive=True)
    sizes = " + ".join(f"{one.memory_info().rss / 1e9:.2f}" for one in helpers)
    print(f"  the idle service and its worker: {sizes} GB")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("blender", "zip", "index"):
        parser.add_argument(name, type=os.path.abspath)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        places = os.environ | dict.fromkeys(["BLENDER_USER_RESOURCES", "LOOKALIKE_HOME"], folder)
        install = "--command", "extension", "install-file", "-r", "user_default", "-e"
        subprocess.check_output([arguments.blender, "-b", *install, arguments.zip], env=places)
        script = "--factory-startup", "--python", __file__, "--", arguments.index
        with subprocess.Popen(
            [arguments.blender, *script], env=places, stdout=subprocess.PIPE, text=True
        ) as blender:
            for line in blender.stdout:
                if line.startswith("RESULT MEMORY "):
                    report_memory(int(line.split()[-1]))
                elif line.startswith("RESULT "):
                    print(line.removeprefix("RESULT "), end="")
    sys.exit(blender.returncode)


if __name__ == "__main__":
    if "bpy" in sys.modules:
        run_inside(sys.argv[-1])
    else:
        main()
