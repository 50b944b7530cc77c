"""A scikit-learn estimator for the methods that train without an LLM."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_consistent_length, check_is_fitted, column_or_1d

from deadpan.arbiters.base import TrainingSet
from deadpan.data.example import Example
from deadpan.data.splits import hash_example
from deadpan.data.tables.cells import format_cell, parse_label, split_turns
from deadpan.data.text.cleaning import build_example
from deadpan.data.trace import Case, Verdict
from deadpan.inference.detector import Detector, get_input_error
from deadpan.inference.frames import FrameRow, read_frame
from deadpan.inference.inputs import convert_to_list
from deadpan.inference.routing import identify_example_language
from deadpan.methods import build_method
from deadpan.methods.runner import get_scoring_steps
from deadpan.models.persistence import Model, save_model
from deadpan.workspace import TEMPLATE_DIRECTORY


class SarcasmClassifier(ClassifierMixin, BaseEstimator):
    """Trains a sarcasm model on labelled texts, with scikit-learn's interface.

    `X` is a sequence of texts, or a DataFrame with a text column and optionally a `context` column.

    Args:
        method: A trainable method that calls no LLM, such as "local" or "tfidf".
        settings: The method's settings, as in params.yaml.
        language: The ISO 639 code of all texts. The default is the most frequent language of the training texts.
        raw: If true, do not remove markup, quoted messages or signatures.

    Attributes:
        classes_: The two labels, sorted. They name the columns of `predict_proba`.
        sarcastic_index_: The index in `classes_` of the label that means sarcastic.
        model_: The trained model, which `Detector` accepts.
    """

    def __init__(
        self,
        method: str = "local",
        *,
        settings: dict[str, Any] | None = None,
        language: str | None = None,
        raw: bool = False,
    ) -> None:
        self.method = method
        self.settings = settings
        self.language = language
        self.raw = raw

    def fit(self, X: Any, y: Any) -> Self:
        """Train on the texts `X` and the labels `y`, such as 0 and 1, or "sincere" and "sarcastic"."""
        method = build_method({**(self.settings or {}), "method": self.method})
        if (
            not method.needs_training
            or get_scoring_steps(method)
            or list(method.get_parts(self.method)) != [self.method]
        ):
            raise ValueError(f"method must be a single trainable method that calls no service, got {self.method!r}.")
        examples = self._build_examples(X)
        labels = column_or_1d(y, warn=True)
        check_consistent_length(examples, labels)
        if pd.isna(labels).any():
            raise ValueError("y has missing labels. Remove the unlabelled rows.")
        classes = np.unique(labels)
        sarcastic_index = find_sarcastic_class(classes.tolist())
        language = self.language or Counter(map(identify_example_language, examples)).most_common(1)[0][0]
        examples = [example.model_copy(update={"language": language}) for example in examples]

        traces = method.encode(examples)
        cases = [Case(example, trace, method.features(trace)) for example, trace in zip(examples, traces, strict=True)]
        groups = np.array([hash_example(example) for example in examples])  # duplicates share an inner fold
        arbiter = method.fit(TrainingSet(cases, labels == classes[sarcastic_index], groups))
        self.classes_ = classes
        self.sarcastic_index_ = sarcastic_index
        self.model_ = Model(self.method, method, arbiter, TEMPLATE_DIRECTORY / "prompts", language=language)
        return self

    def predict(self, X: Any) -> np.ndarray:
        """Return each text's label. The model's tuned threshold applies, which need not be 0.5."""
        is_sarcastic = np.array([verdict.sarcastic for verdict in self._detect_rows(X)], dtype=bool)
        return self.classes_[np.where(is_sarcastic, self.sarcastic_index_, 1 - self.sarcastic_index_)]

    def predict_proba(self, X: Any) -> np.ndarray:
        """Return an array of shape `(len(X), 2)`, with columns in the order of `classes_`."""
        sarcastic = np.array([verdict.probability for verdict in self._detect_rows(X)], dtype=float)
        return np.column_stack([1 - sarcastic, sarcastic] if self.sarcastic_index_ == 1 else [sarcastic, 1 - sarcastic])

    def save(self, directory: str | Path) -> None:
        """Write a model directory for `Detector.load` and `deadpan detect --model`."""
        check_is_fitted(self)
        model = self.model_
        save_model(Path(directory), model.name, model.method, model.arbiter, model.prompts, model.language)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.string = True
        tags.input_tags.one_d_array = True
        tags.classifier_tags.multi_class = False
        return tags

    def _detect_rows(self, X: Any) -> list[Verdict]:
        check_is_fitted(self)
        verdicts = Detector(self.model_, language=self.model_.language).detect_examples(self._build_examples(X))
        raise_first_error([verdict.error for verdict in verdicts])
        return verdicts

    def _build_examples(self, X: Any) -> list[Example]:
        if isinstance(X, pd.DataFrame):
            rows = read_frame(X)
        else:
            rows = [FrameRow(format_cell(text), (), {}) for text in convert_to_list(X, "X")]
        examples = [
            build_example(row.text, split_turns(row.context), raw=self.raw, id=f"row-{index}")
            for index, row in enumerate(rows)
        ]
        raise_first_error([get_input_error(example) for example in examples])
        return examples


def find_sarcastic_class(classes: Sequence[Any]) -> int:
    """Return the index of the label that means sarcastic among two distinct labels."""
    if len(classes) != 2:
        raise ValueError(f"Expected 2 distinct labels in y, got {len(classes)}: {classes[:5]}.")
    meanings = [parse_label(label) for label in classes]
    if meanings.count(True) == 1:
        return meanings.index(True)
    raise ValueError(f"Exactly one of the labels {classes} must mean sarcastic, such as 1, True or 'sarcastic'.")


def raise_first_error(errors: Sequence[str | None]) -> None:
    """Raise for the first row that has an error, since an array of labels cannot represent one."""
    for index, error in enumerate(errors):
        if error:
            raise ValueError(f"Row {index} of X cannot be classified. {error}")
