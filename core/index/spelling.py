"""The words in names as people write them, such as "SM_OldCar01".

Indexes store what `fold`, `split_words` and `findable_words` give, so a change to those needs a
new format that writes the words again.
"""

import re
import unicodedata
from collections.abc import Iterator
from functools import lru_cache
from itertools import pairwise

_ACCENTS = re.compile("[\u0300-\u036f]")
# Unicode does not take these for letters with accents.
_STROKES = str.maketrans("øłđ\u0131", "oldi")
# Chinese and Japanese, which are written without spaces.
_UNSPACED = re.compile("[\u3005\u3040-\u30ff\u3400-\u9fff\U00020000-\U000323af]")
# These match a text's classes of characters, which `_Classes` gives.
_RUN = re.compile("[Aa]+|0+|u+")
_WORD = re.compile("A+(?!a)|A?a+|0+|u+")
_PLURAL_ENDINGS = [
    ("(s|x|z|ch|sh|o)$", r"\1es"),
    ("([^aeiou])y$", r"\1ies"),
    ("(l|ea|oa|ar|oo)f$", r"\1ves"),
    ("ife$", "ives"),
    ("([^s])$", r"\1s"),
]


class _Classes(dict[int, str]):
    """For `str.translate`: "A" a capital, "a" another letter, "0" a digit, "u" unspaced."""

    def __missing__(self, code: int) -> str:
        category = unicodedata.category(chr(code))
        if category[0] == "N":
            self[code] = "0"
        elif category[0] not in "LM" or 0xFE00 <= code <= 0xFE0F:  # These only style an emoji.
            self[code] = " "
        elif _UNSPACED.match(chr(code)):
            self[code] = "u"
        else:
            self[code] = "A" if category == "Lu" else "a"
        return self[code]


_CLASSES = _Classes()


def fold(text: str) -> str:
    """Without case or accents."""
    if text.isascii():
        return text.lower()
    return _unaccented(_unaccented(text).casefold()).translate(_STROKES)


def split_words(text: str) -> list[str]:
    """The folded words, in order."""
    return [word for _, words in _runs(text) for word in words]


def findable_words(text: str) -> list[str]:
    """Those that find the text: "OldCar" also has "oldcar", and unspaced text has its pieces."""
    found: list[str] = []
    for run, words in _runs(text):
        found += [*run, *_pairs(run)] if _UNSPACED.match(run) else [*words, run]
    return found


def wanted_words(text: str) -> dict[str, set[str]]:
    """Each word of a query, with the findable words of which any one answers it."""
    wanted: dict[str, set[str]] = {}
    for run, words in _runs(text):
        if _UNSPACED.match(run):
            wanted |= {pair: {pair} for pair in _pairs(run) or [run]}
        else:
            wanted |= {word: _forms(word) | _forms(run) for word in words}
    return wanted


def _runs(text: str) -> Iterator[tuple[str, list[str]]]:
    """Each unbroken run of letters or of digits, with the words in it."""
    text = _unaccented(text)
    classes = text.translate(_CLASSES)
    for run in _RUN.finditer(classes):
        words = [
            fold(text[one.start() : one.end()]) for one in _WORD.finditer(classes, *run.span())
        ]
        yield "".join(words), words


def _unaccented(text: str) -> str:
    if text.isascii():
        return text
    return unicodedata.normalize("NFC", _ACCENTS.sub("", unicodedata.normalize("NFKD", text)))


def _pairs(run: str) -> list[str]:
    return [first + second for first, second in pairwise(run)]


@lru_cache(256)
def _forms(word: str) -> set[str]:
    """The word in the singular and the plural. Stemming would also join "universe" to others."""
    guesses = [word[:-1], word[:-2], word[:-3] + "y", word[:-3] + "f", word[:-3] + "fe"]
    return {word, *_plurals(word), *(guess for guess in guesses if word in _plurals(guess))}


def _plurals(word: str) -> set[str]:
    if not re.fullmatch("[a-z]{2,}", word):
        return set()
    return {re.sub(ending, plural, word) for ending, plural in _PLURAL_ENDINGS} - {word}
