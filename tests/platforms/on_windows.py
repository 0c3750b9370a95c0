"""Run by a Windows Python for `test_windows`: uses the unpacked zip, and writes what it found."""

import ctypes
import json
import os
import subprocess
import sys
import time
from pathlib import Path

FOLDER = Path(sys.argv[1]).resolve()
PACKAGES = FOLDER / "packages"
LIBRARY, INDEX, SHARED = FOLDER / "library", FOLDER / "index", FOLDER / "shared"
QUERY = LIBRARY / "lamp" / "lamp1.off"


def command_line(*words):
    command = [sys.executable, "-m", "lookalike.headless.cli", *map(str, words), "--json"]
    return json.loads(subprocess.check_output(command).splitlines()[-1])


def scores(index):
    results = command_line("search", QUERY, "--index", index)["results"]
    return {match["name"]: match["score"] for match in results}


def rewrite_keeping_size_and_time(path):
    before = path.stat()
    lines = path.read_bytes().splitlines(keepends=True)
    path.write_bytes(b"".join([*lines[:-2], lines[-1], lines[-2]]))
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))


def through_the_panel(index):
    """The priority class of the service after it has indexed, and what it then finds."""
    from lookalike.headless.panel.client import Client

    def ask(client, **request):
        client.ask(request)
        replies = []
        while client.busy:
            replies += client.poll()
            time.sleep(0.05)
        assert not any("error" in reply for reply in replies), replies
        return {key: value for reply in replies for key, value in reply.items()}

    indexer, finder = Client(draws=False), Client(draws=True)
    folders = [str(LIBRARY / "lamp"), str(LIBRARY / "chair")]
    failed = ask(indexer, do="index", folders=folders, index=str(index), retry=False)["failed"]
    priority = ctypes.windll.kernel32.GetPriorityClass(int(indexer._process._handle))
    indexer.close()
    path = str(LIBRARY / "linking.blend")
    query = {"token": 1, "path": path, "name": "linking", "kind": "file", "sources": []}
    options = {"by": "shape", "filters": {}, "count": 3, "views": False}
    tiles = ask(finder, do="search", query=query, indexes=[str(index)], **options)["tiles"]
    finder.close()
    names = [tile["formats"][0]["name"] for tile in tiles]
    return {"failed": failed, "priority": priority, "names": names}


def foreign_packages():
    """Installed packages that were loaded from elsewhere than the zip."""
    files = [str(getattr(module, "__file__", "")) for module in list(sys.modules.values())]
    inside = [file.split("site-packages\\")[1] for file in files if "site-packages\\" in file]
    return sorted({Path(Path(file).parts[0]).stem.lower() for file in inside})


def main():
    sys.path.insert(0, str(PACKAGES))
    os.environ["PYTHONPATH"] = str(PACKAGES)
    os.environ["LOOKALIKE_HOME"] = str(FOLDER / "home")
    os.environ["TMPDIR"] = os.environ["TEMP"] = os.environ["TMP"] = str(FOLDER / "temp")
    at_start = foreign_packages()
    from lookalike.headless import api

    found = {"checks": {check.check: check.ok for check in api.doctor()}}
    found["first run"] = command_line("index", LIBRARY, "--index", INDEX)
    found["scores"] = scores(INDEX)
    command_line("publish", SHARED, "--index", INDEX)
    found["published scores"] = scores(SHARED)
    rewrite_keeping_size_and_time(LIBRARY / "table" / "table0.off")
    found["updated"] = api.index_folders(LIBRARY, INDEX).updated
    found["panel"] = through_the_panel(FOLDER / "panel")
    found["foreign"] = [name for name in foreign_packages() if name not in at_start]
    (FOLDER / "found.json").write_text(json.dumps(found))


if __name__ == "__main__":
    main()
