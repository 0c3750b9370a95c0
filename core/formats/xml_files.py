"""Parsing untrusted XML, and reporting a parser's errors as damage to the file."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any
from xml.etree import ElementTree
from xml.parsers import expat

from ..errors import UnusableFileError


def xml_parser() -> Any:
    """An expat parser that refuses entities. A name in a namespace reads "namespace}name"."""

    def refuse(*_: object) -> None:
        raise UnusableFileError("its XML declares entities, which are never expanded")

    parser = expat.ParserCreate(namespace_separator="}")
    parser.buffer_text = True
    parser.EntityDeclHandler = refuse
    return parser


def local_name(name: str) -> str:
    return name.rpartition("}")[2]


def parse_xml(text: str | bytes) -> ElementTree.Element:
    """The tree, with no namespaces in its tags."""
    parser, tree = xml_parser(), ElementTree.TreeBuilder()
    parser.StartElementHandler = lambda name, values: tree.start(local_name(name), values)
    parser.EndElementHandler = lambda name: tree.end(local_name(name))
    parser.CharacterDataHandler = tree.data
    parser.Parse(text, True)
    return tree.close()


@contextmanager
def naming_damage(kind: str, *more: type[Exception]) -> Iterator[None]:
    """Turn what a reader trips over in a damaged file into an error for users."""
    damage: tuple[type[Exception], ...] = (
        LookupError,
        ValueError,
        TypeError,
        AttributeError,
        ArithmeticError,
        *more,
    )
    try:
        yield
    except expat.ExpatError as error:
        raise UnusableFileError(f"damaged, cut off or not {kind}: in its XML, {error}") from error
    except RecursionError as error:
        raise UnusableFileError(f"damaged {kind}: a part of it contains itself") from error
    except damage as error:
        cause = f"{error} is missing" if isinstance(error, KeyError) else str(error)
        raise UnusableFileError(f"damaged, cut off or not {kind}: {cause[:200]}") from error
