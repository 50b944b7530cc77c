"""Score one file on a Dask cluster."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from distributed import Client

from deadpan.cli.options import load_detector, open_input_file
from deadpan.errors import DeadpanError
from deadpan.inference.cluster.coordinator import Coordinator, publish_model
from deadpan.inference.cluster.worker import detect_shard
from deadpan.inference.file_detection import detect_file


def score_file_on_cluster(
    client: Client,
    map_shards: Callable[[Callable[[str], str], list[str]], list[str]],
    source: str,
    output: str,
    model: str | None,
    method: str | None,
    raw: bool = False,
    language: str | None = None,
    **file_options: Any,
) -> str:
    """Score the file `source` into `output`, and return a one-line summary.

    Args:
        client: The connection to the Dask scheduler.
        map_shards: Applies a function to serialised shards on the workers, and returns the results in order.
        source: The input file, directory or glob pattern.
        output: The output file.
        model: A model directory.
        method: A method that needs no training. With neither `model` nor `method`, the general model is used.
        raw: Whether to keep markup, quoted replies and signatures.
        language: The language of every text, or None to identify it.
        file_options: Keyword arguments of `InputFile`.
    """
    worker_count = len(client.nthreads())
    if not worker_count:
        raise DeadpanError("The scheduler has no workers. Start some with `dask worker ADDRESS`.")
    detector = load_detector(Path(model) if model else None, method, raw=raw, language=language)
    input_file = open_input_file(Path(source), **file_options)
    with publish_model(detector.model, client) as published_name:
        coordinator = Coordinator(detector, published_name, worker_count, partial(map_shards, detect_shard))
        statistics = detect_file(coordinator, input_file, Path(output))
    statistics.check_failures(detector.run.max_failed_share)
    return f"{output}: {statistics}"
