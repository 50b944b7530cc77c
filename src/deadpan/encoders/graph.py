"""Builds the ONNX graph of a BERT or RoBERTa encoder, with its adapter merged and its heads attached.

Exporting through torch would import it and take many seconds for each trained model.
"""

import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

import numpy as np

from deadpan.encoders.operators import Graph, compute_smoothing, quantize_columns
from deadpan.encoders.weights import EncoderWeights

PROJECTIONS = ("attention.self.query", "attention.self.key", "attention.self.value")
LINEAR_GROUPS = (PROJECTIONS, ("attention.output.dense",), ("intermediate.dense",), ("output.dense",))


class QuantizedMatrices(NamedTuple):
    """The factor for each input feature, and a result of `quantize_columns` for each matrix."""

    smoothing: np.ndarray
    matrices: list[tuple[np.ndarray, np.ndarray]]


type Linear = QuantizedMatrices | list[np.ndarray]


class EncoderGraph(Graph):
    """The operators of one encoder. They map `(batch, token, hidden)` embeddings to head scores.

    Args:
        weights: The adapter, heads and activation ranges. A linear layer with a range is quantized to int8.
        load_tensor: Returns a pretrained tensor by its name.
    """

    def __init__(self, weights: EncoderWeights, load_tensor: Callable[[str], np.ndarray]) -> None:
        super().__init__()
        self.weights = weights
        self.load_tensor = load_tensor
        self.config = weights.backbone.load_config()

    def add_encoder(self) -> str:
        """Add all layers, and return the name of the scores. With no attention mask, windows cannot be padded."""
        embeddings = self.add_input("embeddings", [None, None, self.config["hidden_size"]])
        hidden = self.add_normalization(embeddings, "embeddings")
        prefixes = [f"encoder.layer.{index}" for index in range(self.weights.backbone.layers[-1])]
        layer_outputs = []
        with ThreadPoolExecutor(os.process_cpu_count()) as executor:  # merging and quantizing are most of the start-up
            for prefix, linears in zip(prefixes, executor.map(self.load_linears, prefixes), strict=True):
                hidden = self.add_layer(hidden, prefix, *linears)
                layer_outputs.append(hidden)
        states = self.add_node("Concat", *(layer_outputs[layer - 1] for layer in self.weights.backbone.layers), axis=-1)
        return self.add_node("Add", self.add_node("MatMul", states, self.weights.heads.T), self.weights.biases)

    def add_layer(self, hidden: str, prefix: str, inputs: Linear, output: Linear, up: Linear, down: Linear) -> str:
        """Add one transformer layer with the four results of `load_linears`, and return the name of its output."""
        biases = np.concatenate([self.load_tensor(f"{prefix}.{name}.bias") for name in PROJECTIONS])
        head_count = self.config["num_attention_heads"]
        attended = self.add_node("MultiHeadAttention", *self.add_linear(hidden, inputs), biases, num_heads=head_count)
        hidden = self.add_output_block(attended, hidden, f"{prefix}.attention.output", output)
        [expanded] = self.add_linear(hidden, up)
        activated = self.add_node("BiasGelu", expanded, self.load_tensor(f"{prefix}.intermediate.dense.bias"))
        return self.add_output_block(activated, hidden, f"{prefix}.output", down)

    def add_output_block(self, hidden: str, residual: str, prefix: str, linear: Linear) -> str:
        """Add a linear layer, the residual connection and layer normalization."""
        [projected] = self.add_linear(hidden, linear)
        biased = self.add_node("Add", projected, self.load_tensor(f"{prefix}.dense.bias"))
        return self.add_normalization(self.add_node("Add", biased, residual), prefix)

    def add_normalization(self, hidden: str, prefix: str) -> str:
        parameters = (self.load_tensor(f"{prefix}.LayerNorm.{name}") for name in ("weight", "bias"))
        return self.add_node("LayerNormalization", hidden, *parameters, epsilon=self.config["layer_norm_eps"])

    def add_linear(self, hidden: str, linear: Linear) -> list[str]:
        """Add the product of `hidden` with each matrix. The next operator adds the biases."""
        if isinstance(linear, QuantizedMatrices):
            return self.add_int8_products(self.add_node("Mul", hidden, linear.smoothing), linear.matrices)
        return [self.add_node("MatMul", hidden, matrix.T) for matrix in linear]

    def load_linears(self, prefix: str) -> list[Linear]:
        """Return the matrices of the transformer layer `prefix`, in the order of `LINEAR_GROUPS`."""
        return [self.load_linear([f"{prefix}.{name}" for name in group]) for group in LINEAR_GROUPS]

    def load_linear(self, layer_names: list[str]) -> Linear:
        """Return the matrices of linear layers that share an input, in int8 if that input has a range."""
        matrices = [self.merge_adapter(name) for name in layer_names]
        input_range = self.weights.input_ranges.get(layer_names[0])
        if input_range is None:
            return matrices
        smoothing = compute_smoothing(matrices, input_range)
        return QuantizedMatrices(smoothing, [quantize_columns((matrix / smoothing).T) for matrix in matrices])

    def merge_adapter(self, layer_name: str) -> np.ndarray:
        """Return a linear layer's weight matrix plus its LoRA update."""
        matrix, adapter = self.load_tensor(f"{layer_name}.weight"), self.weights.adapter
        if not adapter:
            return matrix
        down, up = (adapter[f"{layer_name}.lora_{side}.weight"].astype(np.float32) for side in "AB")
        return matrix + up @ down
