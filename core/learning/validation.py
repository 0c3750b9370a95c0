"""Scores in which every class counts alike, and the confusion between classes."""

from pathlib import Path

import numpy as np

from ..geometry.mesh import Array
from .plots import drawing_figure

_MOST_CLASSES_WITH_COUNTS = 25


def balanced_map(descriptors: Array, labels: Array) -> float:
    """Leave-one-out mAP of unit `descriptors` (n, d), as if all the classes had one size.

    Large classes are mostly the easy ones, and would hide what happens to the small.
    """
    sizes = np.bincount(labels)[labels]
    likeness = descriptors @ descriptors.T
    np.fill_diagonal(likeness, -np.inf)
    scored = sizes > 1
    order = np.argsort(-likeness[scored], axis=1, kind="stable")[:, :-1]
    weights = 1 / sizes[order]
    hits = weights * (labels[order] == labels[scored, None])
    precisions = (hits * hits.cumsum(1) / weights.cumsum(1)).sum(1) / hits.sum(1)
    return 100 * float(np.average(precisions, weights=1 / sizes[scored]))


def confusion(labels: Array, guesses: Array, classes: int) -> Array:
    """(classes, classes) how many shapes of each row's class were taken for each column's."""
    return np.bincount(labels * classes + guesses, minlength=classes**2).reshape(classes, -1)


def save_confusion(counts: Array, names: list[str], title: str, out: Path) -> None:
    side, places = min(40, 3.5 + 0.3 * len(names)), range(len(names))
    with drawing_figure(out, side, side) as figure:
        axes = figure.add_subplot(title=title, xlabel="taken for", ylabel="class")
        shares = counts / np.maximum(counts.sum(1, keepdims=True), 1)
        # The square root lets a few mistakes show.
        axes.imshow(np.sqrt(shares), cmap="Blues", vmin=0, vmax=1)
        axes.set_xticks(places, names, rotation=90, parse_math=False)
        axes.set_yticks(places, names, parse_math=False)
        if len(names) <= _MOST_CLASSES_WITH_COUNTS:
            for row, column in np.argwhere(counts).tolist():
                colour = "white" if shares[row, column] > 0.4 else "black"
                axes.text(column, row, counts[row, column], color=colour, ha="center", va="center")
