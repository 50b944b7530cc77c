"""Defines keywords. No request here depends on the row, so each keyword is paid for once per corpus."""

from functools import cache
from typing import Annotated, Any

from pydantic import Field, create_model

from deadpan.data.example import Definition, Example
from deadpan.knowledge.local_corpus import open_local_corpus
from deadpan.knowledge.search import search_passages
from deadpan.knowledge.settings import KnowledgeSettings
from deadpan.llm.agents import Agent, Agents, Reply, gather

DefinitionText = Annotated[str, Field(max_length=400)]


class RecalledDefinition(Reply, title="Recalled"):
    known: bool
    definition: DefinitionText


RECALL_AGENT = Agent("knowledge/recall", RecalledDefinition)


@cache
def build_definition_agent(passage_count: int) -> Agent[Any]:
    """Return an agent whose reply gives the 1-based number of the passage that it used, or 0 if none fits."""
    passage_number = Annotated[int, Field(ge=0, le=passage_count)]
    reply_type = create_model("Defined", __base__=Reply, passage=passage_number, definition=DefinitionText)
    return Agent("knowledge/define", reply_type)


async def define_keywords(
    example: Example, keywords: list[str], settings: KnowledgeSettings, agents: Agents
) -> tuple[Definition, ...]:
    """Return a definition, with its source, for each keyword that has one.

    Args:
        example: Supplies the language and genre. Its text is not sent.
        keywords: The words to define, as the example spells them.
        settings: Selects the source of definitions.
        agents: The agents of this example.
    """
    prompt_variables = {"language": example.language, "genre": example.genre, "is_name": settings.keywords == "tagger"}

    async def define_from_glossary(keyword: str) -> Definition | None:
        entry = open_local_corpus(settings.search.path).find_entry(keyword)
        return Definition(word=keyword, text=entry.text, source=entry.source) if entry else None

    async def define_from_llm(keyword: str) -> Definition | None:
        reply = await agents.ask(RECALL_AGENT, word=keyword.lower(), **prompt_variables)
        return Definition(word=keyword, text=reply.definition.strip(), source="llm") if reply.known else None

    async def define_from_search(keyword: str) -> Definition | None:
        passages = await search_passages(keyword.lower(), example.language, settings.search, agents)
        if not passages:
            return None
        agent = build_definition_agent(len(passages))
        reply = await agents.ask(agent, word=keyword.lower(), passages=passages, **prompt_variables)
        if reply.passage == 0:
            return None
        return Definition(word=keyword, text=reply.definition.strip(), source=passages[reply.passage - 1].source)

    functions = {"glossary": define_from_glossary, "llm": define_from_llm, "search": define_from_search}
    definitions = await gather(*map(functions[settings.definitions], keywords))
    return tuple(definition for definition in definitions if definition and definition.text)
