"""The package as users install it, for each Python in LOOKALIKE_TEST_PYTHONS."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
PYTHONS = os.environ.get("LOOKALIKE_TEST_PYTHONS", "").split()


@pytest.mark.timeout(1200)
@pytest.mark.parametrize("python", PYTHONS)
def test_a_wheel_and_a_git_url_run_without_torch(python, library, tmp_path):
    def run(*words):
        return subprocess.check_output(list(map(str, words)), cwd=tmp_path, text=True)

    run(python, "-m", "venv", "venv")
    tools, address = tmp_path / "venv" / "bin", f"git+{ROOT.as_uri()}"
    run(sys.executable, "-m", "pip", "wheel", "--no-deps", address)
    for number, source in enumerate([next(tmp_path.glob("*.whl")), address]):
        run(tools / "pip", "uninstall", "--yes", "lookalike")
        run(tools / "pip", "install", "--no-compile", source)
        assert "torch" not in run(tools / "pip", "list")
        run(tools / "lookalike", "index", library / "lamp", "--index", number)
        query = library / "chair" / "chair0.off"
        line = run(tools / "lookalike", "search", query, "--index", number, "--json")
        assert len(json.loads(line)["results"]) == 3
