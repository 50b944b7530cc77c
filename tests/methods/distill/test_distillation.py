"""Run `distill` through the stages in this process, with a tiny general model and a scripted teacher."""

import json
import re
from pathlib import Path

import pytest
from batch_server import BatchServer
from scripted import build_refusal_response, get_request_text
from tiny_encoders import save_tiny_encoder
from workspaces import write_csv

from deadpan import Detector
from deadpan.encoders.backbone import Backbone
from deadpan.encoders.batches import Target, TrainingText
from deadpan.encoders.encoder import Encoder
from deadpan.encoders.training import Schedule, train_encoder
from deadpan.encoders.weights import EncoderWeights
from deadpan.errors import DeadpanError
from deadpan.llm.cache.store import DiskResponseCache
from deadpan.methods.local import method as local_method
from deadpan.methods.local.arbiter import LocalArbiter
from deadpan.methods.local.calibration import INTENTION_LOGIT, Calibration
from deadpan.methods.local.roles import Roles
from deadpan.operations.cache_sync import select_shareable_entries
from deadpan.pipeline.specs import build_all_specs
from deadpan.pipeline.status import get_stage_name
from deadpan.settings import Settings, load_settings
from deadpan.stages.audit import audit_traces
from deadpan.stages.evaluate import evaluate_methods
from deadpan.stages.features import compute_features
from deadpan.stages.ingest import ingest_dataset
from deadpan.stages.keywords import extract_keywords
from deadpan.stages.quality import check_dataset
from deadpan.stages.retrieve import retrieve_definitions
from deadpan.stages.score import score_dataset
from deadpan.stages.train import train_model

TEXT_PATTERN = re.compile(r"(rain|sun) case(\d+)")
NO_FINE_TUNING = {"epochs": 0}


@pytest.fixture
def server():
    with BatchServer() as running_server:
        running_server.script = answer_as_teacher
        yield running_server


@pytest.fixture(scope="module")
def general_model(tmp_path_factory):
    """A model that finds "sun" sarcastic and "rain" sincere, unlike the teacher."""
    weights = EncoderWeights.initialize(Backbone.resolve(save_tiny_encoder(tmp_path_factory.mktemp("encoder"))))
    texts = [TrainingText([make_text(index)], "", [Target(0, 1, 0.9 if index % 2 else 0.1)]) for index in range(64)]
    encoder = Encoder(train_encoder(weights, texts, Schedule(epoch_count=4, batch_size=16, learning_rate=5e-3)))
    means = {"T": 0.5, "D": 0.0, "SD": 0.0}
    calibration = Calibration(
        weights={INTENTION_LOGIT: 1.0, "D": 0.0, "SD": 0.0}, means=means, bias=0, threshold=0.5, c=1
    )
    return LocalArbiter(Roles(("en",), (encoder,)), calibration)


@pytest.fixture
def unlabelled_project(project, general_model, monkeypatch):
    monkeypatch.setattr(local_method, "load_cached_model", lambda directory: general_model)
    project.enter_workspace()
    write_csv("data/mine.csv", [{"text": make_text(index)} for index in range(300)])
    project.set_parameters(methods=["distill"], ingest={}, distill={"rows": 30, "arbiter": NO_FINE_TUNING})
    return project


def make_text(index):
    return f"love the {'sun' if index % 2 else 'rain'} case{index}"


def answer_as_teacher(request):
    return {"probability": 80 if TEXT_PATTERN.search(get_request_text(request))[1] == "rain" else 10}


def list_requested_indices(server):
    return [int(TEXT_PATTERN.search(get_request_text(request))[2]) for request in server.requests]


def write_labels(label_by_index, row_count=300):
    rows = [{"text": make_text(index), "label": label_by_index.get(index, "")} for index in range(row_count)]
    write_csv("data/mine.csv", rows)


def run_scoring_stages(method="distill"):
    ingest_dataset("mine")
    for run_stage in (extract_keywords, retrieve_definitions, score_dataset):
        run_stage("mine", method)


def run_training_stages(method="distill"):
    run_scoring_stages(method)
    compute_features("mine", method)
    train_model("mine", method)


def evaluate_metrics():
    evaluate_methods()
    return json.loads(Path("reports/metrics.json").read_text())["mine"]


