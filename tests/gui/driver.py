"""A real Blender's window on a virtual screen, worked with real clicks and keys."""

import json
import os
import shutil
import signal
import subprocess
import time
from pathlib import Path

from PIL import ImageGrab

WIDTH, HEIGHT = 1500, 1000


def wait_for(condition, seconds=90):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.05)
    return result


def environment(folder):
    places = {
        "BLENDER_USER_RESOURCES": "user",
        "LOOKALIKE_HOME": "home",
        "LOOKALIKE_GUI_FOLDER": ".",
    }
    return os.environ | {name: str(folder / place) for name, place in places.items()}


def install(blender, folder, zip_path):
    (folder / "user").mkdir(parents=True, exist_ok=True)
    words = "--command", "extension", "install-file", "-r", "user_default", "-e", zip_path
    subprocess.run([blender, "--background", *words], env=environment(folder), check=True)


class Gui:
    def __init__(self, blender, folder):
        self.folder = folder
        screen = f"{WIDTH}x{HEIGHT}x24"
        self._screen = subprocess.Popen(
            ["Xvfb", "-displayfd", "1", "-screen", "0", screen], stdout=subprocess.PIPE
        )
        self.environment = environment(folder) | {
            "DISPLAY": f":{int(self._screen.stdout.readline())}"
        }
        script = shutil.copy(Path(__file__).with_name("inside.py"), folder)
        geometry = "--window-geometry", "0", "0", str(WIDTH), str(HEIGHT)
        with (folder / "blender.log").open("w") as log:
            self.process = subprocess.Popen(
                [blender, *geometry, "--python", script],
                env=self.environment,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )

    def close(self):
        if self.process.poll() is None:
            os.killpg(self.process.pid, signal.SIGKILL)
        self._screen.terminate()

    def ask(self, code):
        (self.folder / "next").write_text(code)
        (self.folder / "next").replace(self.folder / "question")
        wait_for((self.folder / "answer").exists)
        reply = json.loads((self.folder / "answer").read_text())
        (self.folder / "answer").unlink()
        assert "error" not in reply, reply["error"]
        return reply["value"]

    def send(self, *words):
        subprocess.run(["xdotool", *map(str, words)], env=self.environment, check=True)
        # Two turns of Blender's loop: one takes the event, the next has drawn its effect.
        time.sleep(0.2)
        self.ask("0")
        self.ask("0")

    def point(self, x, y):
        self.send("mousemove", x - 2, y, "sleep", 0.1, "mousemove", x, y)

    def click(self, x, y, button=1):
        self.point(x, y)
        self.send("click", button)

    def sidebar(self):
        """Its left and top edges on the screen, and its width."""
        x, top, width = self.ask("sidebar.x, sidebar.y + sidebar.height, sidebar.width")
        return x, HEIGHT - top, width

    def screenshot(self, name):
        self.ask("0")
        time.sleep(0.3)
        picture = ImageGrab.grab(xdisplay=self.environment["DISPLAY"])
        picture.save(self.folder / f"{name}.png")
        return picture
