"""PragCoT: describes each modality, decodes the face and the dialogue, then reasons about the intended meaning."""

from typing import Annotated, Literal, get_args

from pydantic import Field

from deadpan.data.example import Example
from deadpan.data.trace import Trace
from deadpan.llm.agents import Agent, Agents, Phrase, Reply, gather
from deadpan.media.perception import describe_modalities
from deadpan.methods.multimodal import MultimodalMethod
from deadpan.methods.replies import Judgment, decided

# The action units that OpenFace detects, from which MUStReason's explanations were written.
ActionUnit = Literal[
    "AU1 inner brow raiser",
    "AU2 outer brow raiser",
    "AU4 brow lowerer",
    "AU5 upper lid raiser",
    "AU6 cheek raiser",
    "AU7 lid tightener",
    "AU9 nose wrinkler",
    "AU10 upper lip raiser",
    "AU12 lip corner puller",
    "AU14 dimpler",
    "AU15 lip corner depressor",
    "AU17 chin raiser",
    "AU20 lip stretcher",
    "AU23 lip tightener",
    "AU25 lips part",
    "AU26 jaw drop",
    "AU28 lip suck",
    "AU45 blink",
]
ACTION_UNITS = get_args(ActionUnit)


class ActionUnits(Reply):
    units: Annotated[list[ActionUnit], Field(max_length=len(ACTION_UNITS))]


class FigureOfSpeech(Reply, title="Figure"):
    grounds: Phrase
    figure: Literal["neutral", "metaphoric", "ironic", "hyperbolic"]


ACTION_UNITS_AGENT = Agent("pragcot/action_units", ActionUnits)
DIALOGUE_AGENT = Agent("pragcot/dialogue", FigureOfSpeech)
REASONING_AGENT = Agent("pragcot/reason", Judgment)


class PragCot(MultimodalMethod):
    """Perception, decoding and reasoning, as in the MUStReason paper.

    Args:
        decode_face: Whether to ask for facial action units.
        decode_dialogue: Whether to ask for the figure of speech.
    """

    prompts = ("perception", "pragcot")

    decode_face: bool = True
    decode_dialogue: bool = True

    @property
    def calls(self) -> tuple[int, int]:
        min_calls = 1 + int(self.decode_dialogue)
        return min_calls, min_calls + int(self.decode_face) + self.max_perception_calls

    async def analyse(self, example: Example, agents: Agents) -> Trace:
        evidence = await self.collect_evidence(example, agents)
        descriptions = await describe_modalities(evidence, agents)

        async def decode_action_units() -> dict[str, str]:
            if not self.decode_face or "face" in descriptions.missing:
                return {}
            attachments = [evidence.attached["face"]] if "face" in evidence.attached else []
            reply = await agents.ask(
                ACTION_UNITS_AGENT, *attachments, units=ACTION_UNITS, description=descriptions.described["face"]
            )
            present_units = [unit for unit in ACTION_UNITS if unit in reply.units]
            return {"action_units": ", ".join(present_units) or "None was found."}

        async def decode_figure_of_speech() -> dict[str, str]:
            if not self.decode_dialogue or not descriptions.example.text:
                return {}
            reply = await agents.ask(DIALOGUE_AGENT, example=descriptions.example, evidence=descriptions)
            return {"dialogue": f"{reply.figure.capitalize()}. {reply.grounds}"}

        action_units, figure_of_speech = await gather(decode_action_units(), decode_figure_of_speech())
        decoded = action_units | figure_of_speech
        judgment = await agents.ask(REASONING_AGENT, evidence=descriptions, decoded=decoded)
        return decided(judgment, **descriptions.format_rationales(), **decoded)
