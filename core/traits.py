"""What an asset has besides its shape, for telling copies of one shape apart."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field

TITLES = {
    "size": "Size",
    "materials": "Materials",
    "uvs": "UVs",
    "rig": "Rig",
    "animation": "Animation",
    "other_content": "Other content",
    "variants": "USD variants",
}
_NAMES_SHOWN = 6
# Allows for the rounding of text and compressed files.
_TOLERANCE = 2e-3


@dataclass(frozen=True)
class Trait:
    """`text` is for people. It may be equal where the `digest` or the `measures` are not."""

    text: str = "none"
    digest: str = ""
    measures: list[float] = field(default_factory=list)

    def matches(self, other: "Trait") -> bool:
        return (self.digest, len(self.measures)) == (other.digest, len(other.measures)) and all(
            math.isclose(mine, theirs, rel_tol=_TOLERANCE, abs_tol=_TOLERANCE)
            for mine, theirs in zip(self.measures, other.measures, strict=True)
        )


def listing(names: Sequence[str]) -> str:
    more = f" and {len(names) - _NAMES_SHOWN:,} more" if len(names) > _NAMES_SHOWN else ""
    return ", ".join(names[:_NAMES_SHOWN]) + more


def differences(assets: list[dict[str, Trait]]) -> list[dict[str, str]]:
    """For each asset, its text for each trait in which the assets are not all alike.

    Unlike traits that read the same are numbered.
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
            version = next(filter(trait.matches, versions))
            namesakes = [one for one in versions if one.text == version.text]
            number = f" (version {namesakes.index(version) + 1})" if len(namesakes) > 1 else ""
            own[name] = trait.text + number
    return found
