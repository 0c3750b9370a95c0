"""Coordinates that are written as text. Blender reads "nan", "1,5" and the like without a word."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import NoReturn

import numpy as np

from ..errors import NotFiniteError, UnusableFileError
from ..geometry.mesh import Array
from .formats import format_of, text_chunks

_KEYWORDS = {"OBJ": r"\n[ \t]*+v[ \t]", "STL": r"\n[ \t]*+(?i:vertex)[ \t]"}
# A line of plain numbers, with no exponent that is too large for single precision.
_PLAIN = r"(?:[-+.0-9 \t]++|[eE](?!\+?0*(?:39|[4-9]\d|[1-9]\d\d)))*+\n"
# Old Windows programs write NaN and infinity as "1.#QNAN", "-1.#IND" and "1.#INF".
_NOT_FINITE = re.compile(r"[-+]?(nan|inf|1\.#[iqs])", re.IGNORECASE)
COMMENT = re.compile(r"#(?!(?<=1\.#)[iIqQsS]).*")
_LARGEST = float(np.finfo(np.float32).max)


def parse_numbers(text: str) -> Array:
    words = text.split()
    try:
        return finite(np.array(words, float))
    except ValueError as error:
        refuse_words(words, error)


def finite(numbers: Array) -> Array:
    if not (np.abs(numbers) <= _LARGEST).all():
        raise NotFiniteError
    return numbers


def refuse_words(words: list[str], error: ValueError) -> NoReturn:
    """Name the fault in the first of `words` that is no number."""
    for word in words:
        try:
            float(word)
        except ValueError:
            if _NOT_FINITE.match(word):
                raise NotFiniteError from error
            if re.fullmatch(r"[-+]?\d+,\d+([eE][-+]?\d+)?", word):
                cause = "its numbers have decimal commas; export it with points"
                raise UnusableFileError(cause) from error
            raise UnusableFileError(f"damaged: a coordinate holds {word[:12]!r}") from error
    raise UnusableFileError(f"damaged: {error}") from error


def check_coordinates(path: Path) -> None:
    """For OBJ and ASCII STL. What follows the three coordinates on a line does not matter."""
    unusual = re.compile(f"{_KEYWORDS[format_of(path)]}(?!{_PLAIN})(.*)")
    for chunk in text_chunks(path):
        _points(unusual.findall(chunk))


def points_in(path: Path) -> Iterator[Array]:
    """The vertices of an OBJ or ASCII STL file, as (n, 3) arrays."""
    lines = re.compile(f"{_KEYWORDS[format_of(path)]}(.*)")
    return (_points(lines.findall(chunk)) for chunk in text_chunks(path))


def shift_lines(chunk: str, kind: str, offset: Array) -> str:
    """A chunk of OBJ or ASCII STL text, with `offset` taken from its vertices."""
    pieces = re.split(f"({_KEYWORDS[kind]})(.*)", chunk)
    lines = pieces[2::3]
    pieces[2::3] = [
        " ".join([f"{x:.9g} {y:.9g} {z:.9g}", *_words(line)[3:]])
        for (x, y, z), line in zip((_points(lines) - offset).tolist(), lines, strict=True)
    ]
    return "".join(pieces)


def _words(line: str) -> list[str]:
    return (COMMENT.sub("", line) if "#" in line else line).split()


def _points(lines: list[str]) -> Array:
    # A coordinate that is left out is 0, as it is to Blender.
    text = " ".join(" ".join([*_words(line), "0", "0", "0"][:3]) for line in lines)
    return parse_numbers(text).reshape(-1, 3)
