"""Training the Siamese network on labelled features, and saving it as a pose model."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import onnx
import torch

from ..errors import LookalikeError
from ..geometry.mesh import Array
from ..learning.metrics import Labels, descriptor_metrics
from ..learning.protocols import mean_over_splits
from ..models.model_folder import NETWORK, write_manifest
from ..outputs import check_model_output
from ..spectral.features import DEFAULT_FEATURES
from .export import export_graph
from .siamese_network import (
    OnSphere,
    SiameseNetwork,
    balanced_pairs,
    contrastive_loss,
    neighbour_loss,
)
from .siamese_whitening import whitening

# Called with the steps done, the steps in all and the latest loss.
Progress = Callable[[int, int, float], None]

_PAIRS = 128
# The cosine of two typical shapes of different classes.
_UNRELATED = 0.3


@dataclass(frozen=True)
class Recipe:
    """How to train. With no `shrinkages`, it is the paper's plain network and contrastive loss.

    With them, the network starts from `whitening` and learns by `neighbour_loss`, on inputs
    blurred by `noise` times the differences found within other classes.
    """

    steps: int
    learning_rate: float
    shrinkages: tuple[float, ...] = ()
    fade: float = 0.0
    sharpness: float = 10.0
    noise: float = 0.0


PAPER = Recipe(steps=300, learning_rate=1e-3)
WHITENED = Recipe(300, 3e-4, shrinkages=(0.1, 0.01, 0.001), fade=5, noise=0.9)


def train_siamese(
    features: Array,
    labels: Labels,
    out: Path,
    kind: str = DEFAULT_FEATURES,
    recipe: Recipe = WHITENED,
    test: tuple[Array, Labels] | None = None,
    seed: int = 0,
    progress: Progress | None = None,
) -> dict[str, float]:
    """Train on (n, d) rows of `pose_features(surface, kind)` and write a model folder to `out`.

    Returns the retrieval metrics on `test`, features and labels, or else on the training shapes.
    """
    check_model_output(out, "pose")
    model = fit(features, labels, recipe, seed, progress)
    graph = export_graph(model, {"features": torch.zeros(2, features.shape[1])}, ["descriptor"])
    write_manifest(out, {"descriptor": "pose", "features": kind})
    onnx.save(graph, out / NETWORK)
    test_features, test_labels = test or (features, labels)
    return descriptor_metrics(embed(model, test_features), test_labels)


def evaluate_protocol(
    features: Array,
    labels: Labels,
    protocol: str,
    recipe: Recipe | None = WHITENED,
    splits: int = 20,
    seed: int = 0,
) -> dict[str, float]:
    """Mean test metrics of a new network for each split; with no `recipe`, of the raw features."""
    names = np.asarray(labels)

    def measure(training: Array, test: Array) -> dict[str, float]:
        if recipe is None:
            return descriptor_metrics(features[test], names[test])
        model = fit(features[training], names[training], recipe, seed)
        return descriptor_metrics(embed(model, features[test]), names[test])

    return mean_over_splits(measure, names, protocol, splits, seed)


def embed(model: OnSphere, features: Array) -> Array:
    """(n, 300) unit descriptors of (n, d) features."""
    with torch.no_grad():
        return model(torch.tensor(features, dtype=torch.float32)).numpy()


@contextmanager
def _denormals_flushed() -> Iterator[None]:
    """Once a small set is learnt, gradients underflow into numbers that CPUs are slow on."""
    torch.set_flush_denormal(True)
    try:
        yield
    finally:
        torch.set_flush_denormal(False)


@_denormals_flushed()
def fit(
    features: Array, labels: Labels, recipe: Recipe, seed: int = 0, progress: Progress | None = None
) -> OnSphere:
    """The trained network. The same arguments give the same one."""
    classes = _checked_classes(features, labels)
    features = np.asarray(features, np.float64)
    random = np.random.default_rng(seed)
    torch.manual_seed(seed)
    if recipe.shrinkages:
        basis = whitening(features, classes, recipe.shrinkages, recipe.fade)
    else:
        basis = np.diag(1 / (features.std(axis=0) + 1e-9))
    network = SiameseNetwork(features.mean(axis=0), basis, residual=bool(recipe.shrinkages))

    inputs = torch.tensor(features, dtype=torch.float32)
    optimiser = torch.optim.Adam(network.parameters(), recipe.learning_rate, fused=True)
    schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimiser, max(recipe.steps, 1))
    for step in range(recipe.steps):
        loss = _batch_loss(network, inputs, classes, recipe, random)
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
        schedule.step()
        if progress:
            progress(step + 1, recipe.steps, loss.item())

    first, second, same = balanced_pairs(classes, 2000, random)
    with torch.no_grad():
        points = network(inputs)
    apart = (points[first[~same]] - points[second[~same]]).norm(dim=1).median().item()
    return OnSphere(network, max(apart, 1e-6) / np.sqrt(-2 * np.log(_UNRELATED))).eval()


def _batch_loss(
    network: SiameseNetwork,
    inputs: torch.Tensor,
    classes: Array,
    recipe: Recipe,
    random: np.random.Generator,
) -> torch.Tensor:
    first, second, same = balanced_pairs(classes, _PAIRS, random)
    if not recipe.shrinkages:
        return contrastive_loss(network(inputs[first]), network(inputs[second]), torch.tensor(same))
    # Every other row of the batch serves as a negative, so only the positives are needed.
    first, second = first[same], second[same]
    mixture = torch.randn(2 * _PAIRS, _PAIRS) * recipe.noise / (2 * _PAIRS) ** 0.5
    blurred = inputs[np.r_[first, second]] + mixture @ (inputs[first] - inputs[second])
    left, right = network(blurred).chunk(2)
    return neighbour_loss(left, right, torch.tensor(classes[first]), recipe.sharpness)


def _checked_classes(features: Array, labels: Labels) -> Array:
    if features.ndim != 2 or len(features) != len(labels):
        raise LookalikeError("training needs one row of features for each label")
    if not np.isfinite(features).all():
        raise LookalikeError("some features are not finite numbers")
    names, classes, sizes = np.unique(np.asarray(labels), return_inverse=True, return_counts=True)
    if len(names) < 2 or sizes.max() < 2:
        raise LookalikeError("training needs two classes or more, one of them with several shapes")
    return classes
