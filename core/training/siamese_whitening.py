"""The linear metric that training starts from."""

import numpy as np

from ..geometry.mesh import Array


def whitening(features: Array, classes: Array, shrinkages: tuple[float, ...], fade: float) -> Array:
    """A (d, d) basis, most useful axis first, in which the members of a class vary alike each way.

    `features` is (n, d) and `classes` (n,) counts from 0 up. The right shrinkage of the
    within-class covariance differs from set to set, so the metrics of several are averaged. Axes
    along which all shapes vary less than `fade` times as much as one class does are faded out.
    """
    sizes = np.bincount(classes)
    means = np.zeros((len(sizes), features.shape[1]))
    np.add.at(means, classes, features)
    residuals = features - (means / sizes[:, None])[classes]
    # The floor serves features that no class varies in, or that no shape does.
    scale = np.maximum(residuals.std(axis=0), 1e-3 * features.std(axis=0)) + 1e-9
    residuals, scaled = residuals / scale, (features - features.mean(axis=0)) / scale
    within = residuals.T @ residuals / (len(features) - len(sizes))
    total = scaled.T @ scaled / len(features)
    variances, axes = np.linalg.eigh(within)

    metric = np.zeros_like(within)
    for shrinkage in shrinkages:
        white = axes / np.sqrt(np.maximum(variances, 0) + shrinkage)
        spreads, directions = np.linalg.eigh(white.T @ total @ white)
        spreads = np.maximum(spreads, 1e-12)
        gains = spreads / (spreads + fade)
        basis = white @ directions * np.sqrt(gains / (gains @ spreads))
        metric += basis @ basis.T / len(shrinkages)
    weights, axes = np.linalg.eigh(metric)
    basis = axes * np.sqrt(np.maximum(weights, 0))
    return basis @ np.linalg.eigh(basis.T @ total @ basis)[1][:, ::-1] / scale[:, None]
