"""Selects the model for each text's language."""

from collections.abc import Collection
from functools import cached_property
from threading import Lock

from deadpan.data.example import Example
from deadpan.data.text.language import identify_language
from deadpan.data.trace import Verdict
from deadpan.models.persistence import Model, load_model

MULTILINGUAL_DIRECTORY_NAME = "multilingual"
UNSUPPORTED_LANGUAGE_ERROR = "The model does not support the language of this text"

# Module-level, so that a router can be pickled.
_loading_lock = Lock()


class LanguageRouter:
    """Routes a language to `model`, or else to the model in its `multilingual` subdirectory, if it has one."""

    def __init__(self, model: Model) -> None:
        self.model = model

    def select_model(self, language: str) -> Model | None:
        """Return the model that supports `language`, or None."""
        if supports_language(self.model, language):
            return self.model
        with _loading_lock:
            fallback = self.multilingual_model
        return fallback if fallback and supports_language(fallback, language) else None

    @cached_property
    def multilingual_model(self) -> Model | None:
        """The fallback model, which is loaded when the first text needs it."""
        if self.model.directory is None:
            return None
        directory = self.model.directory / MULTILINGUAL_DIRECTORY_NAME
        return load_model(directory) if directory.is_dir() else None

    def build_unsupported_verdict(self, language: str) -> Verdict:
        models = filter(None, (self.model, self.multilingual_model))
        supported = sorted({code for model in models for code in get_supported_languages(model) or ()})
        return Verdict(
            language=language,
            error=f"{UNSUPPORTED_LANGUAGE_ERROR} ({language}), only {', '.join(supported)}. Use an LLM method, "
            "or train a model on a source with this `language`. If the language is wrong, set it with --language.",
        )


def get_supported_languages(model: Model) -> Collection[str] | None:
    """Return the ISO 639 codes that `model` supports, or None if it accepts every language.

    An arbiter can declare them as `languages`. Otherwise a model that was trained on the texts themselves, and not on
    an LLM's analyses, supports only the language of its training data.
    """
    parts = model.method.get_parts(model.name).values()
    is_trained_on_text = any(part.needs_training and not part.uses_llm for part in parts)
    return getattr(model.arbiter, "languages", (model.language,) if is_trained_on_text else None)


def supports_language(model: Model, language: str) -> bool:
    languages = get_supported_languages(model)
    return languages is None or language in map(get_base_language, languages)


def get_base_language(tag: str) -> str:
    """Return the language of a tag such as `pt-BR`."""
    return tag.replace("_", "-").partition("-")[0].lower()


def identify_example_language(example: Example) -> str:
    """Return the language of the text. An ambiguous text gets the previous turn's language, or else the model's."""
    expected = get_base_language(example.language)
    if example.context:
        expected = identify_language(example.context[-1].text, expected)
    return identify_language(example.text, expected)


def is_unsupported_language(verdict: Verdict) -> bool:
    """Return whether the verdict's error is an unsupported language, as opposed to a failure."""
    return verdict.error is not None and verdict.error.startswith(UNSUPPORTED_LANGUAGE_ERROR)
