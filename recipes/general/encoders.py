"""The encoders and their hyperparameters. Each trained encoder is a checkpoint, and is reused if that exists."""

from collections.abc import Sequence
from pathlib import Path

from safetensors.numpy import load_file, save_file

from deadpan.encoders.backbone import Backbone
from deadpan.encoders.batches import TrainingText
from deadpan.encoders.training import Schedule, train_encoder
from deadpan.encoders.weights import EncoderWeights

ROBERTA_LARGE = Backbone(
    name="FacebookAI/roberta-large", revision="722cf37b1afa9454edce342e7895e588b6ff1d59", layers=(24,)
)
MULTILINGUAL_PROBE_BACKBONE = Backbone(
    name="FacebookAI/xlm-roberta-base", revision="e73636d4f797dec63c3081bb6ed5c7b0bb3f2089", layers=(10,)
)
BACKBONES = {
    "teacher": ROBERTA_LARGE,
    "probe": ROBERTA_LARGE.model_copy(update={"layers": (16,)}),  # also the second teacher
    "english": Backbone(
        name="FacebookAI/roberta-base", revision="e2da8e2f811d1448a5b465c236feacd80ffbac7b", layers=(8,)
    ),
    "small": Backbone(
        name="sentence-transformers/all-MiniLM-L6-v2", revision="1110a243fdf4706b3f48f1d95db1a4f5529b4d41", layers=(6,)
    ),
    "multilingual": MULTILINGUAL_PROBE_BACKBONE.model_copy(update={"layers": (8,)}),
}
STUDENT_SCHEDULE = Schedule(2, batch_size=256, learning_rate=8e-4, rank=64, frozen_layer_share=0, worker_count=4)
SCHEDULES = {
    "teacher": Schedule(1, batch_size=160, learning_rate=3e-4, rank=64, worker_count=4),
    "probe": Schedule(1, batch_size=160, learning_rate=4e-4, rank=32, worker_count=4),
    "english": STUDENT_SCHEDULE,
    "small": STUDENT_SCHEDULE._replace(epoch_count=4, learning_rate=1.5e-3),
    "multilingual": STUDENT_SCHEDULE._replace(
        epoch_count=1, batch_size=128, learning_rate=5e-4, frozen_layer_share=0.25
    ),
}


def load_or_train_encoder(name: str, texts: Sequence[TrainingText], checkpoint_directory: Path) -> EncoderWeights:
    """Return the weights of the encoder `name`, trained on `texts`."""
    checkpoint = checkpoint_directory / f"{name}.safetensors"
    if not checkpoint.exists():
        weights = train_encoder(EncoderWeights.initialize(BACKBONES[name]), texts, SCHEDULES[name])
        save_file(weights.to_tensors(), checkpoint)
    return EncoderWeights.from_tensors(BACKBONES[name], load_file(checkpoint))
