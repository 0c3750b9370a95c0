"""Lookalike from Python: the same jobs as the command line. Nothing here prints."""

from ..core.errors import LookalikeError
from ..core.index.columns import Filters
from ..core.limits import Limits
from ..core.train_settings import PRESETS, TrainSettings
from .doctor import doctor
from .duplicating import find_duplicates
from .evaluating import evaluate, evaluate_siamese
from .extension import build_extensions
from .managing import info, move_library, publish, remove_library
from .migrating import migrate
from .rendering import render
from .searching import Searcher
from .training import train_mlvcnn, train_siamese, train_unlabelled
from .updating import index_folders
from .verifying import verify
from .workshop import Workshop

__all__ = [
    "PRESETS",
    "Filters",
    "Limits",
    "LookalikeError",
    "Searcher",
    "TrainSettings",
    "Workshop",
    "build_extensions",
    "doctor",
    "evaluate",
    "evaluate_siamese",
    "find_duplicates",
    "index_folders",
    "info",
    "migrate",
    "move_library",
    "publish",
    "remove_library",
    "render",
    "train_mlvcnn",
    "train_siamese",
    "train_unlabelled",
    "verify",
]
