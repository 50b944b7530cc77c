"""The `media` settings of a method."""

from typing import Literal

from pydantic import Field, PositiveFloat

from deadpan.options import Options


class VisionQuestions(Options):
    """The prompts of the local vision model."""

    face: str = "What emotion does this face show, and how do the eyebrows, eyes and mouth look?"
    scene: str = "Describe the setting, the people and what they are doing."


class MediaSettings(Options):
    """How a method perceives clips.

    Args:
        vision: "llm" sends frames to the LLM, "video" sends it a video, and "local" uses `vision_model`.
        hearing: "llm" sends the audio, which most hosted models reject. "local" uses `speech_model` and Praat.
        supplied: Whether a row's description columns replace perception.
        speakers: Whether prompts show the speakers' names.
        frames: The number of frames to sample.
        frame_pixels: The maximum width and height of a frame.
        max_seconds: The maximum duration of a clip.
        max_megabytes: The maximum size of a file.
        speech_model: A Whisper model.
        vision_model: A SmolVLM model.
        questions: The prompts of `vision_model`.
    """

    vision: Literal["llm", "video", "local", "none"] = "llm"
    hearing: Literal["llm", "local", "none"] = "local"
    supplied: bool = True
    speakers: bool = False
    frames: int = Field(default=4, ge=1, le=64)
    frame_pixels: int = Field(default=512, ge=64, le=2048)
    max_seconds: PositiveFloat = 60
    max_megabytes: PositiveFloat = 500
    speech_model: str = "openai/whisper-base"
    vision_model: str = "HuggingFaceTB/SmolVLM2-256M-Video-Instruct"
    questions: VisionQuestions = VisionQuestions()

    @property
    def sends_images(self) -> bool:
        """Whether the LLM receives a clip's frames or video."""
        return self.vision in ("llm", "video")
