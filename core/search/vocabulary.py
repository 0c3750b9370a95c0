"""The built-in tags, and a studio's own. The add-on imports this, so it stays light."""

import csv
from functools import cache
from pathlib import Path

from ..errors import LookalikeError
from ..files import SHIPPED
from ..formats.formats import read_text
from ..index.spelling import split_words, wanted_words

VOCABULARY = SHIPPED / "vocabulary"
GROUPS = ("things", "materials", "styles")
MAX_TAGS, _MAX_BYTES, _MAX_LINE = 20_000, 4_000_000, 20_000
# Blender's primitives, and what artists call any stand-in.
_MEANINGLESS = """
    cube box plane sphere uv icosphere cylinder cone torus circle grid monkey curve text mesh object
    block blockout greybox graybox whitebox proxy placeholder temp test prop model asset root part
"""


def read_vocabulary(path: Path) -> list[str]:
    """A tag a line. Blank lines, and repeats in any letter case, are passed over."""
    if not path.is_file():
        raise LookalikeError(f"there is no vocabulary file {path}")
    if path.stat().st_size > _MAX_BYTES:
        raise LookalikeError(f"{path} is too large for a list of tags")
    text = read_text(path)
    if "\ufffd" in text or "\0" in text:
        raise LookalikeError(f"{path} is not UTF-8 text; save it as that, with a tag on each line")
    tags: dict[str, str] = {}
    for number, line in enumerate(text.splitlines(), 1):
        if len(line) > _MAX_LINE:
            raise LookalikeError(f"{path}, line {number} is too long for a tag")
        # A spreadsheet's column has quotes, and a separator for each empty cell beside it. Lines
        # are parsed one by one, or a quote that is never closed would swallow all that follow.
        (row,) = csv.reader([line], skipinitialspace=True)
        cells = list(filter(None, (" ".join(cell.split()).strip("; ") for cell in row)))
        if len(cells) > 1 or ";" in "".join(cells):
            raise LookalikeError(f"{path}, line {number}: put each tag on a line of its own")
        for tag in cells:
            tags.setdefault(tag.casefold(), tag)
    if not 0 < len(tags) <= MAX_TAGS:
        raise LookalikeError(f"{path} has {len(tags):,} tags; it must have 1 to {MAX_TAGS:,}")
    return list(tags.values())


def built_in(group: str) -> list[str]:
    return read_vocabulary(VOCABULARY / f"{group}.txt")


def meaningful_words(name: str) -> str:
    """What an object's name says that it is: "chair" for "chair_blockout.003", else nothing."""
    nouns, others = _known_words()
    written = f" {' '.join(split_words(name))} "
    # A cone is a primitive, but a traffic cone is a thing.
    kept = " ".join(tag for tag in _phrases() if f" {tag} " in written).split()
    words = [word for word in written.split() if word in kept or word not in _MEANINGLESS.split()]
    forms = {word: set().union(*wanted_words(word).values()) for word in words if len(word) > 1}
    if all(nouns.isdisjoint(own) for own in forms.values()):
        return ""
    return " ".join(word for word, own in forms.items() if not others.isdisjoint(own))


@cache
def _phrases() -> list[str]:
    return [tag for tag in built_in("things") if " " in tag]


@cache
def _known_words() -> tuple[set[str], set[str]]:
    """The words that can name a thing, and all the words of the built-in tags."""
    things = list(map(split_words, built_in("things")))
    # A pine tree may be called a pine, but an office chair is no office.
    nouns = {words[-1] for words in things} | {words[0] for words in things if words[-1] == "tree"}
    return nouns, {word for group in GROUPS for tag in built_in(group) for word in split_words(tag)}