def record_training_sets(monkeypatch):
    training_sets = []
    train_local = local_method.train_local

    def record_training_set(general, training, *arguments):
        training_sets.append(training)
        return train_local(general, training, *arguments)

    monkeypatch.setattr(local_method, "train_local", record_training_set)
    return training_sets


def count_planned_calls(project):
    [estimate] = json.loads(project.run_deadpan("plan", "--json"))["methods"]
    assert estimate["method"] == "interpret"
    return estimate["calls"]


def test_model_follows_a_teacher_that_contradicts_the_general_model(unlabelled_project, general_model, server):
    unlabelled_project.set_parameters(distill={"rows": 150, "arbiter": {"epochs": 6, "learning_rate": 5e-3}})
    run_training_stages()
    check_dataset("mine")
    audit_traces()
    metrics = evaluate_metrics()["distill"]
    assert list(metrics) == ["model_labelled"]
    assert metrics["model_labelled"]["rows"] == 30
    assert metrics["model_labelled"]["agreement"] > 0.9
    assert "held-out rows of mine (model-labelled" in Path("reports/index.html").read_text()

    texts = [make_text(1000), make_text(1001)]
    detector = Detector.load(Path("models/mine/distill"), language="en")
    assert [verdict.sarcastic for verdict in detector.detect(texts)] == [True, False]
    general_detector = Detector(detector.model._replace(arbiter=general_model), language="en")
    assert [verdict.sarcastic for verdict in general_detector.detect(texts)] == [False, True]
    assert detector.model.method.method == "local"
    assert server.call_counts == {"interpret_interpret": 150}


def test_plan_counts_the_calls_and_more_rows_pay_only_for_the_new_ones(unlabelled_project, server):
    assert count_planned_calls(unlabelled_project) == [30, 30]
    assert not server.requests
    run_scoring_stages()
    assert count_planned_calls(unlabelled_project) == [0, 0]
    unlabelled_project.set_parameters(distill={"rows": 42})
    assert count_planned_calls(unlabelled_project) == [12, 12]
    run_scoring_stages()
    assert len(server.requests) == len(set(list_requested_indices(server))) == 42


def test_answers_for_unlabelled_rows_are_shared_only_if_the_source_is(unlabelled_project):
    run_scoring_stages()
    with DiskResponseCache() as store:
        assert len(select_shareable_entries(load_settings(), store)[0]) == 30
        unlabelled_project.set_parameters(sources={"mine": {"path": "data/mine.csv"}})
        assert not select_shareable_entries(load_settings(), store)[0]


def test_batch_fills_the_cache_for_the_stages(unlabelled_project, server):
    unlabelled_project.run_deadpan("batch", "--poll", 0)
    assert len(server.requests) == 30
    run_scoring_stages()
    assert len(server.requests) == 30
    assert "No request misses" in unlabelled_project.run_deadpan("cache", "why")


def test_failed_rows_are_left_out_until_retry(unlabelled_project, server, monkeypatch):
    def refuse_some_rows(request):
        is_refused = int(TEXT_PATTERN.search(get_request_text(request))[2]) % 5 == 0
        return build_refusal_response(request) if is_refused else answer_as_teacher(request)

    unlabelled_project.set_parameters(run={"max_failed_share": 0.5})
    training_sets = record_training_sets(monkeypatch)
    server.script = refuse_some_rows
    run_training_stages()
    refused_indices = {index for index in list_requested_indices(server) if index % 5 == 0}
    assert len(training_sets[0].labels) < 24

    server.script = answer_as_teacher
    server.requests.clear()
    unlabelled_project.run_deadpan("retry", "--no-repro")
    run_training_stages()
    assert sorted(list_requested_indices(server)) == sorted(refused_indices)
    assert len(training_sets[1].labels) == 24


def test_own_labels_take_precedence_and_held_out_rows_are_not_trained_on(unlabelled_project, server, monkeypatch):
    write_labels({1: "yes", 3: "yes"}, row_count=60)
    unlabelled_project.set_parameters(distill={"rows": 100, "arbiter": NO_FINE_TUNING})
    training_sets = record_training_sets(monkeypatch)
    run_training_stages()
    check_dataset("mine")
    assert sorted(list_requested_indices(server)) == [index for index in range(60) if index not in (1, 3)]

    [training] = training_sets
    targets = {case.example.text: target for case, target in zip(training.cases, training.targets, strict=True)}
    assert [targets.pop(make_text(index)) for index in (1, 3)] == [1, 1]
    assert all(target == (0.8 if "rain" in text else 0.1) for text, target in targets.items())
    agreement_lines = Path("data/predictions/mine/distill/agreement.jsonl").read_text().splitlines()
    held_out_texts = {json.loads(line)["text"] for line in agreement_lines}
    assert len(held_out_texts) == 58 - len(targets) > 0
    assert held_out_texts.isdisjoint(targets)


