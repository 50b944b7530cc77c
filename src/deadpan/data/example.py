"""The input of a method (`Example`), and its label and split (`Row`), which methods never receive."""

import unicodedata
from typing import Annotated, Literal

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field

from deadpan.data.strings import replace_lone_surrogates


def normalise_text(text: str) -> str:
    """Apply NFC, replace lone surrogates and collapse whitespace, which can leak a corpus's labels."""
    return " ".join(unicodedata.normalize("NFC", replace_lone_surrogates(text)).split())


Text = Annotated[str, BeforeValidator(normalise_text)]


class Record(BaseModel):
    """The base class of immutable records."""

    model_config = ConfigDict(frozen=True, defer_build=True)


class Turn(Record):
    """An earlier message of a conversation."""

    text: Text
    speaker: str | None = None


class Media(Record):
    """A local audio or video file, with optional start and end times in seconds."""

    path: str
    start: float | None = None
    end: float | None = None


class Definition(Record):
    """The definition of a keyword, and the source that it was retrieved from."""

    word: str
    text: str
    source: str


class Example(Record):
    """One text to classify. Prompt templates read these fields by name.

    Attributes:
        id: The row's identifier in its dataset; empty in detection.
        text: The cleaned text, on one line.
        line_starts: The offsets in `text` at which a line or an HTML block began, apart from 0.
        context: The earlier turns, oldest first.
        speaker: The writer or speaker of `text`.
        language: The ISO 639 code of the dataset's or the model's language, which selects the prompts.
        dataset: The dataset's name; empty in detection.
        genre: The kind of text, as a noun phrase for prompts.
        label_definition: What the positive label means in this dataset; empty for the prompts' default.
        media: The clip in which `text` is spoken.
        extras: The input columns that the method lists in `required_columns`.
        definitions: The retrieved definitions of the text's keywords.
        worked: A solved example for in-context learning.
    """

    id: str
    text: Text
    line_starts: tuple[int, ...] = Field(default=(), exclude_if=lambda offsets: not offsets)
    context: tuple[Turn, ...] = ()
    speaker: str | None = None
    language: str = "en"
    dataset: str = ""
    genre: str = "text"
    label_definition: str = ""
    media: Media | None = None
    extras: dict[str, str] = {}
    definitions: tuple[Definition, ...] = ()
    worked: Worked | None = None

    @property
    def glossed(self) -> str:
        """The text followed by its definitions, for a model whose input is one string."""
        definitions = (f"{definition.word}: {definition.text}" for definition in self.definitions)
        return " ".join([self.text, *definitions])


class DetectionExample(Example):
    """An example that retains its text as it was before cleaning."""

    original_text: str


class Worked(Record):
    """A solved example that a corpus holds out of all of its splits, for in-context learning."""

    example: Example
    explanation: str
    sarcastic: bool


class SourceRow(Record):
    """An example with its split, its metadata and, if it has one, its label.

    Attributes:
        label: Whether the text is sarcastic. None only in a source that is read with `require_labels=False`.
        fold: The fold that tests this row and trains on all other rows; None if the row is never tested.
        group: Rows of one group are on the same side of every split that deadpan makes.
        raw: The text before cleaning, if it differs from `example.text`.
        meta: Other input columns, for quality checks and reports only.
    """

    example: Example
    label: bool | None
    split: Literal["train", "val", "test"]
    fold: int | None = None
    group: str
    raw: str | None = None
    meta: dict[str, str] = {}


class Row(SourceRow):
    """A labelled row. Every source row that has a label is an instance of this class."""

    label: bool
