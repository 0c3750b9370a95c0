"""The process that runs torch, which must never share one with faiss."""

import json
from collections.abc import Callable
from pathlib import Path
from typing import IO, Any

import numpy as np

from ...core.errors import LookalikeError
from ...core.learning.cached import Cached
from ...core.learning.train_settings import TrainSettings
from ...core.models.model_folder import NETWORK
from ..process import wire
from ..process.launch import TRAIN_REMEDY

Report = Callable[[wire.Message], None]


def serve(requests: IO[bytes], replies: IO[bytes], settings_json: str) -> None:
    replies.write(wire.GREETING)
    request = wire.receive(requests)
    task = _TASKS[request.pop("task")]
    try:
        import torch

        torch.set_num_threads(json.loads(settings_json)["threads"])
        ending = {"result": task(lambda message: wire.send(replies, message), **request)}
    except (LookalikeError, OSError) as error:
        ending = {"error": str(error)}
    except ModuleNotFoundError as error:
        ending = {"error": f"training needs {error.name}: {TRAIN_REMEDY}"}
    wire.send(replies, ending)


def _trunk(report: Report, settings: wire.Message, out: str) -> None:
    from ...core.training.export import export_trunk
    from ...core.training.trunks import load_trunk

    chosen = TrainSettings.from_json(settings)
    size = chosen.views.size
    export_trunk(load_trunk(chosen.trunk, size, chosen.tokens), size, Path(out))


def _mlvcnn(
    report: Report,
    settings: wire.Message,
    assets: list[wire.Message],
    labels: list[str],
    splits: dict[str, list[int]],
    out: str,
) -> Any:
    from ...core.training.supervised import Run

    cached = [Cached(**asset) for asset in assets]
    run = Run(TrainSettings.from_json(settings), cached, labels, splits, Path(out))
    run.train(report)
    return run.finish() | {"history": run.notes["history"]}


def _unlabelled(
    report: Report, settings: wire.Message, assets: list[wire.Message], stances: Any, out: str
) -> Any:
    from ...core.training.export import export_head
    from ...core.training.mlvcnn import Descriptor
    from ...core.training.samples import Samples
    from ...core.training.unlabelled import train_unlabelled

    vectors, maps = Samples([Cached(**asset) for asset in assets], "features").batch(
        range(len(assets))
    )
    head = train_unlabelled(
        TrainSettings.from_json(settings),
        vectors,
        maps,
        stances,
        lambda done, total: report({"done": done, "total": total}),
    )
    export_head(Descriptor(head), [vectors, maps], Path(out, f"new-{NETWORK}"))
    return {"shapes": len(assets)}


def _siamese(
    report: Report,
    features: Any,
    labels: list[str],
    train: list[int],
    test: list[int],
    paper: bool,
    **options: Any,
) -> Any:
    from ...core.training import siamese

    names = np.array(labels)
    return siamese.train_siamese(
        features[train],
        names[train],
        out=Path(options.pop("out")),
        recipe=siamese.PAPER if paper else siamese.WHITENED,
        test=(features[test], names[test]) if test else None,
        progress=lambda done, total, loss: report({"done": done, "total": total}),
        **options,
    )


def _protocol(report: Report, network: str, **options: Any) -> Any:
    from ...core.training import siamese

    recipe = {"paper": siamese.PAPER, "whitened": siamese.WHITENED, "raw": None}[network]
    return siamese.evaluate_protocol(recipe=recipe, **options)


_TASKS: dict[str, Callable[..., Any]] = {
    "trunk": _trunk,
    "mlvcnn": _mlvcnn,
    "unlabelled": _unlabelled,
    "siamese": _siamese,
    "protocol": _protocol,
}
