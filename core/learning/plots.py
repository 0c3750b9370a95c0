"""Curves of training and of precision against recall."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from importlib import util
from pathlib import Path
from typing import Any

from ..errors import LookalikeError
from ..outputs import SOFTWARE, check_output, writing_output
from .metrics import RECALL_LEVELS, Retrieval

# For each panel's title, each curve's label and its x and y values.
Panels = Mapping[str, Mapping[str, tuple[Any, Any]]]

# Curves often lie on top of each other, and then only their markers tell them apart.
_MARKERS = "os^vDPX*"


def check_plot(out: Path) -> Path:
    """Fail before the work whose result was to be drawn."""
    if not util.find_spec("matplotlib"):
        raise LookalikeError("plots need matplotlib: install it, or the `train` extra")
    return check_output(out, ".png")


@contextmanager
def drawing_figure(out: Path, width: float, height: float) -> Iterator[Any]:
    """A matplotlib figure of that many inches, which is saved when the block ends."""
    check_plot(out)
    from matplotlib.figure import Figure

    figure = Figure(figsize=(width, height), layout="constrained")
    yield figure
    with writing_output(out, ".png") as partial:
        figure.savefig(partial, format="png", dpi=110, metadata={"Software": SOFTWARE})


def save_curves(panels: Panels, x_label: str, out: Path) -> None:
    with drawing_figure(out, 5 * len(panels), 4) as figure:
        for place, (title, curves) in enumerate(panels.items(), 1):
            axes = figure.add_subplot(1, len(panels), place, title=title, xlabel=x_label)
            for label, (x, y) in curves.items():
                axes.plot(x, y, marker=".", label=label)
            axes.locator_params("x", integer=True, min_n_ticks=1)
            axes.grid(alpha=0.3)
            axes.legend()


def save_precision_recall(panels: Mapping[str, Mapping[str, Retrieval]], out: Path) -> None:
    """A panel for each data set, with a curve for each method."""
    with drawing_figure(out, 6.5 * len(panels), 5.5) as figure:
        for place, (title, methods) in enumerate(panels.items(), 1):
            axes = figure.add_subplot(1, len(panels), place, xlim=(0, 102), ylim=(0, 102))
            axes.set(title=_literal(title), xlabel="Recall (%)", ylabel="Precision (%)")
            for number, (name, retrieval) in enumerate(methods.items()):
                axes.plot(
                    100 * RECALL_LEVELS,
                    retrieval.precision,
                    marker=_MARKERS[number % len(_MARKERS)],
                    markersize=4,
                    label=f"{_literal(name)}: mAP {retrieval.metrics['map']:.1f}",
                )
            axes.grid(alpha=0.3)
            axes.legend(loc="upper center", bbox_to_anchor=(0.5, -0.14), ncols=2, fontsize="small")


def _literal(name: str) -> str:
    """Between dollar signs, matplotlib would take a folder's name for a formula."""
    return name.replace("$", r"\$")
