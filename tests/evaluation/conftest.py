import pytest

from deadpan.evaluation.charts import RenderedChart


@pytest.fixture
def blank_charts(monkeypatch):
    """Skip drawing, which takes most of a small report's time, in a test that reads no chart."""
    monkeypatch.setattr("deadpan.evaluation.report.render_chart", lambda *_, **__: RenderedChart("<svg></svg>", b""))
