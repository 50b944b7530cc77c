"""The Internet Argument Corpus's two sarcasm sets, as SEVADE splits them."""

from collections.abc import Iterator

from deadpan.data.corpora.base import NO_TERMS, PRETRAINING_NOTE, Corpus, PinnedFile
from deadpan.data.dataset_info import DatasetInfo
from deadpan.data.example import Row

SEVADE_DATA_PATH = "sunbus100/SEVADE/069edd46e49ab6813a7df65aa30ee9fcc2fc0330/dataset/sarcasm"
LABEL_DEFINITION = (
    "readers would call the post sarcastic, wholly or in part, including by a mocking rhetorical question or hyperbole"
)


def build_corpus(title: str, credit: str, train_file: PinnedFile, test_file: PinnedFile) -> Corpus:
    """Build one version of the corpus from its two files."""

    def read_rows() -> Iterator[Row]:
        yield from train_file.read_rows("train", "Text", "Label")
        yield from test_file.read_rows("test", "Text", "Label")

    notes = ["IAC-V1 and IAC-V2 overlap, so training on one leaks test rows of the other.", PRETRAINING_NOTE]
    info = DatasetInfo(title=title, credit=credit, terms=NO_TERMS, split="SEVADE's split.", notes=notes)
    return Corpus(info, read_rows, "post in a debate forum", label_definition=LABEL_DEFINITION)


IAC_V1 = build_corpus(
    "IAC-V1",
    "Lukin and Walker, 2013",
    PinnedFile(
        f"{SEVADE_DATA_PATH}/train_iacv1.csv", "f2dd783daffb823db8b05b685a8a884e5374eaad65ee3e9c4a4cbced61bc438e"
    ),
    PinnedFile(
        f"{SEVADE_DATA_PATH}/test_iacv1.csv", "e4b081125eafc00112fbf4a6681d2ba6f570486f3043b32eb9669b11d5a9a3e6"
    ),
)
IAC_V2 = build_corpus(
    "IAC-V2",
    "Oraby et al., 2016",
    PinnedFile(
        f"{SEVADE_DATA_PATH}/train_iacv2.csv", "96ff9c2e2272df6ba5730df9c424526967c68e52d42dfb822db3ec7bb97a87b6"
    ),
    PinnedFile(
        f"{SEVADE_DATA_PATH}/test_iacv2.csv", "4fbacfbc048dfb79d71d2273f76392fd69e91a21fa7db56cb807d9fac5cec9d8"
    ),
)
