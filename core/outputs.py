"""Files that users name as outputs. One that exists is replaced only if Lookalike wrote it."""

import csv
import json
import os
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from .descriptors.table import DESCRIPTORS
from .errors import LookalikeError
from .files import replacing
from .formats.formats import read_part
from .models.model_folder import MANIFEST, NETWORK, TRUNK, read_manifest

# The "Software" text of every PNG that is written.
SOFTWARE = "Lookalike"
CHECKPOINT, CURVES, METRICS = "checkpoint.safetensors", "curves.png", "metrics.json"
CONFUSION, EVENTS, LOG = "confusion.png", "tensorboard", "lookalike.log"
LOG_MARK = "# Training with Lookalike"
TAGS_HEADER = ["name", "path", "tag", "score", "source"]
# What a spreadsheet would take for a formula, a number, a truth value or a date.
_NOT_TEXT = re.compile(
    r"\s|[=+\-@'.(#$\d]|(true|false)$|(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\W*\d+$",
    re.IGNORECASE,
)


def check_output(path: Path, suffix: str) -> Path:
    if path.suffix.lower() != suffix:
        raise LookalikeError(f"{path} does not end in {suffix}")
    _refuse_unless(_RECOGNISERS[suffix], path)
    return path


@contextmanager
def writing_output(path: Path, suffix: str) -> Iterator[Path]:
    """As `replacing`, for a file that the user has named."""
    with replacing(check_output(path, suffix)) as partial:
        yield partial


@contextmanager
def writing_csv(path: Path) -> Iterator[Callable[[Iterable[object]], object]]:
    """A function that writes a row. Text stays text when a spreadsheet opens it."""
    # The encoding mark is what tells Excel that the file is UTF-8.
    with (
        writing_output(path, ".csv") as partial,
        partial.open("w", encoding="utf-8-sig", newline="") as file,
    ):
        writer = csv.writer(file, quoting=csv.QUOTE_NONNUMERIC)
        yield lambda row: writer.writerow(map(_cell, row))


def _cell(value: object) -> object:
    """An apostrophe keeps a spreadsheet from taking a name for a formula, a number or a date."""
    return f"'{value}" if isinstance(value, str) and _NOT_TEXT.match(value) else value


def check_model_output(folder: Path, kind: str) -> Path:
    """A model may be written over an earlier one of its kind, or over an unfinished run."""
    has_model = (folder / MANIFEST).exists()
    if has_model and read_manifest(folder)["descriptor"] != kind:
        raise LookalikeError(f"{folder} holds another kind of model; choose a new folder")
    is_half_written = any((folder / f"new-{name}").exists() for name in (NETWORK, TRUNK))
    for name in DESCRIPTORS[kind].networks:
        _refuse_unless(lambda path: has_model or is_half_written, folder / name)
    _refuse_unless(_starts_with(LOG_MARK.encode()), folder / LOG)
    if not (folder / EVENTS).is_dir() and os.path.lexists(folder / EVENTS):
        raise LookalikeError(f"{folder / EVENTS} exists, and is no folder; choose another name")
    if kind == "shape":
        _refuse_unless(_is_picture, folder / CURVES)
        _refuse_unless(_is_picture, folder / CONFUSION)
        _refuse_unless(_is_metrics, folder / METRICS)
    # A safetensors file starts with its metadata as JSON, and ours holds "notes" of the run.
    _refuse_unless(lambda path: rb'"notes":"{\"run\"' in read_part(path), folder / CHECKPOINT)
    return folder


def _refuse_unless(is_ours: Callable[[Path], bool], path: Path) -> None:
    if not os.path.lexists(path):
        return
    # Scripts reserve a name by making an empty file, and nothing is lost with that.
    with suppress(OSError, ValueError, TypeError):
        if path.is_file() and (path.stat().st_size == 0 or is_ours(path)):
            return
    raise LookalikeError(f"{path} exists, and Lookalike did not write it; choose another name")


def _is_metrics(path: Path) -> bool:
    keys = set(json.loads(path.read_bytes()))
    return "class_share" in keys or keys == {"shapes", "device", "history"}


def _is_picture(path: Path) -> bool:
    from PIL import Image

    with suppress(Image.DecompressionBombError), Image.open(path, formats=["PNG"]) as image:
        software = str(image.info.get("Software", ""))
        # Release 0.1.0 left no mark, so its plots, views and sheets are known by their layout.
        width, height = image.size
        if software:
            is_plot = software.startswith("Matplotlib") and height == 440 and width in (550, 1100)
            return software == SOFTWARE or is_plot
        if image.info:
            return False
        if image.mode == "L":
            return image.size == (784, 588) and image.getpixel((0, 0)) == 255
        is_sheet = (width % 200, height % 240) == (8, 8) and image.mode == "RGB"
        return is_sheet and image.getpixel((0, 0)) == (0x23, 0x23, 0x23)
    return False


def _starts_with(pattern: bytes) -> Callable[[Path], bool]:
    return lambda path: bool(re.match(pattern, read_part(path)))


_RECOGNISERS = {
    ".png": _is_picture,
    ".csv": _starts_with(
        rb'\xef\xbb\xbf("group","tier","name","path","triangles"|"name","path","tag","score","source")'
    ),
    ".html": _starts_with(
        rb'<!doctype html>\s+<html lang="en"><meta charset="utf-8"><title>Duplicate assets</title>'
    ),
}
