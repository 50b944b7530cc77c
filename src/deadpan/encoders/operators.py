"""A graph of ONNX operators, and the int8 matrix product that detection and training share."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import onnxruntime
from onnx import TensorProto, helper, numpy_helper

RUNTIME_DOMAIN = "com.microsoft"
RUNTIME_OPERATORS = {"MatMulIntegerToFloat", "MultiHeadAttention", "BiasGelu"}
MAX_ACTIVATION = 127
MAX_FEATURE_COUNT = 2**16  # as a block size, it gives all features of a token one scale
MAX_WEIGHT = 63  # 7 bits, because AVX2 sums pairs of products in 16 bits

type Value = str | np.ndarray  # the name of an input or of an operator's output, or a constant


class Graph:
    """Collects operators, and compiles them into a session."""

    def __init__(self) -> None:
        self.inputs: list[Any] = []
        self.nodes: list[Any] = []
        self.constants: dict[str, np.ndarray] = {}

    def add_input(self, name: str, shape: Sequence[int | None] | None = None, dtype: int = TensorProto.FLOAT) -> str:
        """Declare an input, and return its name."""
        self.inputs.append(helper.make_tensor_value_info(name, dtype, shape))
        return name

    def add_node(self, operator: str, *inputs: Value, **attributes: Any) -> str:
        """Add an operator, and return its output's name."""
        output = f"{operator}_{len(self.nodes)}"
        input_names = [value if isinstance(value, str) else self.add_constant(value) for value in inputs]
        domain = RUNTIME_DOMAIN if operator in RUNTIME_OPERATORS else ""
        self.nodes.append(helper.make_node(operator, input_names, [output], domain=domain, **attributes))
        return output

    def add_constant(self, array: np.ndarray) -> str:
        name = f"constant_{len(self.constants)}"
        self.constants[name] = array
        return name

    def add_int8_products(self, hidden: str, matrices: Sequence[tuple[Value, Value]]) -> list[str]:
        """Add the product of `hidden` with each matrix from `quantize_columns`.

        Each token has its own scale, so its result does not depend on the other tokens of the batch.
        """
        token_range = self.add_node("ReduceMax", self.add_node("Abs", hidden), np.array([-1]))
        step = self.add_node("Div", token_range, np.array(MAX_ACTIVATION, np.float32))
        zero_point, one = np.array(MAX_ACTIVATION + 1, np.uint8), np.array(1, np.float32)
        zero_points = self.add_node("Expand", zero_point, self.add_node("Shape", step))
        integers = self.add_node("QuantizeLinear", hidden, step, zero_points, axis=-1, block_size=MAX_FEATURE_COUNT)
        products = [
            self.add_node("MatMulIntegerToFloat", integers, matrix, one, scales, zero_point)
            for matrix, scales in matrices
        ]
        return [self.add_node("Mul", product, step) for product in products]

    def create_session(self, output: str, thread_count: int) -> onnxruntime.InferenceSession:
        """Return a CPU session that computes `output`."""
        outputs = [helper.make_tensor_value_info(output, TensorProto.FLOAT, None)]
        constants = [numpy_helper.from_array(array, name) for name, array in self.constants.items()]
        graph = helper.make_graph(self.nodes, "graph", self.inputs, outputs, constants)
        opsets = [helper.make_opsetid("", 21), helper.make_opsetid(RUNTIME_DOMAIN, 1)]
        model = helper.make_model(graph, opset_imports=opsets, ir_version=10)
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = thread_count
        options.enable_mem_pattern = False  # it would be planned again for each input shape
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")  # torch uses the same cores
        onnxruntime.disable_telemetry_events()
        return onnxruntime.InferenceSession(
            model.SerializeToString(),
            options,
            ["CPUExecutionProvider"],
            disabled_optimizers=["SkipLayerNormFusion"],  # the fused operator takes four times as long
        )


def compute_smoothing(matrices: Sequence[np.ndarray], input_range: np.ndarray) -> np.ndarray:
    """Return a factor for each input feature of the linear layers `matrices`, by which their weights are divided.

    A few input features are far larger than the rest. As in SmoothQuant, the weights take half of their range.
    """
    weight_range = np.max([np.abs(matrix).max(axis=0) for matrix in matrices], axis=0)
    return np.asarray(np.sqrt(weight_range / input_range, dtype=np.float32))


def quantize_columns(matrix: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return `matrix` as int8, and the scale of each column."""
    scales = np.abs(matrix).max(axis=0).clip(min=1e-12) / MAX_WEIGHT
    return np.ascontiguousarray(np.rint(matrix / scales).astype(np.int8)), scales  # transposing int8 is cheaper
