"""Pretrained networks: binding their weights to an exported graph, and quantising it."""

import logging
import tempfile
from pathlib import Path

from .runtime import import_onnxruntime, network_source

# Which of a network's products with weights need more than eight bits: DINOv2's patch embedding
# and first MLP product, and SigLIP's patch embedding and first layer. Its text network has none.
_DELICATE = {"dinov2": (0, 3), "siglip2": (0, 1, 2, 3, 4), "text": ()}


def bind_weights(graph: Path, weights: Path, out: Path) -> None:
    """Fill in the weights that `graph` names but does not hold."""
    import onnx
    from safetensors import safe_open

    model = onnx.load(graph)
    with safe_open(weights, "numpy") as tensors:
        names = set(tensors.keys())
        for slot in model.graph.initializer:
            if slot.name in names:
                slot.CopyFrom(
                    onnx.numpy_helper.from_array(tensors.get_tensor(slot.name), slot.name)
                )
    onnx.save(model, out)


def compact(network: Path, trunk: str, out: Path) -> None:
    """Fold the graph's constants, and store the weights of its matrix products as int8."""
    from unittest.mock import patch

    onnxruntime = import_onnxruntime()
    from onnxruntime.quantization import quantize_dynamic

    with (
        tempfile.TemporaryDirectory() as folder,
        patch("onnx.shape_inference.infer_shapes_path", _infer_shapes_path),
    ):
        options = onnxruntime.SessionOptions()
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_BASIC
        options.optimized_model_filepath = folded = str(Path(folder, "folded.onnx"))
        options.log_severity_level = 3
        onnxruntime.InferenceSession(network_source(network), options, ["CPUExecutionProvider"])
        # The quantiser advises the folding that was just done.
        disabled = logging.root.manager.disable
        logging.disable(max(disabled, logging.WARNING))
        try:
            # Seven-bit weights cannot overflow on processors without VNNI.
            quantize_dynamic(
                folded,
                out,
                ["MatMul"],
                per_channel=True,
                reduce_range=True,
                nodes_to_exclude=_delicate_nodes(folded, trunk),
            )
        finally:
            logging.disable(disabled)


def _infer_shapes_path(network: str, out: str) -> None:
    """Stands in for ONNX's own, which on Windows garbles any path that is not ASCII.

    The quantiser calls it on files in the temporary folder, whose path holds the user's name.
    """
    import onnx

    model = onnx.shape_inference.infer_shapes(onnx.load(network, load_external_data=False))
    Path(out).write_bytes(model.SerializeToString())


def _delicate_nodes(network: str, trunk: str) -> list[str]:
    import onnx

    graph = onnx.load(network).graph
    constants = {tensor.name for tensor in graph.initializer}
    products = [node for node in graph.node if node.op_type == "MatMul"]
    names = [node.name for node in products if node.input[1] in constants]
    return [names[place] for place in _DELICATE.get(trunk.partition("-")[0], ())]
