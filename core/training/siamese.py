"""Training the Siamese network on labelled features, and saving it as a pose model."""

import hashlib
import itertools
import json
import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass, replace
from pathlib import Path

import numpy as np
import onnx
import torch

from .. import VERSION
from ..errors import LookalikeError
from ..files import fingerprint, replacing
from ..geometry.mesh import Array
from ..learning.metrics import Labels, Retrieval, descriptor_metrics
from ..learning.protocols import mean_over_splits
from ..learning.resuming import Identity, check_resumable, past_its_end
from ..models.model_folder import NETWORK, write_manifest
from ..outputs import CHECKPOINT, check_model_output
from ..spectral.features import DEFAULT_FEATURES
from .checkpoints import Checkpoint
from .export import export_graph
from .monitor import require_finite
from .siamese_network import (
    OnSphere,
    SiameseNetwork,
    balanced_pairs,
    calibrated,
    contrastive_loss,
    neighbour_loss,
)
from .siamese_whitening import whitening

# Called with the steps done, the steps in all and the latest loss.
Progress = Callable[[int, int, float], None]

_PAIRS = 128


@dataclass(frozen=True)
class Recipe:
    """How to train. With no `shrinkages`, it is the paper's plain network and contrastive loss.

    With them, the network starts from `whitening` and learns by `neighbour_loss`, on inputs
    blurred by `noise` times the differences found within other classes.

    `epochs`, if given, decide the number of steps. One draws a positive pair for each shape.
    """

    steps: int
    learning_rate: float
    shrinkages: tuple[float, ...] = ()
    fade: float = 0.0
    sharpness: float = 10.0
    noise: float = 0.0
    epochs: int | None = None

    def __post_init__(self) -> None:
        if self.epochs is not None and self.epochs < 1:
            raise LookalikeError("training needs one epoch or more")

    def steps_for(self, shapes: int) -> int:
        return self.epochs * _epoch_steps(shapes) if self.epochs else self.steps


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
    # Without epochs a run takes seconds and keeps no checkpoint, but must not replace a long one.
    if not recipe.epochs and (out / CHECKPOINT).exists():
        raise LookalikeError(
            f"{out / CHECKPOINT} is of an earlier run. Give --epochs to go on with it, "
            "choose a new folder, or delete that file to start again"
        )
    model = fit(features, labels, recipe, seed, progress, out)
    save_model(model, kind, out)
    test_features, test_labels = test or (features, labels)
    return descriptor_metrics(embed(model, test_features), test_labels)


def evaluate_protocol(
    features: Array,
    labels: Labels,
    protocol: str,
    recipe: Recipe = WHITENED,
    splits: int = 20,
    seed: int = 0,
    cache: Path | None = None,
    progress: Callable[[int, int], None] = lambda done, total: None,
) -> Retrieval:
    """The mean test result of a new network for each split. `cache` keeps each one's result."""
    names, numbers = np.asarray(labels), itertools.count(1)
    run = VERSION, _identity(features, labels, recipe, seed), recipe.steps, recipe.epochs

    def measure(training: Array, test: Array) -> Retrieval:
        path = cache / f"{fingerprint(run, training.tolist())}.json" if cache else None
        if path and path.exists():
            result = Retrieval(**json.loads(path.read_bytes()))
        else:
            model = fit(features[training], names[training], recipe, seed)
            result = Retrieval.of_descriptors(embed(model, features[test]), names[test])
            if path:
                with replacing(path) as partial:
                    partial.write_text(json.dumps(asdict(result)), "utf-8")
        progress(next(numbers), splits)
        return result

    return mean_over_splits(measure, names, protocol, splits, seed)


def save_model(model: OnSphere, kind: str, out: Path) -> None:
    """Write the folder of a pose model that takes features of this `kind`."""
    example = torch.zeros(2, len(model.network.centre))
    graph = export_graph(model, {"features": example}, ["descriptor"])
    write_manifest(out, {"descriptor": "pose", "features": kind})
    onnx.save(graph, out / NETWORK)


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


def recipe_of(paper: bool, epochs: int | None) -> Recipe:
    return replace(PAPER if paper else WHITENED, epochs=epochs)


