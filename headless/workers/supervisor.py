"""Running jobs in a background Blender, so that a death costs no more than one asset."""

from dataclasses import dataclass, replace
from typing import Any

from ...core.assets import Fault, Needs
from ...core.descriptors.table import of_single
from ...core.errors import ModelError
from ..process.faults import Death, fault_of
from ..process.launch import Blender
from ..process.supervised import Supervised
from .jobs import Begun, Captured, Drawn, Extracted, Finished, Job, Outcome, Recipe
from .networks import Networks


@dataclass
class _Progress:
    """How far a worker has come. `asset` is None while it is opening the file."""

    asset: Begun | None = None
    is_reading: bool = True
    is_answered: bool = False

    def blame(self, fault: Fault) -> Fault:
        return replace(fault, name=self.asset.name) if self.asset else fault


class Supervisor(Supervised):
    def __init__(self, blender: Blender, threads: int = 1) -> None:
        super().__init__(blender, "workers.worker", threads)
        self._networks = Networks(threads)

    def run(self, job: Job) -> Outcome:
        outcome = Outcome()
        while True:
            progress = _Progress()
            try:
                self._follow(job, outcome, progress)
                return outcome
            except Death as death:
                asset = progress.asset
                fault = death.fault(job.limits, progress.is_reading)
                is_one_of_many = bool(asset and asset.count > 1)
                # A fresh worker shows whether the file is the cause. A wait is not worth repeating.
                is_settled = job.apart or (death.timed_out and not is_one_of_many)
            if self.is_stopped or (is_settled and not asset):
                outcome.faults.append(fault)
                return outcome
            if is_settled and not progress.is_answered:
                outcome.faults.append(progress.blame(fault))
            start = asset.place + (is_settled or progress.is_answered) if asset else job.start
            if asset and start == asset.count:
                return outcome
            job = replace(job, start=start, apart=True)

    def _follow(self, job: Job, outcome: Outcome, progress: _Progress) -> None:
        self.send(job)
        try:
            while not isinstance(reply := self.receive(), Finished):
                match reply:
                    case Needs():
                        outcome.needs.stamps = reply.stamps | outcome.needs.stamps
                    case Begun():
                        progress.asset, progress.is_reading = reply, True
                        progress.is_answered = False
                    case Extracted():
                        progress.is_reading = False
                    case Captured():
                        self._finish(job, reply, outcome, progress)
                        progress.is_answered = True
                    case Fault():
                        outcome.faults.append(reply)
                        progress.is_answered = True
        except BaseException:
            # Its remaining replies would be taken for those of the next job.
            self.retire()
            raise
        if reply.fatal:
            raise ModelError(reply.fatal)
        # A failed allocation or import can leave a library unusable.
        if any(fault.passing for fault in outcome.faults):
            self.retire()

    def _finish(self, job: Job, asset: Captured, outcome: Outcome, progress: _Progress) -> None:
        """Run the networks, if the worker's Blender could not."""

        def made(recipe: Recipe, products: dict[str, Any] | Drawn) -> dict[str, Any]:
            if isinstance(products, Drawn):
                return self._networks.compute(recipe, products)
            return products

        try:
            whole = made(job.recipe, asset.products)
            single = made(job.recipe.descriptors_only, asset.single)
        except Exception as error:  # Numerical libraries raise anything at all.
            outcome.faults.append(progress.blame(fault_of(error, job.limits, False)))
            return
        outcome.assets.append(
            (asset.facts, whole | {of_single(n): one for n, one in single.items()})
        )
