"""FigLang 2020: Reddit replies with their conversations."""

from collections.abc import Iterator

from deadpan.data.corpora.base import NO_TERMS, PRETRAINING_NOTE, Corpus, PinnedFile
from deadpan.data.dataset_info import DatasetInfo
from deadpan.data.example import Row
from deadpan.data.sources import build_row
from deadpan.data.splits import Split, hash_values
from deadpan.data.tables.cells import parse_turns

DATA_DIRECTORY = "EducationalTestingService/sarcasm/a3cf26d81909cc4801b2fd77faf3287ec9e7372d/reddit"
FILES: dict[Split, PinnedFile] = {
    "train": PinnedFile(
        f"{DATA_DIRECTORY}/sarcasm_detection_shared_task_reddit_training.jsonl",
        "aa69ff5a809e63b3336fa297dbfbd1d8f884c27dd68001b0633c128ad5f07059",
    ),
    "test": PinnedFile(
        f"{DATA_DIRECTORY}/sarcasm_detection_shared_task_reddit_testing.jsonl",
        "401a451af95f89c402c48a83c66034c2c8931aade35a73b2907d03f0efbffb95",
    ),
}


def read_rows() -> Iterator[Row]:
    """Yield each reply with its earlier turns, grouped by the first turn of its thread."""
    for split, file in FILES.items():
        for index, record in enumerate(file.read_records()):
            label = record["label"] == "SARCASM"
            context = parse_turns(record["context"])
            thread = hash_values(record["context"][0])
            yield build_row(f"{split}-{index}", record["response"], label, split, group=thread, context=context)


FIGLANG_REDDIT = Corpus(
    DatasetInfo(
        title="FigLang 2020, Reddit",
        credit="The texts' authors; Ghosh, Vajpayee and Muresan, 2020",
        terms=NO_TERMS,
        notes=[PRETRAINING_NOTE],
    ),
    read_rows,
    "Reddit comment",
    label_definition="the author marked the reply as sarcastic; the marker has been removed",
)
