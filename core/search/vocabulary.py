"""The built-in tags, and a studio's own. The add-on imports this, so it stays light."""

from functools import cache
from pathlib import Path

from ..errors import LookalikeError
from ..files import SHIPPED
from ..formats.formats import read_text
from ..index.spelling import split_words, wanted_words

VOCABULARY = SHIPPED / "vocabulary"
GROUPS = ("things", "materials", "styles")
MAX_TAGS, _MAX_BYTES = 20_000, 4_000_000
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
    for line in text.splitlines():
        if tag := " ".join(line.split()):
            tags.setdefault(tag.casefold(), tag)
    if not 0 < len(tags) <= MAX_TAGS:
        raise LookalikeError(f"{path} has {len(tags):,} tags; it must have 1 to {MAX_TAGS:,}")
    return list(tags.values())


def built_in(group: str) -> list[str]:
    return read_vocabulary(VOCABULARY / f"{group}.txt")


def meaningful_words(name: str) -> str:
    """What an object's name says that it is: "chair" for "chair_blockout.003", else nothing."""
    nouns, others = _known_words()
    words = [word for word in split_words(name) if word not in _MEANINGLESS.split()]
    forms = {word: set().union(*wanted_words(word).values()) for word in words if len(word) > 1}
    if all(nouns.isdisjoint(own) for own in forms.values()):
        return ""
    return " ".join(word for word, own in forms.items() if not others.isdisjoint(own))


@cache
def _known_words() -> tuple[set[str], set[str]]:
    """The words that can name a thing, and all the words of the built-in tags."""
    things = list(map(split_words, built_in("things")))
    # A pine tree may be called a pine, but an office chair is no office.
    nouns = {words[-1] for words in things} | {words[0] for words in things if words[-1] == "tree"}
    return nouns, {word for group in GROUPS for tag in built_in(group) for word in split_words(tag)}
