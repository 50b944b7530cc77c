"""MultiPICo: replies to posts in nine languages, from the LeWiDi 2025 release."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

from deadpan.data.corpora.base import NO_TERMS, PRETRAINING_NOTE, Corpus, PinnedFile
from deadpan.data.dataset_info import DatasetInfo
from deadpan.data.example import Row, Turn
from deadpan.data.sources import build_row
from deadpan.data.splits import get_dedup_key, hash_values

DEVELOPMENT_FILE = PinnedFile(
    "Le-Wi-Di/le-wi-di.github.io/45d7b06e4c36b59472d6bdf9281f7f1e395eb0e0/LeWiDi_3-2025/MP/MP_dev.json",
    "284bd1d9119b46878b9eb18db369e90db53d1e9cf7ce0c519157bac53bd24e29",
)


def get_majority_label(record: dict[str, Any]) -> bool | None:
    """Return the label that most raters gave, or None for a tie."""
    votes = Counter(record["annotations"].values())
    if votes["1"] == votes["0"]:
        return None
    return votes["1"] > votes["0"]


def get_post_group(record: dict[str, Any]) -> str:
    """Return a key that all replies to one post share."""
    return hash_values(get_dedup_key(record["text"]["post"]))


def select_test_groups(records: Sequence[dict[str, Any]]) -> set[str]:
    """Select posts in hash order until they hold half of each language's replies."""
    group_sizes: dict[str, Counter[str]] = defaultdict(Counter)
    for record in records:
        group_sizes[record["lang"]][get_post_group(record)] += 1
    test_groups = set()
    for sizes in group_sizes.values():
        remaining_count = sizes.total() // 2
        for group in sorted(sizes):
            if remaining_count <= 0:
                break
            test_groups.add(group)
            remaining_count -= sizes[group]
    return test_groups


def read_rows() -> Iterator[Row]:
    """Yield each reply that has a majority label, with its post as context."""
    records = [record for record in DEVELOPMENT_FILE.read_records() if get_majority_label(record) is not None]
    test_groups = select_test_groups(records)
    for record in records:
        group = get_post_group(record)
        yield build_row(
            f"dev-{record['id']}",
            record["text"]["reply"],
            bool(get_majority_label(record)),
            "test" if group in test_groups else "train",
            group=group,
            context=[Turn(text=record["text"]["post"])],
            language=record["lang"],
        )


MULTIPICO = Corpus(
    DatasetInfo(
        title="MultiPICo",
        credit="About five raters; Casola et al., 2024, in the LeWiDi 2025 release",
        terms=NO_TERMS,
        split="Half of each language is tested, grouped by post.",
        notes=[
            "Only the release's development file is used, so scores do not compare with published ones.",
            "The label is the raters' majority. Ties are left out.",
            PRETRAINING_NOTE,
        ],
    ),
    read_rows,
    "reply on Reddit or Twitter",
    language=None,
    label_definition="most readers would call the reply ironic",
)
