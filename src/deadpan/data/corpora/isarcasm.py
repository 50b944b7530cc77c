"""iSarcasmEval: English tweets that their own authors labelled."""

from collections.abc import Iterator

from deadpan.data.corpora.base import PRETRAINING_NOTE, Corpus, PinnedFile
from deadpan.data.dataset_info import DatasetInfo
from deadpan.data.example import Row
from deadpan.data.sources import build_row

DATA_DIRECTORY = "iabufarha/iSarcasmEval/dfc708b53bde1bb571abfb5692f63231c2232195"
TRAIN_FILE = PinnedFile(
    f"{DATA_DIRECTORY}/train/train.En.csv", "fde737b69caffbcf81ebe79858ad16ac21881573c308343cd5219c4f7a800ae7"
)
TEST_FILE = PinnedFile(
    f"{DATA_DIRECTORY}/test/task_A_En_test.csv", "0ea25619ca3358ecc8440daac1b9bba4d18455bf5b76d874d8dd6a959e72fc49"
)
PAIRS_FILE = PinnedFile(
    f"{DATA_DIRECTORY}/test/task_C_En_test.csv", "1f934af81da0e42ce2e7fbde3ccb348a655bd2b8f16301d16d735cf366f94319"
)
CREDIT = "The texts' authors; Abu Farha et al., 2022"
LABEL_DEFINITION = (
    "the author intended the text as sarcasm, which includes irony, satire, understatement, overstatement and "
    "rhetorical questions"
)


def read_training_rows() -> Iterator[Row]:
    """Yield the training rows that both tasks share."""
    for index, record in enumerate(TRAIN_FILE.read_records()):
        meta = {"rephrase": record["rephrase"]} if record["rephrase"] else {}
        yield build_row(f"train-{index}", record["tweet"], record["sarcastic"] == "1", "train", meta=meta)


def read_rows() -> Iterator[Row]:
    """Yield the rows of task A."""
    yield from read_training_rows()
    yield from TEST_FILE.read_rows("test", "text", "sarcastic")


def read_pair_rows() -> Iterator[Row]:
    """Yield the rows of task C, with the two texts of each test pair in one group."""
    yield from read_training_rows()
    for index, record in enumerate(PAIRS_FILE.read_records()):
        pair = f"test-{index}"
        for side in "01":
            yield build_row(
                f"{pair}-{side}", record[f"text_{side}"], record["sarcastic_id"] == side, "test", group=pair
            )


ISARCASMEVAL = Corpus(
    DatasetInfo(
        title="iSarcasmEval, task A",
        credit=CREDIT,
        terms="MIT.",
        notes=[
            "14% of the test rows are sarcastic, so the task is scored by the sarcastic class's F1.",
            PRETRAINING_NOTE,
        ],
    ),
    read_rows,
    "tweet",
    label_definition=LABEL_DEFINITION,
)
ISARCASMEVAL_PAIRS = Corpus(
    DatasetInfo(
        title="iSarcasmEval, task C",
        credit=CREDIT,
        terms="MIT.",
        notes=[
            "The test rows are 200 pairs of a sarcastic text and its sincere rephrasing. Each is scored separately.",
            PRETRAINING_NOTE,
        ],
    ),
    read_pair_rows,
    "tweet",
    label_definition=LABEL_DEFINITION,
)
