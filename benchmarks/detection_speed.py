"""Times the general model beside two roberta-base classifiers: python -m benchmarks.detection_speed

The peers are `transformers.pipeline`, and the same network exported to ONNX Runtime with dynamic int8 and batches
sorted by length. Their last layer is random, which costs the same as a trained one.
"""

import json
import socket
import subprocess
import sys
import time
from contextlib import contextmanager
from functools import partial
from itertools import batched
from pathlib import Path
from tempfile import TemporaryDirectory
from urllib.request import ProxyHandler, Request, build_opener

import onnxruntime
import torch
from onnxruntime.quantization import quantize_dynamic
from transformers import logging, pipeline

from benchmarks.workloads import WARM_UP_TEXT, WORKLOADS, load_texts
from deadpan import Detector

PEER_MODEL = "FacebookAI/roberta-base"
BATCH_SIZE = 32
DEADPAN = [sys.executable, "-m", "deadpan"]


def measure_seconds(function, *arguments):
    start = time.perf_counter()
    function(*arguments)
    return time.perf_counter() - start


def run_command(*command):
    subprocess.run(command, check=True, capture_output=True)


def load_onnx_peer(classifier, directory):
    """Return a function that classifies texts with the int8 export of the pipeline `classifier`."""
    names = ["input_ids", "attention_mask"]
    tokenize = partial(classifier.tokenizer, padding=True, truncation=True)
    sample = tokenize([WARM_UP_TEXT, "Yes."], return_tensors="pt")
    axes = {name: {0: "batch", 1: "token"} for name in names}
    inputs = tuple(sample[name] for name in names)
    float_path, int8_path = directory / "float.onnx", directory / "int8.onnx"
    torch.onnx.export(classifier.model, inputs, float_path, input_names=names, dynamic_axes=axes, dynamo=False)
    quantize_dynamic(float_path, int8_path)
    session = onnxruntime.InferenceSession(int8_path)

    def classify_texts(texts):
        for batch in batched(sorted(texts, key=len), BATCH_SIZE, strict=False):
            encoded = tokenize(list(batch), return_tensors="np")
            session.run(None, {name: encoded[name] for name in names})

    return classify_texts


@contextmanager
def start_server():
    """Yield a function that posts texts to a running `deadpan serve`."""
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]

    def post_texts(texts):
        for batch in batched(texts, 1000, strict=False):
            body = json.dumps({"texts": batch}).encode()
            request = Request(f"http://127.0.0.1:{port}/detect", body, {"Content-Type": "application/json"})
            json.load(build_opener(ProxyHandler({})).open(request))

    with subprocess.Popen([*DEADPAN, "serve", "--port", str(port)], stderr=subprocess.DEVNULL) as process:
        try:
            for _ in range(300):
                try:
                    post_texts([WARM_UP_TEXT])
                    break
                except OSError:
                    time.sleep(0.2)
            yield post_texts
        finally:
            process.terminate()


def detect_file(directory, texts):
    input_path, output_path = directory / "input.jsonl", directory / "output.jsonl"
    input_path.write_text("".join(json.dumps({"text": text}) + "\n" for text in texts))
    output_path.unlink(missing_ok=True)
    run_command(*DEADPAN, "detect", "--input", input_path, "--output", output_path)


def main(directory):
    logging.set_verbosity_error()
    classifier = pipeline("text-classification", PEER_MODEL)
    print("| Texts | System | Texts/s | Against the pipeline | Against ONNX int8 |\n" + "| --- " * 5 + "|")
    with start_server() as post_texts:
        systems = {
            "pipeline": partial(classifier, batch_size=BATCH_SIZE, truncation=True),
            "ONNX int8, sorted": load_onnx_peer(classifier, directory),
            "deadpan, Python": Detector.load().detect,
            "deadpan, HTTP": post_texts,
        }
        for classify_texts in systems.values():
            classify_texts([WARM_UP_TEXT])
        systems["deadpan, CLI with start-up"] = partial(detect_file, directory)
        for workload_name, workload in WORKLOADS.items():
            texts, pipeline_count = load_texts(workload), workload.pipeline_text_count
            rates = []
            for name, classify_texts in systems.items():
                sample = texts[:: len(texts) // pipeline_count][:pipeline_count] if name == "pipeline" else texts
                rates.append(len(sample) / measure_seconds(classify_texts, sample))
            for name, rate in zip(systems, rates, strict=True):
                print(f"| {workload_name} | {name} | {rate:.0f} | {rate / rates[0]:.1f}× | {rate / rates[1]:.1f}× |")
    print(f"One text from a cold start: {measure_seconds(run_command, *DEADPAN, 'detect', WARM_UP_TEXT):.1f} s")


with TemporaryDirectory() as temporary_directory:
    main(Path(temporary_directory))
