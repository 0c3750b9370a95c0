"""Fetching a checkpoint from a stand-in for Hugging Face on this machine."""

import hashlib
import random
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

import pytest
from huggingface_hub import constants, try_to_load_from_cache

from lookalike.core.errors import ModelError
from lookalike.core.models import downloads
from lookalike.core.models.downloads import WEIGHTS, Checkpoint, Content, fetch_file, fetch_weights

PART = 1 << 19
DATA = random.Random(0).randbytes(4 * PART)
CONTENT = Content(len(DATA), hashlib.sha256(DATA).hexdigest())
TINY = Checkpoint("tests/tiny", "a" * 40, {WEIGHTS: CONTENT, "tokenizer.model": CONTENT})
# The command line, with `info` standing in for a command that needs the weights.
COMMAND = f"""
import sys
from lookalike.core.models.downloads import CHECKPOINTS, Checkpoint, Content, fetch_weights
from lookalike.headless import cli
from lookalike.headless.commands import info, output

CHECKPOINTS["tiny"] = {TINY!r}
info.run = lambda _: output.emit({{"size": fetch_weights("tiny").stat().st_size}}) or 0
sys.exit(cli.main(["info", "--json"]))
"""


class Hub(BaseHTTPRequestHandler):
    """Redirects as the real one does, and then answers as the server's next `mishaps` says."""

    def do_GET(self):
        if "/resolve/" in self.path:
            self.send_response(302)
            self.send_header("Location", "/store")
            self.end_headers()
            return
        mishap = self.server.mishaps.pop(0) if self.server.mishaps else ""
        start = int(self.headers.get("Range", "bytes=0-")[6:-1])
        self.server.starts.append(start)
        if mishap == "busy":
            self.send_error(503)
            return
        body = DATA if mishap == "no ranges" else DATA[start:]
        self.send_response(200 if len(body) == len(DATA) else 206)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        sent = {"cut": body[:PART], "stall": body[:PART], "garbled": body[::-1]}
        self.wfile.write(sent.get(mishap, body))
        if mishap == "stall":
            self.rfile.read()

    def log_message(self, *_):
        pass


@pytest.fixture
def hub(tmp_path, monkeypatch):
    with ThreadingHTTPServer(("127.0.0.1", 0), Hub) as server:
        server.mishaps, server.starts = [], []
        server.url = f"http://127.0.0.1:{server.server_port}"
        places = {"HF_ENDPOINT": server.url, "HF_HUB_CACHE": str(tmp_path)}
        switches = {"HF_HUB_OFFLINE": "0", "HF_HUB_DISABLE_IMPLICIT_TOKEN": "1", "no_proxy": "*"}
        for name, value in (places | switches).items():
            monkeypatch.setenv(name, value)
        # This process read those variables when it imported the library.
        template = server.url + "/{repo_id}/resolve/{revision}/{filename}"
        monkeypatch.setattr(constants, "ENDPOINT", server.url)
        monkeypatch.setattr(constants, "HUGGINGFACE_CO_URL_TEMPLATE", template)
        monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path))
        monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)
        monkeypatch.setattr(constants, "HF_HUB_DISABLE_IMPLICIT_TOKEN", True)
        monkeypatch.setitem(downloads.CHECKPOINTS, "tiny", TINY)
        monkeypatch.setattr(downloads, "_PAUSES", (0, 0))
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()


def test_the_command_line_tells_resumes_after_a_kill_and_is_then_silent(hub, tmp_path):
    command = [sys.executable, "-c", COMMAND]
    hub.mishaps = ["stall"]
    with subprocess.Popen(command, stderr=subprocess.PIPE) as first:
        while sum(one.stat().st_size for one in tmp_path.rglob("*.partial")) < PART:
            assert first.poll() is None
        first.kill()
    second, third = (subprocess.run(command, capture_output=True, text=True) for _ in range(2))
    assert hub.starts == [0, PART]
    assert second.stdout == third.stdout == f'{{"size": {len(DATA)}}}\n'
    told = ["tests/tiny", "(2 MB)", hub.url, str(tmp_path), "Going on", "2.10M/2.10M"]
    assert [words for words in told if words not in second.stderr] == []
    assert third.stderr == ""


@pytest.mark.parametrize(
    ("mishaps", "starts"),
    [(["cut", "busy", "busy", "cut", "busy"], [0, 1, 1, 1, 2, 2]), (["cut", "no ranges"], [0, 1])],
)
def test_a_broken_connection_is_taken_up_again_without_a_word(hub, capfd, mishaps, starts):
    hub.mishaps = mishaps
    path = fetch_file("tiny", "tokenizer.model")
    assert (path.read_bytes() == DATA, hub.starts) == (True, [start * PART for start in starts])
    assert try_to_load_from_cache("tests/tiny", path.name, revision=TINY.revision) == str(path)
    assert capfd.readouterr() == ("", "")


def test_two_at_once_fetch_it_once(hub):
    with ThreadPoolExecutor() as pool:
        (path,) = set(pool.map(fetch_weights, ["tiny"] * 2))
    assert (path.read_bytes() == DATA, hub.starts) == (True, [0])


@pytest.mark.parametrize(
    ("mishaps", "message", "next_start"),
    [(["cut", *["busy"] * 3], "503", PART), (["cut", "garbled"], "not the expected file", 0)],
)
def test_the_run_after_a_failure_succeeds(hub, mishaps, message, next_start):
    hub.mishaps = mishaps
    with pytest.raises(ModelError, match=message):
        fetch_weights("tiny")
    assert (fetch_weights("tiny").read_bytes() == DATA, hub.starts[-1]) == (True, next_start)


def test_no_connection_and_offline_mode_are_named(hub, monkeypatch):
    hub.shutdown()
    hub.server_close()
    with pytest.raises(ModelError, match=r"no connection.*Connect to the internet"):
        fetch_weights("tiny")
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    with pytest.raises(ModelError, match="HF_HUB_OFFLINE is set"):
        fetch_weights("tiny")


def test_a_disk_without_room_is_named_before_anything_is_fetched(hub, monkeypatch):
    monkeypatch.setattr(downloads.shutil, "disk_usage", lambda _: SimpleNamespace(free=1_000_000))
    with pytest.raises(ModelError, match=r"\(2 MB\).*only 1 MB free.*HF_HOME"):
        fetch_weights("tiny")
    assert hub.starts == []


def test_a_write_that_fails_is_named_and_the_next_run_goes_on(hub):
    resource = pytest.importorskip("resource")
    usual = resource.getrlimit(resource.RLIMIT_FSIZE)
    limited = f"import resource; resource.setrlimit(resource.RLIMIT_FSIZE, {(PART, usual[1])})"
    done = subprocess.run([sys.executable, "-c", limited + COMMAND], capture_output=True, text=True)
    assert (done.returncode, "File too large. Mend that" in done.stderr) == (1, True)
    assert (fetch_weights("tiny").read_bytes() == DATA, hub.starts) == (True, [0, PART])
