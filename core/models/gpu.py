"""Running a view network on a GPU, where ONNX Runtime has one that gives the CPU's results."""

from contextlib import suppress
from pathlib import Path
from types import ModuleType
from typing import Any

import numpy as np

# Not Core ML: every Mac has it, and compiling a network for it would slow each start.
PROVIDERS = [f"{name}ExecutionProvider" for name in ("CUDA", "MIGraphX", "ROCM", "Dml")]
_PROBES = 4
# The CPU's own rounding brings a sound GPU down to 0.88 on these pictures.
_LEAST_COSINE = 0.8


def gpu_session(onnxruntime: ModuleType, network: Path, options: Any, on_cpu: Any) -> Any:
    """A session to use instead of `on_cpu`, or None."""
    given = on_cpu.get_inputs()[0]
    providers = [one for one in PROVIDERS if one in onnxruntime.get_available_providers()]
    if not providers or given.name != "views":
        return None
    from .float_network import dequantised

    # Before 1.21, CUDA's libraries must already be on the search path.
    if hasattr(onnxruntime, "preload_dlls"):
        onnxruntime.preload_dlls()
    views, model = {"views": _probes(given.shape[1:])}, dequantised(network)
    (expected,) = on_cpu.run(["vectors"], views)
    for provider in providers:
        # A driver may fail in any way, and the CPU is still there.
        with suppress(Exception):
            session = onnxruntime.InferenceSession(model, options, [provider])
            # Without a usable GPU it falls back to the CPU, where int8 is much faster.
            is_used = provider in session.get_providers()
            if is_used and _agree(session.run(["vectors"], views)[0], expected):
                return session
    return None


def _probes(shape: list[int]) -> np.ndarray:
    """Overlapping grey boxes on white, as views of block-outs are."""
    views, random = np.full((_PROBES, *shape), 255, np.uint8), np.random.default_rng(0)
    for number, view in enumerate(views):
        for _ in range(1 + 4 * number):
            (top, left), (bottom, right) = np.sort(random.integers(0, shape[0], (2, 2)), axis=0)
            view[top : bottom + 1, left : right + 1] = random.integers(40, 220)
    return views


def _agree(made: np.ndarray, expected: np.ndarray) -> bool:
    """By the cosine after centring, since all the vectors share a large mean."""
    a, b = (np.ravel(rows - expected.mean(axis=0)) for rows in (made, expected))
    return bool(a @ b >= _LEAST_COSINE * np.linalg.norm(a) * np.linalg.norm(b))