@_denormals_flushed()
def fit(
    features: Array,
    labels: Labels,
    recipe: Recipe,
    seed: int = 0,
    progress: Progress | None = None,
    folder: Path | None = None,
) -> OnSphere:
    """The trained network. The same arguments give the same one.

    A recipe with `epochs` keeps a checkpoint in `folder`, and goes on from it.
    """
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
    steps, state = recipe.steps_for(len(features)), None
    if folder and recipe.epochs:
        identity = _identity(features, labels, recipe, seed)
        check_resumable(folder, identity, recipe.epochs)
        state = Checkpoint(folder, identity, network, optimiser)
        if state.restore() and state.step > steps:
            begun = math.ceil(state.step / _epoch_steps(len(features)))
            raise past_its_end(folder, begun, recipe.epochs)
    for step in range(state.step if state else 0, steps):
        # Seeding each step makes a resumed run the same as an unbroken one.
        draws = _seeded(seed, step) if recipe.epochs else random
        fading = (1 + math.cos(math.pi * step / steps)) / 2
        optimiser.param_groups[0]["lr"] = recipe.learning_rate * fading
        loss = _batch_loss(network, inputs, classes, recipe, draws)
        require_finite(loss.item(), step + 1)
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
        if state:
            state.end_step(loss.item())
            state.save_if_due()
        if progress:
            progress(step + 1, steps, loss.item())
    if state:
        state.save()

    first, second, same = balanced_pairs(classes, 2000, random)
    with torch.no_grad():
        points = network(inputs)
    apart = (points[first[~same]] - points[second[~same]]).norm(dim=1).median().item()
    return calibrated(network, max(apart, 1e-6))


def _batch_loss(
    network: SiameseNetwork,
    inputs: torch.Tensor,
    classes: Array,
    recipe: Recipe,
    random: np.random.Generator,
) -> torch.Tensor:
    first, second, same = balanced_pairs(classes, _PAIRS, random)
    if not recipe.shrinkages:
        # In a small set each shape is in several pairs, and one pass through the network will do.
        rows, places = np.unique(np.r_[first, second], return_inverse=True)
        left, right = (
            network(inputs[torch.from_numpy(rows)])
            .index_select(0, torch.from_numpy(places))
            .chunk(2)
        )
        return contrastive_loss(left, right, torch.tensor(same))
    # Every other row of the batch serves as a negative, so only the positives are needed.
    first, second = first[same], second[same]
    mixture = torch.randn(2 * _PAIRS, _PAIRS) * recipe.noise / (2 * _PAIRS) ** 0.5
    blurred = inputs[np.r_[first, second]] + mixture @ (inputs[first] - inputs[second])
    left, right = network(blurred).chunk(2)
    return neighbour_loss(left, right, torch.tensor(classes[first]), recipe.sharpness)


def _seeded(seed: int, step: int) -> np.random.Generator:
    random = np.random.default_rng([seed, step])
    torch.manual_seed(random.integers(2**32))
    return random


def _epoch_steps(shapes: int) -> int:
    return math.ceil(shapes / _PAIRS)


def _identity(features: Array, labels: Labels, recipe: Recipe, seed: int) -> Identity:
    """Equal for two runs that differ at most in their length."""
    content = hashlib.sha256(np.asarray(features, np.float64).tobytes()).hexdigest()
    settings = json.loads(json.dumps(asdict(recipe)))
    del settings["steps"], settings["epochs"]
    return {**settings, "seed": seed, "data": fingerprint(content, np.asarray(labels).tolist())}


def _checked_classes(features: Array, labels: Labels) -> Array:
    if features.ndim != 2 or len(features) != len(labels):
        raise LookalikeError("training needs one row of features for each label")
    if not np.isfinite(features).all():
        raise LookalikeError("some features are not finite numbers")
    names, classes, sizes = np.unique(np.asarray(labels), return_inverse=True, return_counts=True)
    if len(names) < 2 or sizes.max() < 2:
        raise LookalikeError("training needs two classes or more, one of them with several shapes")
    return classes
