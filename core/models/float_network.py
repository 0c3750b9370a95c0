"""An int8 network as a float one, for a GPU, which has no kernels for its integer products."""

from pathlib import Path

import numpy as np
import onnx
from onnx import helper, numpy_helper


def dequantised(network: Path) -> bytes:
    """The same rounded weights, but activations are no longer rounded."""
    model = onnx.load(network)
    graph = model.graph
    makers = {output: node for node in graph.node for output in node.output}
    constants = {tensor.name: tensor for tensor in graph.initializer}
    # x @ w was quantised to Mul(Cast(MatMulInteger(round(x), w)), Mul(x's scale, w's scale)).
    for node in graph.node:
        cast = makers.get(node.input[0]) if node.op_type == "Mul" else None
        product = makers.get(cast.input[0]) if cast and cast.op_type == "Cast" else None
        if product and product.op_type == "MatMulInteger":
            names = product.input[1], product.input[3], makers[node.input[1]].input[1]
            steps, zero, scale = (numpy_helper.to_array(constants[name]) for name in names)
            name = f"{node.output[0]}_weights"
            graph.initializer.append(
                numpy_helper.from_array((steps.astype(np.float32) - zero) * scale, name)
            )
            node.CopyFrom(
                helper.make_node("MatMul", [makers[product.input[0]].input[0], name], node.output)
            )
    needed = {output.name for output in graph.output}
    for place in reversed(range(len(graph.node))):
        if needed.isdisjoint(graph.node[place].output):
            del graph.node[place]
        else:
            needed.update(graph.node[place].input)
    return bytes(model.SerializeToString())
