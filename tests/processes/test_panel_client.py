"""The panel's client, with a stand-in for its service that never answers."""

import subprocess
import sys
import tempfile
from contextlib import closing

import pytest

from lookalike.headless.panel import spool
from lookalike.headless.panel.client import Client
from lookalike.headless.panel.messages import EditTags
from lookalike.headless.process.launch import Blender

ADD, REMOVE = EditTags([], [], ["old"], []), EditTags([], [], [], ["old"])


@pytest.fixture
def client(tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    monkeypatch.setattr(Blender, "find", lambda: Blender())
    with closing(Client()) as client:
        yield client


@pytest.fixture
def failing_start(monkeypatch):
    def start(*_):
        raise OSError("no more processes")

    monkeypatch.setattr(Blender, "start", start)


def test_edits_keep_their_order_when_the_service_dies(client, tmp_path, monkeypatch):
    services = []

    def start(*_):
        command = [sys.executable, "-c", "import sys; sys.stdin.read()"]
        services.append(subprocess.Popen(command, stdin=subprocess.PIPE))
        return services[-1]

    monkeypatch.setattr(Blender, "start", start)
    client.ask(ADD)
    client.ask(REMOVE)
    services[0].kill()
    services[0].wait()
    assert client.poll() == []
    (sent,) = tmp_path.glob(f"*/{spool.REQUEST}")
    assert (len(services), spool.collect(sent)) == (2, ADD)


def test_a_failed_start_leaves_no_folder(client, failing_start, tmp_path):
    client.ask(ADD)
    ((_, done),) = client.poll()
    assert "no more processes" in done.error
    assert list(tmp_path.iterdir()) == []


def test_closing_forgets_a_request_that_could_not_be_sent(client, failing_start):
    client.ask(ADD)
    client.close()
    assert (client.busy, client.poll()) == (False, [])
