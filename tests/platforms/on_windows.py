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
    from lookalike.core.search.queries import FileQuery, Options
    from lookalike.headless.panel.client import Client
    from lookalike.headless.panel.messages import Done, Found, Indexed, IndexFolders, Search

    def ask(request, kind):
        client.ask(request)
        replies = []
        while client.busy:
            replies += [reply for _, reply in client.poll()]
            time.sleep(0.05)
        assert replies[-1] == Done(), replies
        return next(reply for reply in replies if isinstance(reply, kind))

    client, folders = Client(), [str(LIBRARY / "lamp"), str(LIBRARY / "chair")]
    failed = list(ask(IndexFolders(folders, str(index)), Indexed).failed)
    priority = ctypes.windll.kernel32.GetPriorityClass(int(client._process._handle))
    client.close()
    query = FileQuery(LIBRARY / "linking.blend", "linking")
    found = ask(Search("1", query, [str(index)], Options(3, "shape"), False), Found)
    client.close()
    names = [model.choices[0].name for model in found.models]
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
    with api.Searcher(SHARED) as searcher:
        answers = searcher.search(words=["Stehlampe", "table2"], k=1)
        found["by words"] = [answer.results[0].name for answer in answers]
    rewrite_keeping_size_and_time(LIBRARY / "table" / "table0.off")
    found["updated"] = api.index_folders(LIBRARY, INDEX).updated
    found["panel"] = through_the_panel(FOLDER / "panel")
    found["foreign"] = [name for name in foreign_packages() if name not in at_start]
    (FOLDER / "found.json").write_text(json.dumps(found))


if __name__ == "__main__":
    main()
