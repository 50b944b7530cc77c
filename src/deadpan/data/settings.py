"""The `sources` and `ingest` sections of params.yaml."""

from pathlib import Path
from typing import Literal, Self

from pydantic import Field, PositiveInt, model_validator

from deadpan.options import Options


class SourceSettings(Options):
    """A user's own dataset. docs/data.md describes each setting."""

    path: Path
    test: Path | None = None
    encoding: str = "utf-8"
    # Column names or dotted paths. Those for id, text, label, context, split and group have default names.
    id: str | None = None
    text: str | None = None
    label: str | None = None
    context: str | None = None
    conversation: str | None = None
    order: str | None = None
    split: str | None = None
    group: str | None = None
    speaker: str | None = None
    media: str | None = None
    start: str | None = None
    end: str | None = None
    explanation: str | None = None

    raw: bool = False
    language: str = "en"
    genre: str = "text"
    label_definition: str = ""
    share: bool = False

    @model_validator(mode="after")
    def check_order_column(self) -> Self:
        """Refuse an order column that would be ignored."""
        if self.order is not None and self.conversation is None:
            raise ValueError("`order` sorts the rows of each conversation, so it requires `conversation`")
        return self


class IngestSettings(Options):
    """How every dataset is split and subsampled."""

    limit: PositiveInt | None = None
    split: Literal["random", "kfold", "speaker"] | None = None  # None keeps the dataset's own split.
    folds: int = Field(default=5, ge=2)
    seed: int = 0
    clips: Path | None = None  # A directory of audio or video files that are named after row IDs.
