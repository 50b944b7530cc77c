"""The base class of every section of params.yaml."""

from pydantic import BaseModel, ConfigDict


class Options(BaseModel):
    """Immutable settings that reject unknown field names."""

    model_config = ConfigDict(extra="forbid", frozen=True, defer_build=True)
