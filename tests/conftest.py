import pytest

pytest_plugins = ["browser", "detectors", "workspaces", "scripted", "projects", "lookups"]


@pytest.fixture(autouse=True)
def isolate_environment(tmp_path, monkeypatch):
    """Hide the developer's API keys, caches and servers, and run the test in a temporary directory."""
    for name in ("OPENAI_API_KEY", "OPENAI_BASE_URL", "PREFECT_API_URL", "DVC_ROOT", "DEADPAN_MIRROR"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("DEADPAN_CACHE", str(tmp_path / "state"))
    monkeypatch.chdir(tmp_path)
