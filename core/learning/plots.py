"""Curves of training and of precision against recall."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ..errors import LookalikeError
from ..outputs import SOFTWARE, writing_output

# For each panel's title, each curve's label and its x and y values.
Panels = Mapping[str, Mapping[str, tuple[Any, Any]]]


def save_curves(panels: Panels, x_label: str, out: Path) -> None:
    try:
        from matplotlib.figure import Figure
    except ImportError as error:
        raise LookalikeError("plots need matplotlib: install it, or the `train` extra") from error

    figure = Figure(figsize=(5 * len(panels), 4), layout="constrained")
    for place, (title, curves) in enumerate(panels.items(), 1):
        axes = figure.add_subplot(1, len(panels), place, title=title, xlabel=x_label)
        for label, (x, y) in curves.items():
            axes.plot(x, y, marker=".", label=label)
        axes.grid(alpha=0.3)
        axes.legend()
    with writing_output(out, ".png") as partial:
        figure.savefig(partial, format="png", dpi=110, metadata={"Software": SOFTWARE})
