"""What an asset has besides its shape, for telling copies of one shape apart."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from .files import fingerprint

TITLES = {
    "size": "Size",
    "materials": "Materials",
    "uvs": "UVs",
    "rig": "Rig",
    "animation": "Animation",
    "modifiers": "Modifiers",
    "attachments": "Lights, cameras and sockets",
    "left_out": "Left out",
    "other_content": "Other content",
    "variants": "USD variants",
}
# Is not shown. Its `files` are those that the asset's geometry comes from.
SOURCES = "sources"
_NAMES_SHOWN = 6
# Allows for the rounding of text and compressed files.
_TOLERANCE = 2e-3


@dataclass(frozen=True)
class Trait:
    """`text` is for people. It may be equal where the `digest` or the `measures` are not."""

    text: str = "none"
    digest: str = ""
    measures: list[float] = field(default_factory=list)
    files: list[Path] = field(default_factory=list)
    is_known: bool = True

    @classmethod
    def of(
        cls, names: list[str], content: object = None, measures: Iterable[float] = ()
    ) -> "Trait":
        if not names:
            return cls()
        return cls(listing(names), fingerprint(names, content), [float(one) for one in measures])

    def matches(self, other: "Trait") -> bool:
        if not (self.is_known and other.is_known):
            return False
        return (self.digest, len(self.measures)) == (other.digest, len(other.measures)) and all(
            math.isclose(mine, theirs, rel_tol=_TOLERANCE, abs_tol=_TOLERANCE)
            for mine, theirs in zip(self.measures, other.measures, strict=True)
        )


UNKNOWN = Trait("unknown", is_known=False)


def counted(count: int, thing: str) -> list[str]:
    """["2 bones"], or nothing if there are none."""
    if not count:
        return []
    return [f"1 {thing}" if count == 1 else f"{count} {thing}s"]


def listing(names: Sequence[str]) -> str:
    more = f" and {len(names) - _NAMES_SHOWN:,} more" if len(names) > _NAMES_SHOWN else ""
    return ", ".join(names[:_NAMES_SHOWN]) + more


def differences(assets: list[dict[str, Trait]]) -> list[dict[str, str]]:
    """For each asset, its text for each trait in which the assets are not all alike.

    Unlike traits that read the same are numbered. An unknown one is like no other.
    """
    found: list[dict[str, str]] = [{} for _ in assets]
    for name in TITLES:
        traits = [asset.get(name, Trait()) for asset in assets]
        versions: list[Trait] = []
        for trait in traits:
            if not any(map(trait.matches, versions)):
                versions.append(trait)
        if len(versions) == 1:
            continue
        for own, trait in zip(found, traits, strict=True):
            version = next(filter(trait.matches, versions), None)
            if version is None:
                own[name] = UNKNOWN.text
                continue
            namesakes = [one for one in versions if one.text == version.text]
            number = f" (version {namesakes.index(version) + 1})" if len(namesakes) > 1 else ""
            own[name] = trait.text + number
    return found
