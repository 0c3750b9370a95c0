"""The `eval` job: retrieval on labelled shapes, ranked exactly as `search` ranks."""

import itertools
from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from ...core.descriptors.table import DEFAULT, MEASURES, measure
from ...core.errors import LookalikeError
from ...core.geometry.mesh import Array
from ...core.learning import metrics, protocols
from ...core.learning.datasets import DataSet, find_dataset
from ...core.learning.plots import save_curves
from ...core.models.default_models import named_models, with_defaults
from ...core.models.model_folder import model_identity
from ...core.outputs import check_output
from ...core.search.sources import leave_one_out
from ..places import PathLike, absolute, absolute_all
from ..workers.jobs import Recipe
from ..workers.networks import SPECTRAL
from .tasks import RunProtocol
from .workshop import Workshop, stack


def evaluate(
    data: PathLike,
    *,
    models: PathLike | Iterable[PathLike] = (),
    by: str | None = None,
    rerank: bool = True,
    split: str | None = None,
    protocol: str | None = None,
    splits: int = 20,
    seed: int = 0,
    plot: PathLike | None = None,
    workshop: Workshop | None = None,
) -> dict[str, float]:
    """Leave-one-out metrics in percent; with a `protocol`, their mean over its test splits.

    One named model is measured alone unless `by` says otherwise, and on the test folders only,
    where there are some, unless `split` is "all".
    """
    workshop, named = workshop or Workshop(), named_models(absolute_all(models))
    if plot:
        check_output(absolute(plot), ".png")
    dataset = _chosen(find_dataset(absolute(data)), split, prefer_test=bool(named))
    by = by or (min(named) if len(named) == 1 and min(named) in MEASURES else DEFAULT)
    folders = with_defaults(named, measure(by).parts)
    chosen = measure(by, folders)
    kinds = chosen.parts
    if unused := named.keys() - set(kinds):
        raise LookalikeError(f"ranking by {by} would not use the {min(unused)} model")
    rows: dict[str, dict[tuple[str, int], Array]] = {}
    for kind in MEASURES[by].parts:
        # Each is kept apart from the others, for a later run by another measure.
        own = {name: folders[name] for name in measure(kind, folders).parts}
        identities = list(map(model_identity, own.values()))
        assets, labels = workshop.labelled(dataset, Recipe.of(own, list(own)), identities)
        keys = [(asset.path, asset.position) for asset in assets]
        rows |= {name: dict(zip(keys, stack(assets, name), strict=True)) for name in own}
    # A file can fail for one descriptor only, by running out of time.
    usable = [all(key in found for found in rows.values()) for key in keys]
    keys = list(itertools.compress(keys, usable))
    vectors = {kind: np.stack([found[key] for key in keys]) for kind, found in rows.items()}
    names = np.array(labels)[usable]

    if protocol:
        tests = [test for _, test in protocols.splits(names, protocol, splits, seed)]
    else:
        tests = [np.arange(len(names))]
    results, curves = [], []
    for test in tests:
        order = leave_one_out(
            {kind: rows[test] for kind, rows in vectors.items()}, chosen.combine, rerank
        )
        results.append(metrics.retrieval_metrics(order, names[test]))
        curves.append(metrics.precision_recall(order, names[test]))
    if plot:
        recall, precision = np.mean(curves, axis=0)
        save_curves(
            {"Precision (%)": {by: (recall, precision)}},
            "recall (%)",
            absolute(plot),
        )
    return {name: float(np.mean([result[name] for result in results])) for name in results[0]}


def evaluate_siamese(
    data: PathLike,
    protocol: str,
    *,
    features: str,
    network: str,
    splits: int = 20,
    seed: int = 0,
    workshop: Workshop | None = None,
) -> dict[str, float]:
    """Train a "paper" or "whitened" network on each split of `protocol`; test on the rest.

    With `network` "raw", the features themselves are measured.
    """
    workshop, product = workshop or Workshop(), SPECTRAL + features
    workshop.check_torch()
    assets, labels = workshop.labelled(find_dataset(absolute(data)), Recipe([product]))
    features_made = stack(assets, product)
    return workshop.run_torch(RunProtocol(features_made, labels, protocol, network, splits, seed))


def _chosen(dataset: DataSet, split: str | None, prefer_test: bool) -> DataSet:
    test = [path for path in dataset.files if dataset.is_test(path)]
    if split == "test" and not test:
        raise LookalikeError(f"{dataset.root} has no test folders")
    is_test = split == "test" or (split is None and prefer_test and test)
    return replace(dataset, files=test) if is_test else dataset
