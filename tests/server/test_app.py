import json
import logging

import pytest
from fastapi.testclient import TestClient
from prometheus_client.parser import text_string_to_metric_families
from scripted import build_error_response

from deadpan.server import app as app_module
from deadpan.server import health
from deadpan.server.app import MAX_REQUEST_BYTES, create_app
from deadpan.server.schemas import MAX_REQUEST_TEXTS


def create_client(detector, token=None):
    return TestClient(create_app(detector, token), base_url="http://127.0.0.1:8000")


@pytest.fixture
def client(marker):
    return create_client(marker)


def test_verdicts_are_returned_in_request_order(client):
    verdicts = client.post("/detect", json={"texts": ["Great!", "", "Fine."]}).json()["verdicts"]
    assert [verdict["sarcastic"] for verdict in verdicts] == [True, None, False]


def test_empty_request_returns_no_verdicts(client):
    assert client.post("/detect", json={"texts": []}).json() == {"verdicts": []}


@pytest.mark.parametrize(
    ("body", "status", "cause"),
    [
        ({"text": "one"}, 422, "text"),
        ({"texts": [1]}, 422, "texts.0"),
        ({"texts": ["a"], "contexts": []}, 422, "one context for each"),
        ({"texts": ["a"] * (MAX_REQUEST_TEXTS + 1)}, 422, str(MAX_REQUEST_TEXTS)),
        ({"texts": ["a" * MAX_REQUEST_BYTES]}, 413, "bytes"),
    ],
)
def test_invalid_request_is_rejected_with_its_cause(client, body, status, cause):
    response = client.post("/detect", json=body)
    assert response.status_code == status
    assert cause in response.json()["detail"]


@pytest.mark.parametrize(
    "headers", [{"Origin": "https://example.com"}, {"Host": "example.com"}, {"Sec-Fetch-Site": "cross-site"}]
)
def test_server_without_token_rejects_other_sites(client, headers):
    assert client.post("/detect", json={"texts": ["a"]}, headers=headers).status_code == 403


@pytest.mark.parametrize(("header", "status"), [("Bearer right", 200), ("Bearer wrong", 401), ("", 401)])
def test_token_protects_detect_and_metrics(marker, header, status):
    client = create_client(marker, token="right")
    client.headers["Authorization"] = header
    assert client.post("/detect", json={"texts": ["a"]}).status_code == status
    assert client.get("/metrics").status_code == status
    assert client.get("/health").status_code == 200


def test_health_names_the_model_and_its_version(client, marker):
    body = client.get("/health").json()
    assert (body["status"], body["model"]) == ("ok", "marker")
    assert body["model_version"] == marker.model.compute_fingerprint()[:12]


def test_overloaded_server_fails_health_and_rejects_requests(client, monkeypatch):
    monkeypatch.setattr(app_module, "MAX_PENDING_TEXTS", 0)
    response = client.post("/detect", json={"texts": ["a"]})
    assert (response.status_code, response.headers["Retry-After"]) == (503, "5")
    assert client.get("/health").json()["status"] == "overloaded"


def test_health_fails_while_the_llm_fails_and_recovers_without_traffic(asker, server, monkeypatch):
    client = create_client(asker)
    server.script = lambda request: build_error_response(401)
    assert client.post("/detect", json={"texts": ["Oh good, a delay."]}).status_code == 503
    response = client.get("/health")
    assert (response.status_code, response.json()["status"]) == (503, "model_failing")

    monkeypatch.setattr(health, "FAILURE_EXPIRY_SECONDS", 0)
    assert client.get("/health").status_code == 200


def test_health_keeps_failing_after_the_budget_is_spent(asker, monkeypatch):
    monkeypatch.setattr(health, "FAILURE_EXPIRY_SECONDS", 0)
    client = create_client(asker)
    assert client.post("/detect", json={"texts": ["A cached text."]}).status_code == 200
    asker.budget.limit = 0

    response = client.post("/detect", json={"texts": ["A new text."]})
    assert response.status_code == 503
    assert "max_cost_usd" in response.json()["detail"]
    assert client.post("/detect", json={"texts": ["A cached text."]}).status_code == 200
    response = client.get("/health")
    assert (response.status_code, response.json()["status"]) == (503, "budget_spent")


def test_metrics_count_requests_and_verdicts(client):
    client.post("/detect", json={"texts": ["Great!", "Super!", "Fine.", ""]})
    client.get("/unknown-path")
    samples = {
        (sample.name, *sample.labels.values()): sample.value
        for family in text_string_to_metric_families(client.get("/metrics").text)
        for sample in family.samples
    }
    assert samples["deadpan_requests_total", "POST", "/detect", "200"] == 1
    assert samples["deadpan_requests_total", "GET", "other", "404"] == 1
    assert samples["deadpan_request_duration_seconds_count", "/detect"] == 1
    assert [samples["deadpan_verdicts_total", outcome] for outcome in ("sarcastic", "sincere", "error")] == [2, 1, 1]
    assert samples["deadpan_healthy",] == 1


def test_logs_describe_requests_without_user_text(client, marker, caplog, monkeypatch):
    def raise_with_text(texts, contexts):
        raise ValueError(texts)

    caplog.set_level(logging.INFO, "deadpan.server")
    client.post("/detect?note=confidential", json={"texts": ["confidential!"], "contexts": [["confidential"]]})
    client.get("/confidential")
    monkeypatch.setattr(marker, "detect", raise_with_text)
    assert client.post("/detect", json={"texts": ["confidential"]}).status_code == 500

    messages = [record.message for record in caplog.records if record.name == "deadpan.server"]
    success, not_found, error, failure = map(json.loads, messages)
    assert (success["route"], success["status"], success["text_count"]) == ("/detect", 200, 1)
    assert (not_found["status"], error["error"], failure["status"]) == (404, "ValueError", 500)
    assert "confidential" not in "".join(messages)


def test_openapi_describes_the_request_the_verdict_and_the_token(marker):
    document = create_client(marker, token="right").get("/openapi.json").json()
    operation = document["paths"]["/detect"]["post"]
    assert operation["requestBody"]["content"]["application/json"]["schema"]["required"] == ["texts"]
    assert operation["security"] == [{"HTTPBearer": []}]
    assert {"probability", "sentence", "spans"} <= document["components"]["schemas"]["Verdict"]["properties"].keys()
