"""ToSarcasm: Chinese comments on news headlines."""

from collections.abc import Iterator

from deadpan.data.corpora.base import NO_TERMS, PRETRAINING_NOTE, Corpus, PinnedFile
from deadpan.data.dataset_info import DatasetInfo
from deadpan.data.example import Row, Turn
from deadpan.data.sources import build_row
from deadpan.data.splits import Split

DATA_DIRECTORY = "HITSZ-HLT/ToSarcasm/12d67989b3c5938423d12c3007d6d093b9fafbb3/data"
FILES: dict[Split, PinnedFile] = {
    "train": PinnedFile(
        f"{DATA_DIRECTORY}/train.json", "7fb67ed72d4be5dd145c9bae2dd1ac76f5decb9974ff8af581b4737aa0920d06"
    ),
    "val": PinnedFile(f"{DATA_DIRECTORY}/dev.json", "473e4526b8bfa743cef08a3487c87e416439e1ac9d24846c4262ed349fe8c7ff"),
    "test": PinnedFile(
        f"{DATA_DIRECTORY}/test.json", "008685e836809aec0cf0116168d50e4642e3f5f8ced3289c118f4acc5b1fae43"
    ),
}


def read_rows() -> Iterator[Row]:
    """Yield each comment, with its headline as context."""
    for split, file in FILES.items():
        for index, record in enumerate(file.read_records()):
            context = [Turn(text=record["topic"])]
            yield build_row(f"{split}-{index}", record["text"], record["label"] == "1", split, context=context)


TOSARCASM = Corpus(
    DatasetInfo(title="ToSarcasm", credit="Annotators; HITSZ-HLT", terms=NO_TERMS, notes=[PRETRAINING_NOTE]),
    read_rows,
    "comment on a news headline",
    language="zh",
)
