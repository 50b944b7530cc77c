"""IroSvA 2019: Spanish tweets from Spain and Mexico, and news comments from Cuba."""

from collections.abc import Iterator
from typing import NamedTuple

from deadpan.data.corpora.base import NO_TERMS, PRETRAINING_NOTE, Corpus, PinnedFile
from deadpan.data.dataset_info import DatasetInfo
from deadpan.data.example import Row
from deadpan.data.sources import build_row

DATA_DIRECTORY = "AleT-Cig/ATC_IroSvA_2019/aaa45f0208309d0d981d8bd4e8267f202365a3f8/data"


class FileHashes(NamedTuple):
    """The SHA-256 of each file of one language variety."""

    train: str
    test: str
    test_labels: str


HASHES_BY_VARIETY = {
    "cu": FileHashes(
        "71a0cf8af012a6b3a9edb2606e6435ae9d4c821c36d49793e8e1df6e1515ff63",
        "a5dcbf14545276eb09a0e772d0c3fbaa82595ad081d1eb020616935209fb5a0a",
        "2456873317a64550a049228d45439de06c11b7ccfe870ac9392ce63cb1ae5719",
    ),
    "es": FileHashes(
        "4cf193a0784e7503b4e83c17467670c93717b7bbd54ebe07529324ab19a31c6a",
        "1144bd0ee7d69918abe3a8ba943d6f36b7d7ad7efe3849e7f931f147702e5900",
        "ea770534d2f6a68cf4181843704988f68343c9ba3d867a160ae679afdfdb2912",
    ),
    "mx": FileHashes(
        "3ed1d706f1ef82a4db762eece244a62954582f31f2303fa79bce433608ffd1d8",
        "2bff09c6d3483015a5f2da4b156aa0387f0ad664ac4abdf4b5bcbb86f109c810",
        "1cd122117024e3a57caacbdbdebc06c82d92256b860218db8c4e7a1eee7b1dd4",
    ),
}


def read_variety(variety: str, hashes: FileHashes) -> Iterator[Row]:
    """Yield one variety's rows. The test labels are in another order than the texts, so they are joined by ID."""
    stem = f"irosva.{variety}"
    train_file = PinnedFile(f"{DATA_DIRECTORY}/IroSvA-training/{stem}.training.csv", hashes.train)
    test_file = PinnedFile(f"{DATA_DIRECTORY}/IroSvA-test/{stem} - {stem}.test.csv", hashes.test)
    label_file = PinnedFile(f"{DATA_DIRECTORY}/IroSvA-truth/{stem}.test.truth.csv", hashes.test_labels)

    for index, record in enumerate(train_file.read_records()):
        label = record["IS_IRONIC"] == "1"
        meta = {"variety": variety, "topic": record["TOPIC"]}
        yield build_row(f"train-{variety}-{index}", record["MESSAGE"], label, "train", meta=meta)

    test_labels = {record["ID"]: record["IS_IRONIC"] == "1" for record in label_file.read_records()}
    for index, record in enumerate(test_file.read_records()):
        meta = {"variety": variety, "topic": record["TOPIC"]}
        yield build_row(f"test-{variety}-{index}", record["MESSAGE"], test_labels[record["ID"]], "test", meta=meta)


def read_rows() -> Iterator[Row]:
    """Yield the rows of all three varieties."""
    for variety, hashes in HASHES_BY_VARIETY.items():
        yield from read_variety(variety, hashes)


IROSVA = Corpus(
    DatasetInfo(
        title="IroSvA 2019",
        credit="Annotators; Ortega-Bueno et al., 2019",
        terms=NO_TERMS,
        notes=["The files are a participant's copy. The three varieties are pooled.", PRETRAINING_NOTE],
        known_shortcuts={"column topic": "Some topics are mostly ironic. No method is shown the topic."},
    ),
    read_rows,
    "tweet or news comment",
    language="es",
)
