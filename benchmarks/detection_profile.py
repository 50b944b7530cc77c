"""Shows what bounds the general model's speed: python -m benchmarks.detection_profile

It divides detection's CPU time between the English encoder and the rest. The limit is the time that the encoder's
matrix products alone would take, at the rate of a bare int8 product on this processor.
"""

import time

import numpy as np
from onnx import TensorProto

from benchmarks.workloads import WARM_UP_TEXT, WORKLOADS, load_texts
from deadpan import Detector
from deadpan.encoders.operators import Graph

PRODUCT_SHAPE = (512, 768, 3072)  # tokens, inputs and outputs
PRODUCT_COUNT = 50


def measure_product_rate():
    """Return the multiplications that one core does in a second, in ONNX Runtime's int8 matrix product."""
    token_count, input_count, output_count = PRODUCT_SHAPE
    graph = Graph()
    hidden = graph.add_input("hidden", dtype=TensorProto.UINT8)
    matrix, scale = np.ones((input_count, output_count), np.int8), np.array(1, np.float32)
    session = graph.create_session(graph.add_node("MatMulIntegerToFloat", hidden, matrix, scale, scale), thread_count=1)
    inputs = {"hidden": np.ones((token_count, input_count), np.uint8)}
    start = time.thread_time()
    for _ in range(PRODUCT_COUNT):
        session.run(None, inputs)
    return PRODUCT_COUNT * np.prod(PRODUCT_SHAPE) / (time.thread_time() - start)


def record_batches(encoder):
    """Return a list that receives `(token_count, cpu_seconds)` for each batch that `encoder` runs from now on."""
    batches, score_tokens = [], encoder.runtime.score_tokens

    def score_and_record(token_ids):
        start = time.thread_time()
        scores = score_tokens(token_ids)
        batches.append((token_ids.size, time.thread_time() - start))
        return scores

    encoder.runtime.score_tokens = score_and_record
    return batches


def count_multiplications(encoder):
    """Return the multiplications that the linear layers of `encoder` do for one token."""
    config = encoder.weights.backbone.load_config()
    width = config["hidden_size"]
    return encoder.weights.backbone.layers[-1] * width * (4 * width + 2 * config["intermediate_size"])


def main():
    detector = Detector.load()
    detector.detect(WARM_UP_TEXT)
    [encoder] = detector.model.arbiter.roles.encoders
    batches = record_batches(encoder)
    print("| Texts | Encoder | All else | Limit |\n" + "| --- " * 4 + "|")
    for name, workload in WORKLOADS.items():
        texts = load_texts(workload)
        start = time.process_time()
        detector.detect(texts)
        total_seconds = time.process_time() - start
        token_count, encoder_seconds = np.sum(batches, axis=0)
        limit_seconds = token_count * count_multiplications(encoder) / measure_product_rate()
        time_shares = np.array([encoder_seconds, total_seconds - encoder_seconds, limit_seconds]) / total_seconds
        print(f"| {name} | {' | '.join(f'{share:.0%}' for share in time_shares)} |")
        batches.clear()


if __name__ == "__main__":
    main()
