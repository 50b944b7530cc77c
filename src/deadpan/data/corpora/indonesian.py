"""Indonesian tweets."""

from collections.abc import Iterator

from deadpan.data.corpora.base import PRETRAINING_NOTE, Corpus, PinnedFile
from deadpan.data.dataset_info import DatasetInfo
from deadpan.data.example import Row

DATA_DIRECTORY = "audihus/Sarcasm-Detection/1dd83f7c5d6413ada0eaf6d8ed7b6afde770930d/real_data"
TRAIN_FILE = PinnedFile(
    f"{DATA_DIRECTORY}/twitter/train.csv", "d68b6c41335eb3b82c70b560526d663190b88447cd59c32bfd6b3d66bcd55ac2"
)
VAL_FILE = PinnedFile(
    f"{DATA_DIRECTORY}/twitter/validation.csv", "924099830e263518d76eb0b485541d6b9baf73bb53290175cde5dd0ea0f51bc5"
)
TEST_FILE = PinnedFile(
    f"{DATA_DIRECTORY}/twitter/test.csv", "4f906b61913dd64c67bcdd8f5c056bd51315daef82cef9fd8305748a0b65a790"
)


def read_rows() -> Iterator[Row]:
    """Yield the published training, validation and test rows."""
    yield from TRAIN_FILE.read_rows("train", "content", "label")
    yield from VAL_FILE.read_rows("val", "content", "label")
    yield from TEST_FILE.read_rows("test", "content", "label")


ID_TWITTER = Corpus(
    DatasetInfo(
        title="Indonesian Twitter",
        credit="Khotijah et al., 2020; split by Suhartono et al., 2024",
        terms="Apache-2.0.",
        notes=[
            "The files are a third party's export.",
            "No test row with <link> is sarcastic, which inflates scores.",
            PRETRAINING_NOTE,
        ],
        known_shortcuts=dict.fromkeys(("<link>", "<username>"), "Kept, so that scores compare with published ones."),
    ),
    read_rows,
    "tweet",
    language="id",
)
