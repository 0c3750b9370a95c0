"""Messages as files in a private folder, so that neither end ever waits for the other.

A pipe holds too little for a mesh or a page of thumbnails, and a GUI cannot wait for it to drain.
"""

from pathlib import Path
from typing import Any

from ...core.files import replacing
from ..process import wire

# Replies are named by their numbers. The second file only says that a search is waiting.
REQUEST, HURRY = "request", "hurry"
# Where the service puts a picture that came as pixels.
PICTURE = "picture.png"


def post(path: Path, message: object) -> None:
    with replacing(path) as partial, partial.open("wb") as file:
        wire.send(file, message)


def collect(path: Path) -> Any:
    """The message at `path`, which is removed; None if it has not come yet."""
    if not path.exists():
        return None
    with path.open("rb") as file:
        message = wire.receive(file)
    path.unlink()
    return message
