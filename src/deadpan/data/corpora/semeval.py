"""SemEval-2018 Task 3A: English tweets."""

from collections.abc import Iterator
from functools import partial

from deadpan.data.corpora.base import Corpus, PinnedFile
from deadpan.data.dataset_info import DatasetInfo
from deadpan.data.example import Row
from deadpan.data.sources import build_row

DATA_DIRECTORY = "Cyvhee/SemEval2018-Task3/313b94c080e78544d6504192c8a1d425f6b7d719/datasets"
TRAIN_FILE = PinnedFile(
    f"{DATA_DIRECTORY}/train/SemEval2018-T3-train-taskA_emoji.txt",
    "aa2b955b4e80f96e98b0bc9a1db70ccfcdf13221570c04329f8e499e230ea923",
)
INPUT_FILE = PinnedFile(
    f"{DATA_DIRECTORY}/test_TaskA/SemEval2018-T3_input_test_taskA_emoji.txt",
    "058bb68471e27acd46e0859db07912f9e0822cc1e9494635cb342774a34dea4c",
)
GOLD_FILE = PinnedFile(
    f"{DATA_DIRECTORY}/goldtest_TaskA/SemEval2018-T3_gold_test_taskA_emoji.txt",
    "b63a3825aee72592d7e565d3f8c75ff6ce695fa67ea28f2c5c0c4171f67bc5cd",
)
CREDIT = "Van Hee, Lefever and Hoste, 2018"
TERMS = "CC BY-NC-SA 4.0; academic use; no redistribution."
LABEL_DEFINITION = (
    "the tweet is ironic in any way: it says the opposite of what is meant, uses other verbal irony, or describes an "
    "ironic situation"
)


def read_rows(keep_hashtags: bool) -> Iterator[Row]:
    """Yield the rows. If `keep_hashtags` is true, test texts come from the gold file, whose hashtags leak the label."""
    yield from TRAIN_FILE.read_rows("train", "Tweet text", "Label")
    for index, (gold_record, input_record) in enumerate(
        zip(GOLD_FILE.read_records(), INPUT_FILE.read_records(), strict=True)
    ):
        text = gold_record["Tweet text"] if keep_hashtags else input_record["tweet text"]
        yield build_row(f"test-{index}", text, gold_record["Label"] == "1", "test")


SEMEVAL = Corpus(
    DatasetInfo(
        title="SemEval-2018 Task 3A",
        credit=CREDIT,
        terms=TERMS,
        notes=["Test texts come from the task's input file, which lacks the hashtags that give the label away."],
    ),
    partial(read_rows, keep_hashtags=False),
    "tweet",
    label_definition=LABEL_DEFINITION,
)
SEMEVAL_LEAKY = Corpus(
    DatasetInfo(
        title="SemEval-2018 Task 3A, with its labels leaked",
        credit=CREDIT,
        terms=TERMS,
        notes=["Test texts keep #irony, #sarcasm and #not, so scores measure the leak. Use semeval2018 for results."],
        known_shortcuts=dict.fromkeys(("#irony", "#not", "#sarcasm"), "Kept on purpose in this version."),
    ),
    partial(read_rows, keep_hashtags=True),
    "tweet",
    label_definition=LABEL_DEFINITION,
)
