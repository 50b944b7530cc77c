"""MUStARD and MUStARD++: lines from television comedies, with their scenes."""

from collections.abc import Iterator
from itertools import groupby

from deadpan.data.corpora.base import NO_TERMS, Corpus, PinnedFile
from deadpan.data.corpora.iac import SEVADE_DATA_PATH
from deadpan.data.dataset_info import DatasetInfo
from deadpan.data.example import Row, Turn, normalise_text
from deadpan.data.sources import build_row

DATA_DIRECTORY = "soujanyaporia/MUStARD/b34b5134beeec42a36cdac79330637de9cc9894e"
PP_DATA_DIRECTORY = "cfiltnlp/MUStARD_Plus_Plus/723267b3543ee51a3c0d628d6e45172d8261d875"
SCENES_FILE = PinnedFile(
    f"{DATA_DIRECTORY}/data/sarcasm_data.json", "ec9533032c5f143f197cb5fa5d4b29ab9bf56a20b0dc05d5b31d052f5957d39c"
)
LINES_FILE = PinnedFile(
    f"{PP_DATA_DIRECTORY}/mustard++_text.csv", "b134fa60bc4d0d7ba4c08953402dd298731670b9337f8bb2bad693e1890f6e4e"
)
FOLD_HASHES = (
    "683fda9e45fdf97863ce90f915222b960310e9db95f9aac360e910eee3bb3899",
    "9225d00f317f5f63b702c5e926545b84961b9c9d5470557c834889d92e0faaa6",
    "1609bf1efd94ac8e0a75340dbd5428ee0f075c0e990762619cea58ab3061084a",
    "9d4341cea40f4bf1c685575ae255995f605907373e025499770e9158a34dce4a",
    "acef1b98c7dace35faf37cc864f6639551e3165cb44c8733195b621d5b34a4a8",
)
GENRE = "line from a television comedy"
LABEL_DEFINITION = "the speaker delivers the line sarcastically; a joke that is sincerely meant does not count"
SPEAKER_SHORTCUT = {
    "column speaker": "Some characters are mostly sarcastic. `local` does not read speakers, but LLMs may."
}


def read_rows() -> Iterator[Row]:
    """Yield MUStARD's utterances. SEVADE's fold files have no IDs, so a scene is matched by its script."""
    fold_by_script = {
        normalise_text(f"{record['Context']} {record['Text']}"): fold
        for fold, sha256 in enumerate(FOLD_HASHES)
        for record in PinnedFile(f"{SEVADE_DATA_PATH}/test_mustard_fold_{fold}.csv", sha256).read_records()
    }
    for scene in SCENES_FILE.read_records():
        speakers = [*scene["context_speakers"], scene["speaker"]]
        lines = [*scene["context"], scene["utterance"]]
        turns = [Turn(speaker=speaker, text=text) for speaker, text in zip(speakers, lines, strict=True)]
        yield build_row(
            scene["id"],
            scene["utterance"],
            scene["sarcasm"],
            "test",
            fold=fold_by_script[normalise_text(" ".join(f"{turn.speaker}: {turn.text}" for turn in turns))],
            meta={"show": scene["show"]},
            context=turns[:-1],
            speaker=scene["speaker"],
        )


def read_pp_rows() -> Iterator[Row]:
    """Yield the last line of each MUStARD++ scene, with the earlier lines as context."""
    for scene, lines in groupby(LINES_FILE.read_records(), key=lambda line: line["SCENE"]):
        *earlier_lines, utterance = lines
        yield build_row(
            f"{scene}_u",  # This equals the KEY column, except in one line where that is wrong.
            utterance["SENTENCE"],
            utterance["Sarcasm"] == "1",
            "train",
            meta={"show": utterance["SHOW"]},
            context=[
                Turn(text=line["SENTENCE"], speaker=line["SPEAKER"].strip("- ") or None) for line in earlier_lines
            ],
            speaker=utterance["SPEAKER"],
        )


MUSTARD = Corpus(
    DatasetInfo(
        title="MUStARD",
        credit="Castro et al., 2019",
        terms="MIT.",
        split="SEVADE's five folds.",
        notes=["The speaker alone predicts the label well. `ingest.split: speaker` tests on unseen speakers."],
        known_shortcuts=SPEAKER_SHORTCUT,
    ),
    read_rows,
    GENRE,
    label_definition=LABEL_DEFINITION,
)
MUSTARD_PP = Corpus(
    DatasetInfo(
        title="MUStARD++",
        credit="Ray et al., 2022",
        terms=NO_TERMS,
        notes=["It holds nearly all of MUStARD, so training on one leaks the other."],
        known_shortcuts=SPEAKER_SHORTCUT,
    ),
    read_pp_rows,
    GENRE,
    label_definition=LABEL_DEFINITION,
)
