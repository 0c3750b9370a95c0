"""Training MLVCNN on classes."""

import contextlib
import itertools
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.nn.parallel import DistributedDataParallel

from ..errors import LookalikeError
from ..geometry.mesh import Array
from ..learning.cached import Cached
from ..learning.datasets import can_be_measured
from ..learning.metrics import descriptor_metrics
from ..learning.resuming import Identity
from ..learning.train_settings import TrainSettings
from ..learning.validation import balanced_map, confusion, save_confusion
from ..models.model_folder import NETWORK, TRUNK
from ..outputs import CONFUSION
from . import devices
from .checkpoints import Checkpoint
from .class_scores import Classifying, ViewClassifier
from .classifier import Network
from .export import export_head, export_trunk
from .monitor import Monitor, require_finite
from .samples import Samples
from .stepping import descend, learning_rate

_CLASS_SHARES = (0.0, 0.25, 0.5, 0.75)
# The weights that are tried for the head's logits, and for those of the `ViewClassifier`.
_TRUSTS = [pair for pair in itertools.product((0.0, 0.25, 0.5, 1.0), repeat=2) if any(pair)]


class Run:
    """`splits` maps "train", "validation" and "test" to rows. The test rows are only measured.

    Under torch's launcher, every process takes a part of each step. The first does all the rest.
    """

    def __init__(
        self,
        settings: TrainSettings,
        assets: list[Cached],
        labels: list[str],
        splits: dict[str, list[int]],
        out: Path,
    ) -> None:
        self.settings, self.assets, self.splits, self.out = settings, assets, splits, out
        self.classes = sorted({labels[row] for row in splits["train"]})
        # Those that only the test folders have come last, and get no score.
        self.names = [*self.classes, *sorted(set(labels).difference(self.classes))]
        numbers = {name: number for number, name in enumerate(self.names)}
        self.labels = np.array([numbers[label] for label in labels])
        self.device, self.is_first = devices.best_device(), devices.rank() == 0
        self.parts = settings.accumulate * devices.size()
        if self.parts > len(splits["train"]):
            raise LookalikeError(f"there are too few training shapes for {self.parts} parts a step")
        self.epoch_steps = max(1, len(splits["train"]) // settings.batch)
        self.steps = settings.epochs * self.epoch_steps
        with devices.first_goes_first():
            self.samples = Samples(assets, "views" if settings.fine_tune else "features")
        sizes = np.bincount(self.labels[splits["train"]], minlength=len(self.classes))
        torch.manual_seed(settings.seed)
        self.network = Network(settings, self.samples.batch([0]), torch.from_numpy(sizes))
        self.network.to(self.device)
        self.model = Classifying(self.network.head, self.network.classifier)
        self.optimiser = torch.optim.AdamW(self.network.parameter_groups(), weight_decay=0.05)

    def train(self, identity: Identity, monitor: Monitor) -> dict[str, Any]:
        """Go on from the checkpoint, if any. Export the best epoch, and return its metrics."""
        state = Checkpoint(self.out, identity, self.network, self.optimiser)
        if state.restore():
            monitor.note(f"Resuming from step {state.step}.")
        elif self.network.head.skip and self.is_first:
            pooled = [vectors.mean(1) for vectors, _ in self._features("train")]
            self.network.head.skip.whiten(torch.cat(pooled), length=4.0)
        learner: nn.Module = self.network
        if devices.size() > 1:
            # A head that lacks a part leaves some of the trunk unused.
            learner = DistributedDataParallel(learner, find_unused_parameters=True)
        steps = range(state.step, self.steps)
        batches = (rows for step in steps for _, rows in self._own_parts(step))
        inputs = self.samples.load(batches, self.device)
        for step in steps:
            loss = self._step(learner, step, inputs)
            monitor.step(step + 1, self.steps, loss)
            if self.is_first:
                state.end_step(loss)
                if state.step % self.epoch_steps == 0:
                    self._end_epoch(state, monitor)
                state.save_if_due()
        if not self.is_first:
            return {}
        self.network.load_state_dict(state.best)
        return self._finish() | {"history": state.history}

    def _own_parts(self, step: int) -> list[tuple[int, list[int]]]:
        """This process's parts of the step's batch: the number of each, and its rows."""
        parts = enumerate(part.tolist() for part in np.array_split(self._rows(step), self.parts))
        return list(itertools.islice(parts, devices.rank(), None, devices.size()))

    def _rows(self, step: int) -> Array:
        epoch, place = divmod(step, self.epoch_steps)
        order = np.random.default_rng([self.settings.seed, epoch]).permutation(self.splits["train"])
        return order[place :: self.epoch_steps]

    def _step(self, learner: nn.Module, step: int, inputs: Iterator[list[Tensor]]) -> float:
        learner.train()
        parts, total = self._own_parts(step), torch.zeros((), device=self.device)
        # The processes' gradients are averaged, and should be summed.
        weight = devices.size() / len(self._rows(step))
        for number, rows in parts:
            # Seeding each part makes a resumed run the same as an unbroken one.
            torch.manual_seed((self.settings.seed * 1_000_003 + step) * self.parts + number)
            labels = self._targets(rows)
            with contextlib.ExitStack() as stack:
                if isinstance(learner, DistributedDataParallel) and number != parts[-1][0]:
                    stack.enter_context(learner.no_sync())
                loss = learner(next(inputs), labels) * (weight * len(rows))
                loss.backward()
            total += loss.detach()
        rate = learning_rate(self.settings.learning_rate, step, self.steps)
        return descend(self.optimiser, devices.mean_of_all(total), rate)

    def _end_epoch(self, state: Checkpoint, monitor: Monitor) -> None:
        vectors, embeddings = self._encode(self._held_split)
        require_finite(embeddings.sum().item(), state.step)
        scores = self._validate(vectors, embeddings)
        monitor.validated(state.step, self.steps, scores)
        if all(scores["map"] >= earlier["map"] for earlier in state.history):
            weights = self.network.state_dict()
            state.best = {name: part.to("cpu", copy=True) for name, part in weights.items()}
        state.end_epoch(scores)

    def _finish(self) -> dict[str, Any]:
        if self.settings.class_scores:
            self._fit_class_scores()
        metrics = self._measure("test" if self.splits["test"] else self._held_split)
        features = next(self._features("train"))
        if self.network.trunk:
            name, size = self.settings.trunk, self.settings.views.size
            export_trunk(self.network.trunk, name, size, self.out / f"new-{TRUNK}")
        export_head(self.model, features, self.out / f"new-{NETWORK}", ["descriptor", "classes"])
        return metrics

    def _fit_class_scores(self) -> None:
        """Add the second classifier, and choose on the validation shapes how much each counts."""
        model, rows, shares = self.model, self.splits["train"], self.network.log_shares
        vectors = torch.cat([vectors for vectors, _ in self._features("train")])
        model.by_view = ViewClassifier(vectors.shape[1], vectors.shape[2], len(shares))
        model.by_view.to(self.device).fit(vectors, self._targets(rows), shares)
        held = self._encode(self._held_split)
        labels = self._targets(self.splits[self._held_split])
        balance = 1 / labels.bincount(minlength=len(shares)).clamp(min=1)

        @torch.no_grad()
        def held_loss(trust: tuple[float, ...]) -> float:
            model.trust = trust
            return functional.cross_entropy(model.describe(*held)[1], labels, balance).item()

        def held_map(class_share: float) -> float:
            model.class_share = class_share
            return self._validate(*held)["map"]

        model.trust = min(_TRUSTS, key=held_loss)
        model.class_share = max(_CLASS_SHARES, key=held_map)
        # Without a test split, the validation shapes are the ones that will be measured.
        if self.splits["validation"] and self.splits["test"]:
            everything = self._targets(rows + self.splits["validation"])
            model.by_view.fit(torch.cat([vectors, held[0]]), everything, shares)

    @property
    def _held_split(self) -> str:
        return "validation" if self.splits["validation"] else "train"

    def _validate(self, vectors: Tensor, embeddings: Tensor) -> dict[str, float]:
        labels = self.labels[self.splits[self._held_split]]
        descriptors, guesses = self._describe(vectors, embeddings)
        accuracy = np.average(guesses == labels, weights=1 / np.bincount(labels)[labels])
        return {"map": balanced_map(descriptors, labels), "accuracy": 100 * float(accuracy)}

    def _measure(self, split: str) -> dict[str, Any]:
        (vectors, embeddings), labels = self._encode(split), self.labels[self.splits[split]]
        descriptors, guesses = self._describe(vectors, embeddings)
        counts = confusion(labels, guesses, len(self.names))
        save_confusion(counts, self.names, split.title(), self.out / CONFUSION)
        unit, raw = functional.normalize(embeddings).cpu().numpy(), embeddings.cpu().numpy()
        metrics = descriptor_metrics(descriptors, labels) | {
            "accuracy": 100 * float(np.mean(guesses == labels)),
            "map_of_embedding": descriptor_metrics(unit, labels)["map"],
            "map_unnormalised": descriptor_metrics(raw, labels)["map"],
            "split": split,
            "class_share": self.model.class_share,
            "device": self.device.type,
            "classes": self.classes,
            "confusion": {"classes": self.names, "counts": counts.tolist()},
        }
        return metrics | (self._overlap(descriptors, labels) if split == "test" else {})

    def _overlap(self, descriptors: Array, labels: Array) -> dict[str, Any]:
        """The test shapes that are training shapes too, and the mAP of the others."""
        known = set(map(self.samples.digest, self.splits["train"] + self.splits["validation"]))
        rows = np.array(self.splits["test"])
        is_new = np.array([self.samples.digest(row) not in known for row in self.splits["test"]])
        found: dict[str, Any] = {"in_both_splits": [self.assets[row].path for row in rows[~is_new]]}
        if not is_new.all() and can_be_measured(labels[is_new].tolist()):
            found["map_of_unseen"] = descriptor_metrics(descriptors[is_new], labels[is_new])["map"]
        return found

    def _targets(self, rows: list[int]) -> Tensor:
        return torch.from_numpy(self.labels[rows]).to(self.device)

    @torch.no_grad()
    def _features(self, split: str) -> Iterator[list[Tensor]]:
        self.network.eval()
        rows, size = self.splits[split], max(1, self.settings.batch // self.parts)
        batches = [rows[start : start + size] for start in range(0, len(rows), size)]
        for inputs in self.samples.load(batches, self.device):
            yield self.network.features(inputs)

    @torch.no_grad()
    def _encode(self, split: str) -> tuple[Tensor, Tensor]:
        """The view vectors (n, v, d), and the embeddings (n, e)."""
        pairs = [(both[0], self.network.head(*both)) for both in self._features(split)]
        vectors, embeddings = map(torch.cat, zip(*pairs, strict=True))
        return vectors, embeddings

    @torch.no_grad()
    def _describe(self, vectors: Tensor, embeddings: Tensor) -> tuple[Array, Array]:
        """Descriptors (n, d), and the likeliest classes (n,)."""
        descriptors, logits = self.model.describe(vectors, embeddings)
        return descriptors.cpu().numpy(), logits.argmax(1).cpu().numpy()
