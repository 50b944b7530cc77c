"""Pragmatic metacognitive prompting (PMP) and its context-aware variants."""

from deadpan.data.example import Example
from deadpan.data.trace import Trace
from deadpan.knowledge.demonstrations import DemonstrationSettings
from deadpan.knowledge.settings import DefinitionSource, KeywordSource, LocalFile
from deadpan.llm.agents import Agent, Agents, Phrase, Rationale, Reply
from deadpan.methods.base import Method
from deadpan.methods.replies import decided


class Analysis(Reply):
    implies: Phrase
    thinks: Phrase
    agreement: Phrase
    pretending: Phrase


class Reflection(Reply):
    summary: Phrase
    implicature: Phrase
    presuppositions: Phrase
    intent: Phrase
    polarity: Phrase
    pretence: Phrase
    meaning: Phrase
    rationale: Rationale
    sarcastic: bool


ANALYSIS_AGENT = Agent("pmp/analyse", Analysis)
REFLECTION_AGENT = Agent("pmp/reflect", Reflection)


class Pmp(Method):
    """One call analyses a text's pragmatics, and a second reflects on that analysis and decides.

    Args:
        examples: The few-shot demonstrations of the second call, or None for zero-shot.
    """

    uses_llm = True
    prompts = ("pmp",)

    examples: DemonstrationSettings | None = None

    @property
    def calls(self) -> tuple[int, int]:
        return 2, 2

    def list_local_files(self, dataset: str) -> list[LocalFile]:
        files = super().list_local_files(dataset)
        if self.examples:
            files.append(LocalFile("score", self.examples.path, self.examples.get_path(dataset)))
        return files

    async def analyse(self, example: Example, agents: Agents) -> Trace:
        """Give the definitions to the first call only, and the demonstrations to the second only."""
        demonstrations = self.examples.load_demonstrations(example) if self.examples else []
        analysis = await agents.ask(ANALYSIS_AGENT, example=example)
        reflection = await agents.ask(
            REFLECTION_AGENT,
            example=example.model_copy(update={"definitions": ()}),
            analysis=analysis,
            demonstrations=demonstrations,
        )
        citations = {
            f"definition of {definition.word}": f"{definition.text} ({definition.source})"
            for definition in example.definitions
        }
        return decided(reflection, **citations, analysis=" ".join(analysis.model_dump().values()))


class PmpWl(Pmp):
    """PMP with tagged names, which the LLM defines from its own knowledge."""

    keywords: KeywordSource | None = "tagger"
    definitions: DefinitionSource = "llm"


class PmpWg(Pmp):
    """PMP with the words that the LLM does not know, defined from search results."""

    keywords: KeywordSource | None = "llm"
    definitions: DefinitionSource = "search"


class PmpWlFs(PmpWl):
    """`PmpWl` with few-shot demonstrations."""

    examples: DemonstrationSettings | None = DemonstrationSettings()


class PmpWgFs(PmpWg):
    """`PmpWg` with few-shot demonstrations."""

    examples: DemonstrationSettings | None = DemonstrationSettings()
