"""Where Lookalike's own files go, and writing them so that nobody sees half of one."""

import hashlib
import json
import os
import re
import shutil
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

# The folder that holds the four packages, which in the add-on is the extension's own.
ROOT = Path(__file__).parent.parent
SHIPPED = Path(__file__).parent / "shipped"


@contextmanager
def replacing(target: Path) -> Iterator[Path]:
    """A path to write a file or a new folder at, which becomes `target` if the block succeeds."""
    target.parent.mkdir(parents=True, exist_ok=True)
    partial = target.with_name(f".{uuid.uuid4().hex[:8]}-{target.name}")
    try:
        yield partial
        replace_file(partial, target)
    finally:
        if partial.is_dir():
            shutil.rmtree(partial)
        else:
            partial.unlink(missing_ok=True)


def replace_file(new: Path, target: Path) -> None:
    # Windows and SMB refuse to replace a file for the moment that someone is reading it.
    for pause in (0.05, 0.2, 1.0):
        with suppress(PermissionError):
            new.replace(target)
            return
        time.sleep(pause)
    new.replace(target)


def is_storable(text: str) -> bool:
    """False for a file's name or an argument whose bytes were not valid UTF-8."""
    return text.isascii() or not re.search("[\ud800-\udfff]", text)


def fingerprint(*values: object) -> str:
    """A file name that stands for `values`."""
    return hashlib.sha256(json.dumps(values, sort_keys=True).encode()).hexdigest()[:16]


def user_folder(purpose: str) -> Path:
    """The per-user folder for "data" or "cache". LOOKALIKE_HOME moves both."""
    if home := os.environ.get("LOOKALIKE_HOME"):
        return Path(home).resolve() / purpose
    import platformdirs

    find = platformdirs.user_cache_path if purpose == "cache" else platformdirs.user_data_path
    return find("lookalike", appauthor=False)
