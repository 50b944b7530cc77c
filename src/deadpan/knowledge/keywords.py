"""Finds the words of a text that need a definition."""

from collections.abc import Iterable
from typing import Annotated

from pydantic import Field

from deadpan.data.example import Example
from deadpan.errors import DeadpanError, Failure
from deadpan.knowledge.local_corpus import is_bundled_glossary, open_local_corpus
from deadpan.knowledge.settings import KnowledgeSettings
from deadpan.knowledge.tagger import find_names
from deadpan.knowledge.tokenization import find_whole_word
from deadpan.llm.agents import Agent, Agents, Reply

MAX_KEYWORD_CHARACTERS = 60

Keyword = Annotated[str, Field(min_length=1, max_length=MAX_KEYWORD_CHARACTERS)]


class UnknownWords(Reply, title="Unknown"):
    words: Annotated[list[Keyword], Field(max_length=10)]


UNKNOWN_WORDS_AGENT = Agent("knowledge/unknown", UnknownWords)


async def find_keywords(example: Example, settings: KnowledgeSettings, agents: Agents) -> list[str]:
    """Return at most `settings.max_keywords` keywords, spelt as in the example.

    Args:
        example: The example whose text and earlier turns are searched.
        settings: Selects the source of keywords.
        agents: The agents of this example.
    """
    texts = [example.text, *(turn.text for turn in reversed(example.context))]
    masked_texts = [agents.mask_text(text) for text in texts]
    if settings.keywords == "llm":
        check_glossary_language(example, settings)
        candidates = (await agents.ask(UNKNOWN_WORDS_AGENT, example=example)).words
    elif settings.keywords == "tagger":
        candidates = [name for text in masked_texts for name in await find_names(text, settings.tagger, agents)]
    else:
        candidates = open_local_corpus(settings.search.path).find_candidate_headwords(" ".join(masked_texts))
    # Requiring a match in both versions excludes mask placeholders and fragments of the masked data.
    keywords = select_occurring_words(select_occurring_words(candidates, masked_texts), texts)
    return keywords[: settings.max_keywords]


def check_glossary_language(example: Example, settings: KnowledgeSettings) -> None:
    """Refuse to pay for non-English keywords that would be looked up in the bundled English glossary."""
    if example.language.startswith("en") or settings.search_services.get("retrieve") != "local":
        return
    if is_bundled_glossary(settings.search.path):
        message = (
            f"The bundled glossary (search.path: {settings.search.path}) is English and cannot define keywords in the "
            f"language {example.language!r}. Set search.path to a glossary in that language, set search.service to a "
            "web service such as wikimedia, or set `definitions: llm`."
        )
        # A dataset has one language, but a file given to a detector can mix several.
        raise DeadpanError(message) if example.dataset else Failure(message)


def select_occurring_words(candidates: Iterable[str], texts: list[str]) -> list[str]:
    """Return the distinct `candidates` that occur as whole words in `texts`, spelt as they are there."""
    joined_text = "\n".join(texts)
    distinct_words = dict.fromkeys(candidate.strip().lower() for candidate in candidates)
    matches = (find_whole_word(word, joined_text) for word in distinct_words if len(word) <= MAX_KEYWORD_CHARACTERS)
    return [match for match in matches if match]
