"""Starting a background Blender: this Python with its bpy wheel, or a real executable."""

import json
import os
import shutil
import subprocess
import sys
from dataclasses import asdict, dataclass
from importlib import util
from pathlib import Path
from typing import IO

from ...core.errors import BlenderError

_SCRIPT = str(Path(__file__).with_name("worker_main.py"))
TRAIN_REMEDY = "install the `train` extra, or name a Python that has it with --python"
SYSTEM_LIBRARIES_REMEDY = (
    "On Debian or Ubuntu, install libgl1 libegl1 libgl1-mesa-dri libsm6 libxfixes3 libxi6 "
    "libxrender1 libxkbcommon0 libgomp1"
)


@dataclass(frozen=True)
class Start:
    """What a background process is told: to run `serve` of the headless module `role`."""

    role: str
    threads: int = 1
    renderer: str = ""
    folder: str = ""


@dataclass(frozen=True)
class Python:
    """`launcher` is the arguments with which this Python runs a program that starts the rest."""

    executable: str = sys.executable
    launcher: tuple[str, ...] = ()

    def start(self, start: Start, log: IO[bytes]) -> subprocess.Popen[bytes]:
        python = [self.executable, "-P"]
        launcher = [*python, *self.launcher] if self.launcher else []
        return _start([*launcher, *python, _SCRIPT], start, log, {})


@dataclass(frozen=True)
class Blender:
    """`executable` is empty for the wheel. `packages` is a site-packages folder to lend it."""

    executable: str = ""
    packages: str = ""

    @classmethod
    def find(cls, executable: str | Path | None = None) -> "Blender":
        """The named executable; else the Blender that this code runs in; else the wheel."""
        if executable:
            if not (found := shutil.which(executable)):
                raise BlenderError(f"{executable} is not a program that can be run")
            return cls(str(Path(found).absolute()))
        if runs_in_blender():
            runtime = util.find_spec("onnxruntime")
            packages = Path(runtime.origin).parent.parent if runtime and runtime.origin else ""
            return cls(sys.modules["bpy"].app.binary_path, str(packages))
        if not ("bpy" in sys.modules or util.find_spec("bpy")):
            raise BlenderError("no Blender: install the bpy package, or pass --blender EXE")
        return cls()

    def identity(self) -> str:
        """Changes when Blender does, which is when a file that failed deserves another try."""
        if self.executable:
            return f"{self.executable} {Path(self.executable).stat().st_mtime_ns}"
        from importlib import metadata

        return f"bpy {metadata.version('bpy')}"

    def start(self, start: Start, log: IO[bytes]) -> subprocess.Popen[bytes]:
        """With pipes to and from it."""
        if not self.executable:
            return Python().start(start, log)
        command = [self.executable, "--background", "--factory-startup", "--disable-autoexec"]
        command += ["--threads", str(start.threads), "--python-use-system-env"]
        paths = {"PYTHONPATH": self.packages, "PYTHONNOUSERSITE": "1", "PYTHONHOME": ""}
        return _start([*command, "--python", _SCRIPT, "--"], start, log, paths)


def runs_in_blender() -> bool:
    """True in the Blender application, and false beside the bpy wheel."""
    return "bpy" in sys.modules and bool(sys.modules["bpy"].app.binary_path)


def _start(
    command: list[str], start: Start, log: IO[bytes], variables: dict[str, str]
) -> subprocess.Popen[bytes]:
    environment = os.environ | variables | {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
    # For Mesa's software renderer, 0 means no thread but the caller's.
    environment["LP_NUM_THREADS"] = str(start.threads if start.threads > 1 else 0)
    return subprocess.Popen(
        [*command, json.dumps(asdict(start))],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=log,
        env=environment,
        # Ctrl-C must reach only the supervisor, or the file in hand would count as a crash.
        start_new_session=True,
        creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
    )


def renderers() -> list[str]:
    """The renderers to try, in order. LOOKALIKE_RENDERER names one to use alone."""
    known = ["offscreen", "cycles"]
    chosen = os.environ.get("LOOKALIKE_RENDERER")
    if chosen and chosen not in known:
        raise BlenderError(f"LOOKALIKE_RENDERER is '{chosen}', not one of {', '.join(known)}")
    return [chosen] if chosen else known


def core_count() -> int:
    if sys.version_info >= (3, 13):
        return os.process_cpu_count() or 1
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1
