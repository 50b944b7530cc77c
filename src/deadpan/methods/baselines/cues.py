"""The baselines that reason from cues: Graph of Cues and Bagging of Cues.

Their random choices are seeded by the text, so that a rerun makes the same requests and finds them in the cache.
"""

from itertools import combinations
from random import Random

from deadpan.data.example import Example
from deadpan.data.trace import Trace
from deadpan.llm.agents import Agent, Agents, Phrase, Reply, gather
from deadpan.methods.base import Method
from deadpan.methods.replies import Judgment, choose_option, decided

LINGUISTIC_CUES = ("keywords", "rhetorical_devices", "punctuation", "style")
GRAPH_CUES = (*LINGUISTIC_CUES, "topic", "context", "common_knowledge", "emotional_words", "emotional_contrast")
BAGGING_CUES = (*GRAPH_CUES, "cultural_background", "special_symbols", "surface_emotion")
CUE_SUBSETS = list(combinations(BAGGING_CUES, 5))
VOTE_COUNT = 3


class Cue(Reply):
    finding: Phrase


class Sufficiency(Reply):
    sufficient: bool


EXTRACTION_AGENT = Agent("goc/extract", Cue)
SUFFICIENCY_AGENT = Agent("goc/suffice", Sufficiency)
DECISION_AGENT = Agent("goc/decide", Judgment)
VOTE_AGENT = Agent("boc/vote", Judgment)


class GraphOfCues(Method):
    """Extracts nine cues, then adds them one at a time to a random first cue until they are sufficient."""

    uses_llm = True
    prompts = ("goc", "cues")

    @property
    def calls(self) -> tuple[int, int]:
        return 11, 25

    async def analyse(self, example: Example, agents: Agents) -> Trace:
        replies = await gather(*(agents.ask(EXTRACTION_AGENT, example=example, cue=name) for name in GRAPH_CUES))
        unused_cues = {name: reply.finding for name, reply in zip(GRAPH_CUES, replies, strict=True)}
        first_name = Random(example.text).choice(GRAPH_CUES)
        chosen_cues = {first_name: unused_cues.pop(first_name)}
        while unused_cues:
            sufficiency = await agents.ask(SUFFICIENCY_AGENT, example=example, chosen=chosen_cues)
            if sufficiency.sufficient:
                break
            next_name = await choose_option(
                agents, "goc/add", unused_cues, example=example, chosen=chosen_cues, unused=unused_cues
            )
            chosen_cues[next_name] = unused_cues.pop(next_name)
        decision = await agents.ask(DECISION_AGENT, example=example, chosen=chosen_cues)
        return decided(decision, **chosen_cues)


class BaggingOfCues(Method):
    """Takes the majority vote of three calls, each restricted to a different subset of five cues."""

    uses_llm = True
    prompts = ("boc", "cues")

    @property
    def calls(self) -> tuple[int, int]:
        return VOTE_COUNT, VOTE_COUNT

    async def analyse(self, example: Example, agents: Agents) -> Trace:
        subsets = Random(example.text).sample(CUE_SUBSETS, VOTE_COUNT)
        votes = await gather(*(agents.ask(VOTE_AGENT, example=example, cues=subset) for subset in subsets))
        sarcastic_share = sum(vote.sarcastic for vote in votes) / VOTE_COUNT
        majority_vote = next(vote for vote in votes if vote.sarcastic == (sarcastic_share > 0.5))
        trace = decided(majority_vote)
        trace.signals["probability"] = sarcastic_share
        trace.steps = [{"cues": list(subset), **vote.model_dump()} for subset, vote in zip(subsets, votes, strict=True)]
        return trace
