"""Read and write a trace directory: traces.jsonl, usage.jsonl and, for an encoder, states.safetensors."""

import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from safetensors.numpy import load_file, save_file

from deadpan.data.records import read_records, serialise_record
from deadpan.data.trace import Trace, Usage


@contextmanager
def open_trace_writer(directory: Path) -> Iterator[Callable[[Trace], None]]:
    """Yield a function that appends one trace to the files in `directory`."""
    directory.mkdir(parents=True, exist_ok=True)
    traces_path = directory / "traces.jsonl"
    states = []
    with traces_path.open("wb") as traces_file, (directory / "usage.jsonl").open("wb") as usage_file:

        def write_trace(trace: Trace) -> None:
            traces_file.write(serialise_record(trace))
            usage_file.write(serialise_record(trace.usage))
            if trace.states is not None:
                states.append(trace.states)

        yield write_trace
    if states:
        states_path = directory / "states.safetensors"
        save_file({"states": np.stack(states)}, states_path)
        shutil.copymode(traces_path, states_path)  # safetensors creates files with mode 0600.


def read_traces(directory: Path, states: bool = False) -> Iterator[Trace]:
    """Yield the traces in `directory` with their usage and, if `states` is True, their encoder states."""
    states_path = directory / "states.safetensors"
    state_vectors = iter(load_file(states_path)["states"] if states and states_path.exists() else ())
    usages = read_records(directory / "usage.jsonl", Usage)
    for trace, usage in zip(read_records(directory / "traces.jsonl", Trace), usages, strict=True):
        trace.usage = usage
        if trace.error is None:
            trace.states = next(state_vectors, None)
        yield trace
