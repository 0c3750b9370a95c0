"""Training MLVCNN on classes, with softmax and center loss."""

import contextlib
import math
import time
from collections.abc import Callable, Iterator
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from ..files import fingerprint
from ..learning.cached import Cached
from ..learning.metrics import descriptor_metrics
from ..learning.plots import save_curves
from ..learning.train_settings import TrainSettings
from ..models.model_folder import NETWORK, TRUNK
from ..outputs import CHECKPOINT, CURVES
from . import checkpoints
from .export import export_head, export_trunk
from .mlvcnn import Descriptor, Head
from .samples import Samples
from .trunks import load_trunk

_CHECKPOINT_SECONDS = 120
_CLASS_SHARES = (0.0, 0.25, 0.5, 0.75)
_DROPOUT = 0.2


def best_device() -> torch.device:
    if torch.cuda.is_available():
        return torch.device("cuda")
    return torch.device("mps" if torch.backends.mps.is_available() else "cpu")


class Network(nn.Module):
    """All that is trained. Its input is views when the trunk is fine-tuned, and else features."""

    def __init__(self, settings: TrainSettings, example: list[Tensor], classes: int) -> None:
        super().__init__()
        self.trunk = None
        if settings.fine_tune:
            self.trunk = load_trunk(settings.trunk, settings.views.size, settings.tokens)
        with torch.no_grad():
            vectors, maps = self.features(example)
        self.head = Head(settings.views, vectors.shape[2], maps.shape[2], settings.head)
        self.classifier = nn.Linear(settings.head.embedding, classes)
        # Adding the classes' shares while training keeps the largest from winning every doubt.
        self.log_shares: Tensor
        self.register_buffer("log_shares", torch.zeros(classes))
        self.centers = nn.Parameter(torch.zeros(classes, settings.head.embedding))

    def features(self, inputs: list[Tensor]) -> list[Tensor]:
        if not self.trunk:
            return [part.float() for part in inputs]
        (views,) = inputs
        return [part.unflatten(0, views.shape[:2]) for part in self.trunk(views.flatten(0, 1))]

    def forward(self, inputs: list[Tensor]) -> Tensor:
        vectors, maps = self.features(inputs)
        if self.training and not self.trunk:
            # Cached features never vary, so some of each are hidden to keep the head from rote.
            maps = functional.dropout2d(maps.flatten(0, 1), _DROPOUT).view_as(maps)
        return self.head(vectors, maps)

    def loss(self, embeddings: Tensor, labels: Tensor, center_weight: float) -> Tensor:
        logits = self.classifier(functional.dropout(embeddings, _DROPOUT)) + self.log_shares
        spread = (embeddings - self.centers[labels]).square().sum(1).mean() / 2
        return functional.cross_entropy(logits, labels) + center_weight * spread


