"""Running jobs in a background Blender, so that a death costs no more than one asset."""

from dataclasses import dataclass, replace
from typing import Any

from ...core.assets import Fault, Needs
from ...core.errors import ModelError
from ..process.faults import Death, fault_of
from ..process.launch import Blender
from ..process.supervised import Supervised
from .jobs import Begun, Captured, Extracted, Finished, Job, Outcome, Request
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
                    case Request():
                        self.answer(self._compute(reply, job))
                    case Captured():
                        outcome.assets.append((reply.facts, reply.products))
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

    def _compute(self, request: Request, job: Job) -> dict[str, Any] | Fault:
        try:
            return self._networks.compute(request.recipe, request.drawn)
        except Exception as error:  # Numerical libraries raise anything at all.
            return fault_of(error, job.limits, was_reading=False)
