"""The texts that the detection benchmarks time. All are distinct, and none was trained on."""

from typing import NamedTuple

from deadpan.data.datasets import load_dataset
from deadpan.data.settings import IngestSettings

WARM_UP_TEXT = "Great, another outage."


class Workload(NamedTuple):
    corpus: str
    min_length: int  # characters
    text_count: int
    pipeline_text_count: int  # for `transformers.pipeline`, which is slow


WORKLOADS = {"Tweets": Workload("isarcasmeval", 0, 1400, 128), "Long posts": Workload("iac_v2", 400, 192, 32)}


def load_texts(workload):
    rows, _ = load_dataset(workload.corpus, {}, IngestSettings(), [])
    texts = [row.example.text for row in rows if row.split == "test"]
    return [text for text in texts if len(text) >= workload.min_length][: workload.text_count]