class Run:
    """`splits` maps "train", "validation" and "test" to rows. The test rows are only measured."""

    def __init__(
        self,
        settings: TrainSettings,
        assets: list[Cached],
        labels: list[str],
        splits: dict[str, list[int]],
        out: Path,
    ) -> None:
        self.settings, self.splits, self.out = settings, splits, out
        self.classes, numbers = np.unique(labels, return_inverse=True)
        self.device = best_device()
        self.labels = torch.from_numpy(numbers)
        self.samples = Samples(assets, "views" if settings.fine_tune else "features")
        stores = [(asset.store, Path(asset.store).stat().st_mtime_ns) for asset in assets]
        self.identity = fingerprint(asdict(settings), stores, labels, splits)
        torch.manual_seed(settings.seed)
        self.network = Network(settings, self.samples.batch([0]), len(self.classes)).to(self.device)
        counts = np.bincount(numbers[splits["train"]], minlength=len(self.classes))
        self.network.log_shares.copy_(torch.from_numpy(np.log((counts + 1) / counts.sum())))
        trunk = list(self.network.trunk.parameters()) if self.network.trunk else []
        rest = [
            part for name, part in self.network.named_parameters() if not name.startswith("trunk")
        ]
        # Pretrained weights move more slowly, and a transformer's more slowly still.
        slow = 0.3 if settings.trunk == "resnet18" else 0.02
        groups = [{"params": rest, "pace": 1.0}, {"params": trunk, "pace": slow}]
        self.optimiser = torch.optim.AdamW(groups, weight_decay=0.05)
        self.best: dict[str, Tensor] = {}
        self.notes: dict[str, Any] = {"run": self.identity, "step": 0, "losses": [], "history": []}

    def train(self, progress: Callable[[int, int], None], note: Callable[[str], None]) -> None:
        """Go on from this run's checkpoint, if any, and end with its best epoch's weights."""
        path = self.out / CHECKPOINT
        if checkpoints.read_notes(path).get("run") == self.identity:
            self.notes = checkpoints.read_notes(path)
            self.best = checkpoints.load_checkpoint(path, self.network, self.optimiser)
            note(f"Resuming from step {self.notes['step']}.")
        elif self.network.head.skip:
            pooled = [
                vectors.mean(1) for vectors, _ in self._batches("train", self.network.features)
            ]
            self.network.head.skip.whiten(torch.cat(pooled), length=4.0)
        rows = np.array(self.splits["train"])
        epoch_steps = max(1, len(rows) // self.settings.batch)
        steps, saved = self.settings.epochs * epoch_steps, time.monotonic()
        for step in range(self.notes["step"], steps):
            epoch, place = divmod(step, epoch_steps)
            order = np.random.default_rng([self.settings.seed, epoch]).permutation(rows)
            self.notes["losses"].append(self._step(order[place::epoch_steps].tolist(), step, steps))
            self.notes["step"] = step + 1
            if ends_epoch := place + 1 == epoch_steps:
                self._end_epoch(epoch + 1)
            if ends_epoch or time.monotonic() - saved > _CHECKPOINT_SECONDS:
                checkpoints.save_checkpoint(
                    path, self.network, self.optimiser, self.best, self.notes
                )
                saved = time.monotonic()
            progress(step + 1, steps)
        self.network.load_state_dict(self.best)

    def finish(self) -> dict[str, Any]:
        """Export the networks and return the metrics, on the test split if there is one."""
        shares = _CLASS_SHARES if self.settings.class_scores else _CLASS_SHARES[:1]
        held = self._embed(self._held_split)
        share = max(shares, key=lambda one: self._measure(held, self._held_split, one)["map"])
        split = "test" if self.splits["test"] else self._held_split
        embeddings = self._embed(split)
        metrics: dict[str, Any] = self._measure(embeddings, split, share)
        metrics |= {"map_of_embedding": self._measure(embeddings, split, 0.0)["map"]}
        features = next(self._batches("train", self.network.features))
        if self.network.trunk:
            name, size = self.settings.trunk, self.settings.views.size
            export_trunk(self.network.trunk, name, size, self.out / f"new-{TRUNK}")
        export_head(self._descriptor(share), features, self.out / f"new-{NETWORK}")
        return metrics | {"split": split, "class_share": share, "device": self.device.type}

    @property
    def _held_split(self) -> str:
        return "validation" if self.splits["validation"] else "train"

    def _step(self, rows: list[int], step: int, steps: int) -> float:
        # Seeding each step makes a resumed run the same as an unbroken one.
        torch.manual_seed(self.settings.seed * 1_000_003 + step)
        warm_up = min(1.0, (step + 1) / (0.05 * steps))
        rate = self.settings.learning_rate * warm_up * (1 + math.cos(math.pi * step / steps)) / 2
        for group in self.optimiser.param_groups:
            group["lr"] = rate * group["pace"]
        self.network.train()
        # bfloat16 has the range of float32, so it needs no loss scaling.
        is_mixed = self.device.type == "cuda" and torch.cuda.is_bf16_supported(False)
        with torch.autocast("cuda", torch.bfloat16) if is_mixed else contextlib.nullcontext():
            embeddings = self.network(self._inputs(rows)).float()
        loss = self.network.loss(
            embeddings, self.labels[rows].to(self.device), self.settings.center_loss
        )
        self.optimiser.zero_grad()
        loss.backward()
        nn.utils.clip_grad_norm_(self.network.parameters(), 5.0)
        self.optimiser.step()
        return loss.item()

    def _end_epoch(self, epoch: int) -> None:
        metrics = self._measure(self._embed(self._held_split), self._held_split, 0.0)
        history = self.notes["history"]
        if all(metrics["map"] >= earlier["map"] for earlier in history):
            self.best = {
                name: part.cpu().clone() for name, part in self.network.state_dict().items()
            }
        history.append({"epoch": epoch, "loss": float(np.mean(self.notes["losses"]))} | metrics)
        self.notes["losses"] = []
        curves = {
            key: ([row["epoch"] for row in history], [row[key] for row in history])
            for key in history[0]
        }
        scores = {key: curves[key] for key in ("map", "nn", "accuracy")}
        panels = {"Training": {"loss": curves["loss"]}, f"{self._held_split.title()} (%)": scores}
        save_curves(panels, "epoch", self.out / CURVES)

    def _inputs(self, rows: list[int]) -> list[Tensor]:
        return [part.to(self.device) for part in self.samples.batch(rows)]

    def _batches(self, split: str, function: Callable[[list[Tensor]], Any]) -> Iterator[Any]:
        self.network.eval()
        rows, size = self.splits[split], self.settings.batch
        for start in range(0, len(rows), size):
            with torch.no_grad():
                result = function(self._inputs(rows[start : start + size]))
            yield result

    def _embed(self, split: str) -> Tensor:
        return torch.cat(list(self._batches(split, self.network)))

    def _descriptor(self, class_share: float) -> Descriptor:
        return Descriptor(self.network.head, self.network.classifier, class_share)

    @torch.no_grad()
    def _measure(self, embeddings: Tensor, split: str, class_share: float) -> dict[str, float]:
        labels = self.labels[self.splits[split]]
        right = self.network.classifier(embeddings).argmax(1).cpu() == labels
        descriptors = self._descriptor(class_share).finish(embeddings).cpu().numpy()
        accuracy = 100 * right.float().mean().item()
        return descriptor_metrics(descriptors, labels.numpy()) | {"accuracy": accuracy}
