"""Matches a directory of audio and video files to examples by file name."""

from collections.abc import Mapping
from pathlib import Path

from deadpan.data.example import Example, Media
from deadpan.errors import DeadpanError

# In descending priority, for a row that has several files. A video includes the audio.
CLIP_EXTENSIONS = (".mp4", ".mkv", ".mov", ".webm", ".avi", ".wav", ".flac", ".mp3", ".m4a", ".ogg")


def get_scene_id(name: str) -> str:
    """Return the ID that MUStARD's `1_60` and MUStARD++'s `1_60_u` have in common."""
    return name.removesuffix("_u")


def find_clips(directory: Path) -> dict[str, Path]:
    """Map each scene ID to its file in `directory` or a subdirectory."""
    files = [file for file in directory.rglob("*") if file.suffix.lower() in CLIP_EXTENSIONS and file.is_file()]
    if not files:
        raise DeadpanError(f"{directory} contains no audio or video files. Correct `ingest.clips` in params.yaml.")
    clips: dict[str, Path] = {}
    for file in sorted(files, key=lambda file: (CLIP_EXTENSIONS.index(file.suffix.lower()), file)):
        selected_file = clips.setdefault(get_scene_id(file.stem), file)
        if selected_file != file and selected_file.suffix == file.suffix:
            raise DeadpanError(
                f"{selected_file} and {file} name the same row. Point `ingest.clips` at the utterances only."
            )
    return clips


def attach_clip(example: Example, clips: Mapping[str, Path]) -> Example:
    """Return `example` with its clip, unless it already has media. Its worked example gets a clip too."""
    file = clips.get(get_scene_id(example.id))
    if file is not None and example.media is None:
        example = example.model_copy(update={"media": Media(path=file.as_posix())})
    if example.worked is not None:
        worked = example.worked.model_copy(update={"example": attach_clip(example.worked.example, clips)})
        example = example.model_copy(update={"worked": worked})
    return example


def list_media_files(example: Example) -> list[Path]:
    """Return the existing clips of `example` and its worked example. A missing file fails its own row later."""
    examples = [example, example.worked.example] if example.worked else [example]
    paths = [Path(example.media.path) for example in examples if example.media]
    return [path for path in paths if path.is_file()]
