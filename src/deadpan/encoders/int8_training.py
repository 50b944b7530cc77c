"""Runs a network's frozen linear layers in int8, forwards and backwards, which speeds up training on a CPU."""

from functools import cache
from typing import Any

import numpy as np
import torch
from onnx import TensorProto
from onnxruntime import InferenceSession
from torch import Tensor, nn

from deadpan.encoders.network import EncoderNetwork
from deadpan.encoders.operators import Graph, compute_smoothing, quantize_columns


@cache
def create_product_session() -> InferenceSession:
    """Return a session that multiplies `hidden` with any `matrix` and `scales` from `quantize_columns`."""
    graph = Graph()
    matrix = graph.add_input("matrix", dtype=TensorProto.INT8), graph.add_input("scales")
    [product] = graph.add_int8_products(graph.add_input("hidden"), [matrix])
    return graph.create_session(product, torch.get_num_threads())


def multiply_int8(hidden: Tensor, matrix: np.ndarray, scales: np.ndarray) -> Tensor:
    inputs = {"hidden": hidden.detach().contiguous().numpy(), "matrix": matrix, "scales": scales}
    return torch.from_numpy(create_product_session().run(None, inputs)[0])


class Int8Product(torch.autograd.Function):
    """The output of an `Int8Linear`, and the gradient of its input."""

    @staticmethod
    def forward(context: Any, hidden: Tensor, layer: Int8Linear) -> Tensor:
        context.layer = layer
        return multiply_int8(hidden * layer.smoothing, *layer.forward_matrix).add_(layer.bias)

    @staticmethod
    def backward(context: Any, *gradients: Tensor) -> tuple[Tensor, None]:
        return multiply_int8(gradients[0], *context.layer.backward_matrix), None


class Int8Linear(nn.Module):
    """Replaces a frozen linear layer.

    Args:
        linear: The layer.
        input_range: The typical magnitude of each of its input features.
    """

    def __init__(self, linear: nn.Linear, input_range: np.ndarray) -> None:
        super().__init__()
        weight = linear.weight.numpy()
        smoothing = compute_smoothing([weight], input_range)
        self.smoothing, self.bias = torch.from_numpy(smoothing), linear.bias
        self.forward_matrix = quantize_columns((weight / smoothing).T)
        self.backward_matrix = quantize_columns(weight)

    def forward(self, hidden: Tensor) -> Any:
        return Int8Product.apply(hidden, self)


def quantize_frozen_layers(network: EncoderNetwork) -> None:
    """Replace the pretrained layer under each LoRA adapter. The adapters stay in float32."""
    for name, input_range in network.measure_input_ranges().items():
        adapted: Any = network.encoder.get_submodule(name)
        adapted.base_layer = Int8Linear(adapted.base_layer, input_range)
