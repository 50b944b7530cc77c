"""ArSarcasm-v2: Arabic tweets."""

from collections.abc import Iterator

from deadpan.data.corpora.base import PRETRAINING_NOTE, Corpus, PinnedFile
from deadpan.data.dataset_info import DatasetInfo
from deadpan.data.example import Row
from deadpan.data.sources import build_row
from deadpan.data.splits import Split

DATA_DIRECTORY = "iabufarha/ArSarcasm-v2/eb85513e133cfc67e30aca4968fadbe2594fcb42/ArSarcasm-v2"
FILES: dict[Split, PinnedFile] = {
    "train": PinnedFile(
        f"{DATA_DIRECTORY}/training_data.csv", "1da727eb763459f436c4e61f52c6a0bc63d5300af8fcc99b5675ae4616dae04a"
    ),
    "test": PinnedFile(
        f"{DATA_DIRECTORY}/testing_data.csv", "0f0a77ba8a4a0a9370846a42a93a63244092f1fb30a909595b70e17e299bcf6c"
    ),
}


def read_rows() -> Iterator[Row]:
    """Yield the published training and test rows."""
    for split, file in FILES.items():
        for index, record in enumerate(file.read_records()):
            label = record["sarcasm"] == "TRUE"
            yield build_row(f"{split}-{index}", record["tweet"], label, split, meta={"dialect": record["dialect"]})


ARSARCASM_V2 = Corpus(
    DatasetInfo(
        title="ArSarcasm-v2",
        credit="Crowd annotators; Abu Farha, Zaghouani and Magdy, 2021",
        terms="MIT.",
        notes=[PRETRAINING_NOTE],
        known_shortcuts={"column dialect": "Dialectal tweets are more often sarcastic. No method sees the column."},
    ),
    read_rows,
    "tweet",
    language="ar",
)
