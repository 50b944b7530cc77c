"""The `search` section of params.yaml, and the keyword settings that every method has."""

import os
from pathlib import Path
from typing import Literal, NamedTuple, Self

from pydantic import Field, PositiveInt, model_validator

from deadpan.options import Options

BUNDLED_GLOSSARY_PATH = Path("data/glossary.csv")

Stage = Literal["keywords", "retrieve", "score"]
KeywordSource = Literal["tagger", "llm", "glossary"]
DefinitionSource = Literal["glossary", "llm", "search"]


class SearchSettings(Options):
    """The `search` section of params.yaml.

    Args:
        service: The service to search.
        path: The glossary or directory of the `local` service.
        url: Replaces the service's URL. It is stored with results, so it cannot contain credentials or a query.
        contact: Sent to Wikimedia in the User-Agent header. It is excluded from specs and saved models.
    """

    service: Literal["local", "wikipedia", "wiktionary", "wikimedia", "searxng", "tavily"] = "local"
    path: Path = BUNDLED_GLOSSARY_PATH
    url: str | None = Field(default=None, pattern=r"^https?://[^@?#\s]+$")
    contact: str = Field(default_factory=lambda: os.environ.get("DEADPAN_CONTACT", ""), exclude=True)

    @model_validator(mode="after")
    def check_url(self) -> Self:
        if self.service == "searxng" and not self.url:
            raise ValueError("searxng needs search.url, the URL of your instance")
        return self


class LocalFile(NamedTuple):
    """A file or directory that a method reads. Stage specs hash it, and a saved model contains a copy.

    Args:
        stage: The stage that reads it.
        setting: The value of the `path` setting that is redirected to the copy.
        path: The file or directory itself.
    """

    stage: Stage
    setting: Path
    path: Path


class KnowledgeSettings(Options):
    """The settings that give a method definitions.

    Args:
        keywords: The source of keywords, or None for no definitions.
        definitions: The source of definitions.
        max_keywords: The maximum number of keywords per example.
        tagger: The token classification model of `keywords: tagger`.
        search: The search settings.
    """

    keywords: KeywordSource | None = None
    definitions: DefinitionSource = "glossary"
    max_keywords: PositiveInt = 5
    tagger: str = "dslim/bert-base-NER"
    search: SearchSettings = Field(default_factory=SearchSettings)

    @property
    def defines_with_llm(self) -> bool:
        """Whether finding or defining keywords calls the LLM."""
        return self.keywords == "llm" or (self.keywords is not None and self.definitions != "glossary")

    @property
    def search_services(self) -> dict[Stage, str]:
        """The service of each stage that searches."""
        services: dict[Stage, str] = {}
        if self.keywords == "glossary":
            services["keywords"] = "local"
        if self.keywords and self.definitions != "llm":
            services["retrieve"] = self.search.service if self.definitions == "search" else "local"
        return services

    @property
    def uses_search(self) -> bool:
        """Whether any stage searches."""
        return bool(self.search_services)

    def list_local_files(self, dataset: str) -> list[LocalFile]:
        """List the files, other than prompts, that the method reads for `dataset`."""
        path = self.search.path
        return [LocalFile(stage, path, path) for stage, service in self.search_services.items() if service == "local"]
