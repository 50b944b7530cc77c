"""MUStReason: explanations for MUStARD++ Balanced, joined to the part of it that is MUStARD++."""

from collections.abc import Iterator

from deadpan.data.corpora.base import NO_TERMS, Corpus, PinnedFile
from deadpan.data.corpora.mustard import MUSTARD_PP
from deadpan.data.dataset_info import DatasetInfo
from deadpan.data.example import Row, Worked, normalise_text

DATA_DIRECTORY = "anisha0325/MUStReason/2ee6b2c2f5dba1862bf21dc1480076a4312b1d7a/annotated_reasoning"
FILE_BY_TIER = {
    "gold": PinnedFile(
        f"{DATA_DIRECTORY}/gold.csv", "6b81c6fe9cfcec70a47efc44c5c7d1fbcafd5dbf04513a44dee6d9d9cf77e0a2"
    ),
    "silver": PinnedFile(
        f"{DATA_DIRECTORY}/silver.csv", "a4c337756f30fbca238f7fc51abc98de6dd90f4936d70593511469e92a266b0b"
    ),
}


def read_rows() -> Iterator[Row]:
    """Yield the explained utterances. An explanation reveals the label, so it is in `Row.meta`, hidden from methods."""
    utterances = {row.example.id: row for row in MUSTARD_PP.read()}
    rows: dict[str, Row] = {}
    for tier, file in FILE_BY_TIER.items():
        for record in file.read_records():
            key = record["KEY"]
            if key in utterances and key not in rows:
                meta = utterances[key].meta | {
                    "tier": tier,
                    "explanation": normalise_text(record["sarcasm_explanation"]),
                }
                rows[key] = utterances[key].model_copy(update={"meta": meta})
    worked_row = next(row for row in rows.values() if row.label)
    worked = Worked(example=worked_row.example, explanation=worked_row.meta["explanation"], sarcastic=True)
    for row in rows.values():
        if row.example.text != worked_row.example.text:
            yield row.model_copy(update={"example": row.example.model_copy(update={"worked": worked})})


MUSTREASON = Corpus(
    DatasetInfo(
        title="MUStReason",
        credit="Ray et al., 2022 (labels); Saha et al., 2025 (explanations)",
        terms=NO_TERMS,
        notes=[
            "A subset of the paper's clips: 156 of the 1,361 explanations are for clips that MUStARD++ lacks.",
            "All explanations are machine-made. The paper's annotators checked and corrected the gold ones.",
            "Where a clip has two explanations, the first is kept.",
            "The first sarcastic gold row is the in-context example, and is left out for every method.",
        ],
        known_shortcuts=MUSTARD_PP.info.known_shortcuts,
    ),
    read_rows,
    MUSTARD_PP.genre,
    label_definition=MUSTARD_PP.label_definition,
)
