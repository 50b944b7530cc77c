"""Detects sarcasm and says why."""

import os
from importlib import import_module
from typing import TYPE_CHECKING, Any

from deadpan.workspace import exit_if_workspace_is_outdated

# Stage invalidation reads these imports to find the module behind `from deadpan import Name`.
if TYPE_CHECKING:
    from deadpan.arbiters.base import Arbiter, TrainingSet
    from deadpan.data.example import Example, Turn
    from deadpan.data.trace import Case, Span, Trace, Verdict
    from deadpan.errors import DeadpanError, Failure
    from deadpan.inference.detector import Detector
    from deadpan.inference.estimator import SarcasmClassifier
    from deadpan.llm.agents import Agent, Agents, Percent, Phrase, Rationale, Reply, gather
    from deadpan.llm.settings import RunSettings
    from deadpan.methods.base import Method

__all__ = [
    "Agent",
    "Agents",
    "Arbiter",
    "Case",
    "DeadpanError",
    "Detector",
    "Example",
    "Failure",
    "Method",
    "Percent",
    "Phrase",
    "Rationale",
    "Reply",
    "RunSettings",
    "SarcasmClassifier",
    "Span",
    "Trace",
    "TrainingSet",
    "Turn",
    "Verdict",
    "gather",
]

_EXPORTS_BY_MODULE = {
    "arbiters.base": ("Arbiter", "TrainingSet"),
    "data.example": ("Example", "Turn"),
    "data.trace": ("Case", "Span", "Trace", "Verdict"),
    "errors": ("DeadpanError", "Failure"),
    "inference.detector": ("Detector",),
    "inference.estimator": ("SarcasmClassifier",),
    "llm.agents": ("Agent", "Agents", "Percent", "Phrase", "Rationale", "Reply", "gather"),
    "llm.settings": ("RunSettings",),
    "methods.base": ("Method",),
}

# Dependencies read these variables when they are imported.
os.environ.setdefault("DO_NOT_TRACK", "1")
os.environ.setdefault("DVC_NO_ANALYTICS", "1")
os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
os.environ.setdefault("GX_ANALYTICS_ENABLED", "false")
os.environ.setdefault("PREFECT_SERVER_ANALYTICS_ENABLED", "false")
os.environ.setdefault("DISABLE_SAFETENSORS_CONVERSION", "1")  # transformers would open a pull request on the hub

# httpcore2 raises OverflowError for a connection timeout above 2**31 milliseconds.
_MAX_TIMEOUT_SECONDS = 2**31 // 1000
if int(os.environ.get("HF_HUB_ETAG_TIMEOUT") or 0) > _MAX_TIMEOUT_SECONDS:
    os.environ["HF_HUB_ETAG_TIMEOUT"] = str(_MAX_TIMEOUT_SECONDS)

exit_if_workspace_is_outdated()


def __getattr__(name: str) -> Any:
    """Import a public name on first use, so that the command line starts quickly."""
    for module_name, exports in _EXPORTS_BY_MODULE.items():
        if name in exports:
            return getattr(import_module(f"deadpan.{module_name}"), name)
    raise AttributeError(f"module 'deadpan' has no attribute {name!r}")


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
