"""The `eval` job: retrieval on labelled shapes, ranked exactly as `search` ranks."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from ...core.descriptors.table import DEFAULT, MEASURES
from ...core.errors import LookalikeError
from ...core.learning import protocols
from ...core.learning.datasets import DataSet, find_dataset
from ...core.learning.examples import pick_examples, save_examples
from ...core.learning.metrics import Retrieval
from ...core.learning.plots import check_plot, save_precision_recall
from ...core.models.default_models import named_models
from ...core.outputs import check_output
from ..places import PathLike, absolute, absolute_all
from ..workers.jobs import Recipe
from ..workers.networks import SPECTRAL
from .describing import Described, describe
from .tasks import RunProtocol
from .thumbnails import thumbnails
from .workshop import Workshop, stack


def evaluate(
    data: PathLike,
    *,
    models: PathLike | Iterable[PathLike] = (),
    by: str | None = None,
    rerank: bool = True,
    split: str | None = None,
    per_class: Sequence[int] | None = None,
    protocol: str | None = None,
    splits: int = 20,
    seed: int = 0,
    plot: PathLike | None = None,
    versus: PathLike | Iterable[PathLike] = (),
    sheet: PathLike | None = None,
    workshop: Workshop | None = None,
) -> dict[str, float]:
    """Leave-one-out metrics in percent; with a `protocol`, their mean over its test splits.

    One named model is measured alone unless `by` says otherwise, and on the test folders only,
    where there are some, unless `split` is "all". Each model in `versus` is measured alone on the
    same shapes, for another curve in the `plot`. The `sheet` shows examples of retrieval.
    A model that was trained on these classes also gets its "accuracy".
    """
    workshop, named = workshop or Workshop(), named_models(absolute_all(models))
    rivals = {folder: named_models([folder]) for folder in absolute_all(versus)}
    _check_pictures(plot, sheet, has_rivals=bool(rivals))
    dataset = find_dataset(absolute(data))
    if per_class:
        dataset = dataset.first_of_each_class(*per_class)
    dataset = _chosen(dataset, split, prefer_test=bool(named or rivals))

    def measured(described: Described) -> Retrieval:
        if not protocol:
            return described.retrieval(described.rows, rerank)
        return protocols.mean_over_splits(
            lambda _, test: described.retrieval(test, rerank),
            described.labels,
            protocol,
            splits,
            seed,
        )

    described = describe(dataset, named, by or _own_measure(named), workshop)
    result = measured(described)
    if plot:
        title = " and ".join(folder.name for folder in named.values())
        curves = {title or f"Shipped, by {described.measure.name}": result}
        for folder, rival in rivals.items():
            name = str(folder) if folder.name in curves else folder.name
            curves[name] = measured(describe(dataset, rival, _own_measure(rival), workshop))
        save_precision_recall({dataset.root.name: curves}, absolute(plot))
    if sheet:
        _save_sheet(described, rerank, seed, absolute(sheet), workshop)
    return result.metrics


def evaluate_siamese(
    data: PathLike,
    protocol: str,
    *,
    features: str,
    network: str,
    splits: int = 20,
    seed: int = 0,
    epochs: int | None = None,
    plot: PathLike | None = None,
    workshop: Workshop | None = None,
) -> dict[str, float]:
    """Train a "paper" or "whitened" network on each split of `protocol`; test on the rest.

    With `network` "raw", the features themselves are measured. The `plot` always shows them.
    Finished splits are kept in the workshop's cache, so running it again resumes.
    """
    workshop, product = workshop or Workshop(), SPECTRAL + features
    if network not in ("raw", "paper", "whitened"):
        raise LookalikeError(f"unknown network {network!r}: choose from raw, paper, whitened")
    _check_pictures(plot)
    if network != "raw":
        workshop.check_torch()
    dataset = find_dataset(absolute(data))
    assets, labels = workshop.labelled(dataset, Recipe([product]))
    rows = stack(assets, product)
    result = protocols.measure_descriptors(rows, labels, protocol, splits, seed)
    curves = {f"{features}, raw": result}
    if network != "raw":
        kept = workshop.cache_folder / "splits"
        task = RunProtocol(rows, labels, protocol, network, splits, seed, epochs, kept)
        result = curves[f"{features}, trained"] = Retrieval(**workshop.run_torch(task))
    if plot:
        save_precision_recall({dataset.root.name: curves}, absolute(plot))
    return result.metrics


def _check_pictures(
    plot: PathLike | None, sheet: PathLike | None = None, has_rivals: bool = False
) -> None:
    if plot:
        check_plot(absolute(plot))
    elif has_rivals:
        raise LookalikeError("other models are compared in a plot, so name one")
    if sheet:
        check_output(absolute(sheet), ".png")
        if plot and absolute(plot) == absolute(sheet):
            raise LookalikeError("the plot and the sheet need different names")


def _own_measure(named: dict[str, Path]) -> str:
    return min(named) if len(named) == 1 and min(named) in MEASURES else DEFAULT


def _chosen(dataset: DataSet, split: str | None, prefer_test: bool) -> DataSet:
    if split not in (None, "all", "test"):
        raise LookalikeError("split must be one of: all, test")
    test = [path for path in dataset.files if dataset.is_test(path)]
    if split == "test" and not test:
        raise LookalikeError(f"{dataset.root} has no test folders")
    is_test = split == "test" or (split is None and prefer_test and test)
    return replace(dataset, files=test) if is_test else dataset


def _save_sheet(
    described: Described, rerank: bool, seed: int, out: Path, workshop: Workshop
) -> None:
    examples = pick_examples(described.rankings(described.rows, rerank), described.labels, seed)
    shown = np.unique(examples).tolist()
    pictures = thumbnails([described.assets[row] for row in shown], workshop)
    names = [asset.name or Path(asset.path).name for asset in described.assets]
    save_examples(examples, described.labels, names, dict(zip(shown, pictures, strict=True)), out)
