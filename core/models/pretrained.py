"""Pretrained view networks: fetching their weights, and binding them to an exported graph."""

import logging
import tempfile
from dataclasses import dataclass
from pathlib import Path

from ..errors import ModelError
from .runtime import import_onnxruntime, network_source


@dataclass(frozen=True)
class Checkpoint:
    repository: str
    revision: str


CHECKPOINTS = {
    "dinov2-small": Checkpoint("facebook/dinov2-small", "ed25f3a31f01632728cabb09d1542f84ab7b0056"),
    "dinov2-base": Checkpoint("facebook/dinov2-base", "f9e44c814b77203eaa57a6bdbbd535f21ede1415"),
    "resnet18": Checkpoint("timm/resnet18.tv_in1k", "bbd144b3e5565108aad885f145491d11bc6ce807"),
}


def fetch_weights(trunk: str) -> Path:
    """The trunk's safetensors file, downloaded from Hugging Face the first time."""
    from huggingface_hub import hf_hub_download

    source = CHECKPOINTS[trunk]
    try:
        return Path(
            hf_hub_download(source.repository, "model.safetensors", revision=source.revision)
        )
    except Exception as error:  # The client's errors vary with its version and HTTP library.
        raise ModelError(
            f"cannot download {source.repository} from huggingface.co ({type(error).__name__}); "
            "connect to the internet once, or pass --model a model folder from another machine"
        ) from error


def bind_weights(graph: Path, weights: Path, out: Path) -> None:
    """Fill in the weights that `graph` names but does not hold."""
    import onnx
    from safetensors.numpy import load_file

    model, tensors = onnx.load(graph), load_file(weights)
    for slot in model.graph.initializer:
        if slot.name in tensors:
            slot.CopyFrom(onnx.numpy_helper.from_array(tensors[slot.name], slot.name))
    onnx.save(model, out)


def compact(network: Path, out: Path) -> None:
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
        logging.disable(logging.WARNING)
        try:
            # Seven-bit weights cannot overflow on processors without VNNI.
            quantize_dynamic(
                folded,
                out,
                ["MatMul"],
                per_channel=True,
                reduce_range=True,
                nodes_to_exclude=_delicate_nodes(folded),
            )
        finally:
            logging.disable(logging.NOTSET)


def _infer_shapes_path(network: str, out: str) -> None:
    """Stands in for ONNX's own, which on Windows garbles any path that is not ASCII.

    The quantiser calls it on files in the temporary folder, whose path holds the user's name.
    """
    import onnx

    model = onnx.shape_inference.infer_shapes(onnx.load(network, load_external_data=False))
    Path(out).write_bytes(model.SerializeToString())


def _delicate_nodes(network: str) -> list[str]:
    """DINOv2's patch embedding and first MLP product, whose inputs need more than eight bits."""
    import onnx

    graph = onnx.load(network).graph
    constants = {tensor.name for tensor in graph.initializer}
    products = [node for node in graph.node if node.op_type == "MatMul"]
    return [node.name for node in products if node.input[1] in constants][0:4:3]
