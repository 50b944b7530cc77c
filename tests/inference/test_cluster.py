"""Runs the coordinator and its workers in one process. tests/flows/test_sharded.py uses separate processes."""

import threading
from types import SimpleNamespace

import pytest
from scripted import make_texts

from deadpan import Detector
from deadpan.errors import DeadpanError
from deadpan.llm.settings import RunSettings


@pytest.fixture
def create_coordinator(monkeypatch):
    """Replace Dask's scheduler with a dictionary, and run the shards one after another."""
    worker = pytest.importorskip("deadpan.inference.cluster.worker")
    from deadpan.inference.cluster.coordinator import Coordinator, publish_model

    archives = {}
    client = SimpleNamespace(
        publish_dataset=lambda archive, name: archives.update({name: archive}),
        get_dataset=archives.get,
        unpublish_dataset=lambda name: None,
    )
    monkeypatch.setattr(worker, "get_client", lambda: client)
    monkeypatch.setattr(worker, "Event", lambda name: threading.Event())

    def build_coordinator(detector):
        with publish_model(detector.model, client) as model_name:
            return Coordinator(detector, model_name, 2, lambda shards: list(map(worker.detect_shard, shards)))

    return build_coordinator


def test_workers_give_the_verdicts_of_one_process_and_fill_its_cache(asker, server, create_coordinator):
    texts = [f"<p>{text}</p>" for text in make_texts(6)]
    detector = Detector(asker.model, language="de")
    detector.detect(texts[:2])
    verdicts = create_coordinator(detector).detect(texts)
    assert verdicts == detector.detect(texts)
    assert {verdict.language for verdict in verdicts} == {"de"}
    assert len(server.requests) == len(texts)


def test_exhausted_budget_stops_the_job(asker, server, create_coordinator):
    run = RunSettings(max_cost_usd=1e-6, prices={asker.model.method.llm.model: {"input": 1000, "output": 1000}})
    coordinator = create_coordinator(Detector(asker.model, run))
    with pytest.raises(DeadpanError, match="max_cost_usd"):
        coordinator.detect(make_texts(4))
    assert server.requests == []