def test_accuracy_is_reported_on_labelled_rows_beside_other_methods(unlabelled_project, server):
    write_labels({index: int(index % 4 < 2) for index in range(40)})
    unlabelled_project.set_parameters(methods=["distill", "majority"], ingest={"split": "kfold", "folds": 2})
    for method in ("distill", "majority"):
        run_training_stages(method)
    check_dataset("mine")
    metrics = evaluate_metrics()
    assert metrics["distill"]["rows"] == metrics["majority"]["rows"] == 40
    assert metrics["distill"]["model_labelled"]["rows"] == 6
    assert len(server.requests) == 30
    assert min(list_requested_indices(server)) >= 40


def test_fully_labelled_source_needs_no_call(unlabelled_project, server):
    write_labels({index: index % 2 for index in range(30)}, row_count=30)
    run_training_stages()
    audit_traces()
    assert Detector.load(Path("models/mine/distill"), language="en").detect([make_text(1)])[0].sarcastic
    assert not server.requests


def test_teacher_can_be_a_model_that_calls_no_llm(unlabelled_project, server):
    unlabelled_project.set_parameters(distill={"teacher": "general", "rows": 30, "arbiter": NO_FINE_TUNING})
    run_training_stages()
    assert evaluate_metrics()["distill"]["model_labelled"]["agreement"] == 1
    assert not server.requests


def test_other_method_on_an_unlabelled_source_is_refused_before_any_call(unlabelled_project, server):
    unlabelled_project.set_parameters(methods=["distill", "zero_shot"])
    with pytest.raises(DeadpanError, match="no labelled test rows for zero_shot"):
        ingest_dataset("mine")
    assert "no labelled test rows for zero_shot" in unlabelled_project.run_deadpan("plan", fails=True)
    assert not server.requests


def test_source_with_one_group_is_refused_before_any_call(unlabelled_project, server):
    write_csv("data/mine.csv", [{"text": make_text(index), "team": "support"} for index in range(40)])
    unlabelled_project.set_parameters(sources={"mine": {"path": "data/mine.csv", "group": "team"}})
    with pytest.raises(DeadpanError, match=r"in 1 group"):
        run_scoring_stages()
    assert not server.requests


def test_teacher_that_finds_no_sarcasm_gives_a_remedy(unlabelled_project, server):
    server.script = lambda request: {"probability": 1}
    with pytest.raises(DeadpanError, match=r"0 of the 24 training rows .* Raise `rows`"):
        run_training_stages()


def test_each_setting_invalidates_the_stages_that_read_it(unlabelled_project):
    def build_specs(**settings):
        unlabelled_project.set_parameters(distill=settings)
        return {get_stage_name(path).partition("@")[0]: spec for path, spec in build_all_specs(load_settings()).items()}

    specs = build_specs()
    for settings, expected_stages in [
        ({"rows": 50}, {"keywords", "train"}),
        ({"preset": "fast"}, {"train"}),
        ({"llm": {"model": "other"}}, {"score", "features", "train"}),
    ]:
        assert {stage for stage, spec in build_specs(**settings).items() if spec != specs[stage]} == expected_stages


@pytest.mark.parametrize(
    ("name", "settings", "expected_message"),
    [
        *(("distill", {"teacher": name}, f"{name} needs training") for name in ("wmsar", "local", "fusion", "distill")),
        ("distill", {"teacher": "interpet"}, "Did you mean 'interpret'"),
        ("distill", {"teacher": {"method": "coc"}}, "must name a method or variant"),
        ("distill", {"keywords": "llm"}, "on the teacher"),
        ("fusion", {"members": ["local", "distill"]}, "cannot be a member of a fusion"),
    ],
)
def test_invalid_settings_are_refused(name, settings, expected_message):
    with pytest.raises(DeadpanError, match=expected_message):
        Settings(datasets=["sample"], methods=[name], by_method={name: settings}).build_method(name)
