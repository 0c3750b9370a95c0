"""Times the add-on's zip in a real Blender: from a search to its thumbnails, and its start.

It runs Blender in the background and drives the panel's timer by hand, so drawing the viewport,
which is not the add-on's work, is left out.
"""

import argparse
import importlib
import os
import statistics
import subprocess
import sys
import tempfile
import time

MODULE = "bl_ext.user_default.lookalike"
WORDS = ["barrel", "red leather sofa", "pine tree", "a small wooden boat", "Stuhl", "street lamp"]


def measure(index):
    import addon_utils
    import bpy

    started = time.monotonic()
    addon_utils.enable(MODULE, default_set=True)
    print(f"RESULT enabling: {1000 * (time.monotonic() - started):.0f} ms")
    session = importlib.import_module(f"{MODULE}.blender_addon.session").session
    bpy.ops.lookalike.add_library(directory=index)

    def wait(condition):
        longest = 0
        while not condition():
            started = time.monotonic()
            interval = session.tick()
            longest = max(longest, time.monotonic() - started)
            time.sleep(0 if condition() else interval or 0)
        return longest

    wait(lambda: not session.busy)
    waits = []
    for words in WORDS:
        started = time.monotonic()
        bpy.context.window_manager.lookalike.words = words
        wait(lambda: not session.results.searching)
        waits.append(time.monotonic() - started)
        assert session.results.tiles, session.results.error
        wait(lambda: not session.busy)
    first, *warm = waits
    print(
        f"RESULT words: {statistics.median(warm):.2f} s to thumbnails, {max(warm):.2f} s at most, "
        f"and {first:.2f} s the first time"
    )
    bpy.ops.lookalike.clear_words()
    for triangles in (20_000, 1_000_000, 2_000_000):
        rings = round((triangles / 4) ** 0.5)
        bpy.ops.mesh.primitive_grid_add(x_subdivisions=2 * rings, y_subdivisions=rings)
        for axis, angle in (("Z", 3.0), ("X", 4.0)):
            bend = bpy.context.object.modifiers.new("bend", "SIMPLE_DEFORM")
            bend.deform_method, bend.deform_axis, bend.angle = "BEND", axis, angle
        bpy.context.view_layer.update()
        waits, blocks = [], []
        for _ in range(5 if triangles < 100_000 else 3):
            started = time.monotonic()
            bpy.ops.lookalike.find_similar()
            blocked = time.monotonic() - started
            blocks.append(max(blocked, wait(lambda: not session.results.searching)))
            waits.append(time.monotonic() - started)
            assert session.results.tiles, session.results.error
            wait(lambda: not session.busy)
        print(
            f"RESULT {triangles:,} triangles: {statistics.median(waits):.2f} s to thumbnails, "
            f"main thread blocked {1000 * statistics.median(blocks):.0f} ms"
        )
        bpy.data.objects.remove(bpy.context.object)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("blender", "zip", "index"):
        parser.add_argument(name, type=os.path.abspath)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:

        def blender(*words):
            places = dict.fromkeys(["BLENDER_USER_RESOURCES", "LOOKALIKE_HOME"], folder)
            command = [arguments.blender, "--background", *words]
            return subprocess.check_output(command, env=os.environ | places, text=True)

        blender("--command", "extension", "install-file", "-r", "user_default", "-e", arguments.zip)
        script = "--python-exit-code", "1", "--python", __file__, "--", arguments.index
        for line in blender("--factory-startup", *script).splitlines():
            if line.startswith("RESULT "):
                print(line.removeprefix("RESULT "))


if __name__ == "__main__":
    if "bpy" in sys.modules:
        measure(sys.argv[-1])
    else:
        main()
