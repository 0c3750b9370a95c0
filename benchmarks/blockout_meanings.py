"""Which assets are the thing that a block-out means, by their class folder and names.

The model-written patterns fit the Princeton Shape Benchmark's classes, ModelNet's, and the file
names of game kits. They match whole words of a text such as "desk lamp / m 612 / m 612".
"""

import re
from functools import cache
from pathlib import Path

from lookalike.core.choosing.names import words

# A pattern that starts with ^ and ends with a lookahead for the slash is a whole class folder.
_PATTERNS = {
    "aeroplane": "aeroplane|airplane|biplane|fighter jet|f 117|multi fuselage|^commercial(?= /)",
    "animal": "horse|dog|feline|cat|pig|cow|sheep|deer|wolf|apatosaurus",
    "barrel": "barrel|keg",
    "bathtub": "bathtub",
    "bed": "bed",
    "boat": "boat|sailboat|ship",
    "bottle": "bottle|wine (red|white)",
    "car": "car|sedan|suv|hatchback|taxi|race futrure",
    "castle": "castle|fort|fortress",
    "chair": "chair|armchair|sofa individual",
    "desk": "desk",
    "fence": "fence",
    "guitar": "guitar|les paul",
    "house": "house|two story home",
    "helicopter": "helicopter",
    "lamp": "lamp",
    "mug": "mug|cup",
    "palm": "palm",
    "person": "human|male|female|man|woman|mage|rogue|zombie|pirate (captain|crew|officer)",
    "pistol": "pistol|handgun|revolver|blaster",
    "potted plant": "potted plant|plant small|cactus (small|medium)|plant$",
    "rifle": "rifle",
    "screen": "tv|television|monitor|computer screen",
    "shelves": "shelves|shelf|bookcase|bookshelf",
    "sign": "sign|signpost",
    "sofa": "sofa|couch",
    "stairs": "stairs|staircase",
    "stool": "stool",
    "sword": "sword",
    "table": "table|^(rectangular|round)(?= /)",
    # Princeton's plain "tank" holds liquids.
    "tank": "military tank",
    "toilet": "toilet",
    "tower": "tower|lighthouse",
    "tree": "tree|pine|^(barren|conical)(?= /)",
    "truck": "truck|firetruck|lorry|van|ambulance",
}
# Words that make it another thing, as in "desk lamp", "cabinetBed" and "hot-dog".
_EXCEPTIONS = {
    "animal": "hot dog|corn dog",
    "bed": "cabinet",
    "chair": "stool",
    "desk": "lamp|chair",
    "mug": "egg|ice cream|saucer",
    "person": "hairstyle|hairstyles",
    "screen": "cabinet|antenna",
    "sofa": "ottoman|individual",
    "table": "lamp|cabinet|chairs",
    "tree": "palm",
}


@cache
def _label(path, name):
    folder = path.parent.parent if path.parent.name in ("train", "test") else path.parent
    return " / ".join(" ".join(words(part)) for part in (folder.name, path.stem, name) if part)


def _says(pattern, label):
    return bool(re.search(rf"\b({pattern})\b", label))


def is_meant(thing, path, name=""):
    """`name` is that of an asset inside the file at `path`, if it has one."""
    label = _label(Path(path), name)
    if thing in _EXCEPTIONS and _says(_EXCEPTIONS[thing], label):
        return False
    return _says(_PATTERNS[thing], label)
