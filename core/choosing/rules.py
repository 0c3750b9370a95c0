"""What a library says about leaving objects out, and the record of what was."""

import fnmatch
import re
from collections.abc import Iterable
from dataclasses import dataclass, field

from ..files import fingerprint


@dataclass(frozen=True)
class LeftOut:
    name: str
    reason: str

    def __str__(self) -> str:
        return f"{self.name} ({self.reason})"


@dataclass(frozen=True)
class Rules:
    """Patterns for the names of objects, or of their parents and collections. `keep` wins."""

    leave_out: list[str] = field(default_factory=list)
    keep: list[str] = field(default_factory=list)

    @classmethod
    def joined(cls, several: Iterable["Rules"]) -> "Rules":
        joined = cls()
        for rules in several:
            joined.leave_out.extend(rules.leave_out)
            joined.keep.extend(rules.keep)
        return joined

    @property
    def identity(self) -> str:
        """Empty for the defaults."""
        patterns = [sorted(set(self.leave_out)), sorted(set(self.keep))]
        return fingerprint(patterns) if any(patterns) else ""


def bare(name: str) -> str:
    """Without the number that Blender adds to a name that is taken."""
    return re.sub(r"\.\d{3,}$", "", name)


def matches(patterns: list[str], names: Iterable[str]) -> bool:
    if not patterns:
        return False
    forms = [form.casefold() for name in names for form in (name, bare(name))]
    return any(
        pattern.casefold() in forms or fnmatch.filter(forms, pattern.casefold())
        for pattern in patterns
    )
