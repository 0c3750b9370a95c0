"""SigLIP 2's text network, which puts words into the space of its view network."""

import json
import zlib
from pathlib import Path

import numpy as np

from ..errors import ModelError
from ..files import SHIPPED
from ..geometry.mesh import Array
from .default_models import EMPTY_TRUNK, built_once, cache_folder, fill_trunk
from .downloads import fetch_file, fetch_weights
from .model_folder import TRUNK
from .runtime import open_network
from .text_table import WIDTH, Table, shrink_table
from .text_tokens import TOKENIZER, Tokenizer

CHECKPOINT = "siglip2-base"
# The package has an empty graph here, and the add-on has the built model.
SHIPPED_TEXT = SHIPPED / "text"
# It is a shipped file so that a change to it gives the built model a new folder.
_SETTINGS = "settings.json"
# The size and checksum that each file had when it was built.
_CONTENTS = "contents.json"


class TextModel:
    def __init__(self, folder: Path, threads: int = 1) -> None:
        self._tokenizer = Tokenizer(folder / TOKENIZER)
        self._table = Table(folder)
        self._network = open_network(folder, threads, TRUNK)

    def embed(self, texts: list[str]) -> Array:
        """(n, 768) float32 unit rows."""
        vectors = np.empty((len(texts), WIDTH), np.float32)
        # One at a time, because the int8 network takes its scales from the whole batch.
        for place, text in enumerate(texts):
            rows = self._table.rows(self._tokenizer.tokens(text))
            vectors[place] = self._network.run(None, {"rows": rows[None]})[0][0]
        return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)


def open_text_model(threads: int = 1) -> TextModel:
    """The first call may download the weights, and builds the model."""
    return TextModel(text_model_folder(), threads)


def is_text_model_built() -> bool:
    return not (SHIPPED_TEXT / EMPTY_TRUNK).exists() or cache_folder(SHIPPED_TEXT).exists()


def text_model_folder(thorough: bool = False) -> Path:
    """The built model's folder. A damaged one is built again, where that is possible.

    Its files' sizes are always checked, and if `thorough` their checksums too.
    """
    if (SHIPPED_TEXT / EMPTY_TRUNK).exists():
        return built_once(SHIPPED_TEXT, lambda folder, _: _is_intact(folder, thorough), _build)
    if not _is_intact(SHIPPED_TEXT, thorough):
        raise ModelError(f"the text model in {SHIPPED_TEXT} is damaged; install Lookalike again")
    return SHIPPED_TEXT


def text_model_files(folder: Path) -> list[str]:
    return [_CONTENTS, *_read_contents(folder)]


def _build(folder: Path) -> None:
    weights = fetch_weights(CHECKPOINT)
    (folder / TOKENIZER).write_bytes(fetch_file(CHECKPOINT, TOKENIZER).read_bytes())
    fill_trunk(folder, f"text-{CHECKPOINT}", weights)
    shrink_table(weights, folder, json.loads((folder / _SETTINGS).read_bytes())["table_bits"])
    files = sorted(folder.iterdir())
    contents = {file.name: [file.stat().st_size, _checksum(file)] for file in files}
    (folder / _CONTENTS).write_text(json.dumps(contents), encoding="utf-8")


def _is_intact(folder: Path, thorough: bool) -> bool:
    try:
        for name, (size, checksum) in _read_contents(folder).items():
            if (folder / name).stat().st_size != size:
                return False
            if thorough and _checksum(folder / name) != checksum:
                return False
    except (OSError, ValueError):
        return False
    return True


def _read_contents(folder: Path) -> dict[str, list[int]]:
    return json.loads((folder / _CONTENTS).read_bytes())


def _checksum(file: Path) -> int:
    return zlib.crc32(file.read_bytes())
