"""Splitting names into words."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from lookalike.core.index.spelling import findable_words, split_words, wanted_words


def finds(query, name):
    return all(forms & set(findable_words(name)) for forms in wanted_words(query).values())


@given(st.lists(st.from_regex(r"[a-zéжω]{2,6}", fullmatch=True), min_size=1), st.data())
def test_words_come_back_however_they_were_joined(words, data):
    name, expected = "", []
    for word in words:
        gap = data.draw(st.sampled_from(["", "_", ".", " ", " - ", "\u00a0", "\n", "07"]))
        cases = [str.capitalize, str.lower] if gap else [str.capitalize]
        name += gap + data.draw(st.sampled_from(cases))(word)
        expected += [gap] if gap.isdigit() else []
        expected.append(word.replace("é", "e"))
    assert split_words(name) == expected


@given(st.text())
def test_any_text_finds_itself_by_words_that_are_never_syntax(text):
    assert finds(text, text)
    assert all(word.isalnum() for word in findable_words(text) if word.isascii())


@pytest.mark.parametrize(
    ("query", "name", "is_found"),
    [
        ("car", "SM_OldCar01", True),
        ("car", "cardboard", False),
        ("oldcar", "OldCar", True),
        ("OldCar", "oldcar", True),
        ("map", "HDRIMap", True),
        ("tv", "TVs", True),
        ("STRASSE", "Straße", True),
        ("lodz", "Łódź", True),
        ("cafe\u0301", "\uff23\uff41\uff46é", True),
        ("barrels", "barrel", True),
        ("box", "Boxes", True),
        ("shelves", "shelf", True),
        ("knife", "knives", True),
        ("berries", "berry", True),
        ("cares", "car", False),
        ("caves", "cafe", False),
        ("building", "build", False),
        ("椅子", "木製の椅子01", True),
        ("椅", "木椅子", True),
        ("子椅", "木椅子", False),
        ("ソファ", "革ｿﾌｧ", True),
        ("ガス", "カス", False),
    ],
)
def test_what_a_query_finds(query, name, is_found):
    assert finds(query, name) == is_found
