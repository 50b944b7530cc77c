import pytest

from deadpan.llm.client import transport


@pytest.fixture(autouse=True)
def short_backoff(monkeypatch):
    monkeypatch.setattr(transport, "BACKOFF_SECONDS", 0.001)
