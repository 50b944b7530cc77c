"""Reads invented rows in each corpus's layout. The real files are checked if DEADPAN_MIRROR is set."""

import hashlib
import json
import os
from collections import Counter
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler
from itertools import product
from pathlib import Path
from threading import Thread

import pytest
from table_files import write_file

from deadpan.data.corpora import CORPORA, base
from deadpan.data.corpora.base import PinnedFile
from deadpan.data.datasets import load_dataset
from deadpan.data.settings import IngestSettings
from deadpan.errors import DeadpanError, DownloadError
from deadpan.quality.rows import check_rows

MIRROR = os.environ.get("DEADPAN_MIRROR") and Path(os.environ["DEADPAN_MIRROR"]).absolute()
SCENE = {"speaker": "KIM", "context": ["It broke."], "context_speakers": ["LEE"], "show": "S"}
SEMEVAL = "Tweet index\tLabel\tTweet text\n"
FILES = {
    "SemEval2018-T3-train-taskA_emoji.txt": SEMEVAL + '1\t1\t"Lovely  rain \n2\t0\tIt is "wet"\n',
    "SemEval2018-T3_gold_test_taskA_emoji.txt": SEMEVAL + "1\t1\tLate again #irony\n",
    "SemEval2018-T3_input_test_taskA_emoji.txt": "tweet index\ttweet text\n1\tLate again\n",
    "train_iacv1.csv": 'Text,Label\n"Sure,\nfine",1\nNo proof!,0\n',
    "test_iacv1.csv": "Text,Label\nno proof,0\n",
    "train.csv": "content,label\nbagus sekali,1\n",
    "validation.csv": "content,label\nhujan,0\n",
    "test.csv": "content,label\nbaca <link>,0\n",
    "train.En.csv": ",tweet,sarcastic,rephrase,sarcasm\n0,Love queues,1,Hate queues,1\n1,,0,,\n",
    "task_A_En_test.csv": "text,sarcastic\nTea time,0\n",
    "task_C_En_test.csv": "text_0,text_1,sarcastic_id\nBad bus,Best bus,1\n",
    "sarcasm_detection_shared_task_reddit_training.jsonl": '{"label":"SARCASM","response":"Sure","context":["a","b"]}',
    "sarcasm_detection_shared_task_reddit_testing.jsonl": '{"label":"NOT_SARCASM","response":"No","context":["c"]}',
    "sarcasm_data.json": json.dumps(
        {f"1_{fold}": SCENE | {"utterance": f"Fine {fold}", "sarcasm": fold == 4} for fold in (4, 2)}, indent=1
    ),
    **{
        f"test_mustard_fold_{fold}.csv": f"Context,Text,Label\nLEE: It broke.,KIM: Fine {fold},0\n" for fold in range(5)
    },
    "mustard++_text.csv": "SCENE,KEY,SENTENCE,SPEAKER,SHOW,Sarcasm\n1_1,1_1_c_00,It broke.,LEE,S,\n"
    "1_1,Disgust,Super.,KIM,S,1\n1_2,1_2_u,Oh joy.,LEE,S,1\n1_3,1_3_u,Hello.,LEE,S,0\n",
    "gold.csv": "KEY,sarcasm_explanation\n1_1_u,It is sarcastic.\n9_9_u,Unknown clip.\n1_2_u,No joy here.\n",
    "silver.csv": "KEY,sarcasm_explanation\n1_2_u,A second one.\n1_3_u,A greeting.\n",
    **{
        name: content
        for variety in ("cu", "es", "mx")
        for name, content in {
            f"irosva.{variety}.training.csv": "ID,TOPIC,IS_IRONIC,MESSAGE\na,T,1,Qué puntual\n",
            f"irosva.{variety} - irosva.{variety}.test.csv": "ID,TOPIC,IS_IRONIC,MESSAGE\nb,T,?,Llueve\nc,T,?,Genial\n",
            f"irosva.{variety}.test.truth.csv": "ID,TOPIC,IS_IRONIC\nc,T,1\nb,T,0\n",
        }.items()
    },
    "training_data.csv": "tweet,sarcasm,sentiment,dialect\nرائع,TRUE,NEG,msa\n",
    "testing_data.csv": "tweet,sarcasm,sentiment,dialect\nشكرا,FALSE,POS,msa\n",
    "train.json": '[{"topic": "停电", "text": "真好", "label": "1"}]',
    "dev.json": '[{"topic": "停电", "text": "小心", "label": "0"}]',
    "test.json": '[{"topic": "涨价", "text": "感谢", "label": "1"}]',
    "MP_dev.json": json.dumps(
        {
            f"{language}{index}": {
                "text": {"post": f"Post {language} {index // 2}", "reply": f"Reply {index}"},
                "annotations": dict(enumerate(votes)),
                "lang": language,
            }
            for language in ("de", "fr")
            for index, votes in enumerate(["110", "100"] * 4 + ["10"])
        },
        indent=1,
    ),
}


@pytest.fixture
def load_corpus(monkeypatch):
    def fetch_file(pinned_file):
        name = Path(pinned_file.path).name
        return write_file(name, FILES[name])

    monkeypatch.setattr(PinnedFile, "fetch", fetch_file)
    return lambda name: load_dataset(name, {}, IngestSettings(), ())[0]


@pytest.mark.parametrize(
    ("name", "expected_train", "expected_test"),
    [
        ("semeval2018", {'"Lovely rain': 1, 'It is "wet"': 0}, {"Late again": 1}),
        ("semeval2018_leaky", {'"Lovely rain': 1, 'It is "wet"': 0}, {"Late again #irony": 1}),
        ("iac_v1", {"Sure, fine": 1}, {"no proof": 0}),
        ("id_twitter", {"bagus sekali": 1, "hujan": 0}, {"baca <link>": 0}),
        ("isarcasmeval", {"Love queues": 1}, {"Tea time": 0}),
        ("isarcasmeval_pairs", {"Love queues": 1}, {"Bad bus": 0, "Best bus": 1}),
        ("figlang_reddit", {"Sure": 1}, {"No": 0}),
        ("mustard", {}, {"Fine 4": 1, "Fine 2": 0}),
        ("mustard_pp", {}, {"Super.": 1, "Oh joy.": 1, "Hello.": 0}),
        ("mustreason", {}, {"Oh joy.": 1, "Hello.": 0}),
        ("irosva", {"Qué puntual": 1}, {"Llueve": 0, "Genial": 1}),
        ("arsarcasm_v2", {"رائع": 1}, {"شكرا": 0}),
        ("tosarcasm", {"真好": 1, "小心": 0}, {"感谢": 1}),
    ],
)
def test_corpus_gives_its_texts_labels_and_split(load_corpus, name, expected_train, expected_test):
    rows = load_corpus(name)
    assert {row.example.text: row.label for row in rows if row.fold is None} == expected_train
    assert {row.example.text: row.label for row in rows if row.fold is not None} == expected_test


def test_dialogue_keeps_its_turns_speakers_and_published_folds(load_corpus):
    assert [(row.example.id, row.fold) for row in load_corpus("mustard")] == [("1_4", 4), ("1_2", 2)]
    for name in ("mustard", "mustard_pp"):
        example = load_corpus(name)[0].example
        assert (example.speaker, [(turn.speaker, turn.text) for turn in example.context]) == (
            "KIM",
            [("LEE", "It broke.")],
        )
    assert [turn.text for turn in load_corpus("figlang_reddit")[0].example.context] == ["a", "b"]


def test_multipico_tests_half_of_each_language_by_post_and_drops_ties(load_corpus):
    rows = load_corpus("multipico")
    counts = Counter((row.example.language, row.split, row.label) for row in rows)
    assert counts == dict.fromkeys(product(("de", "fr"), ("train", "test"), (False, True)), 2)
    assert len({(row.example.context, row.split) for row in rows}) == 8


def test_explanation_is_never_shown_with_its_own_row(load_corpus):
    rows = load_corpus("mustreason")
    assert [row.meta["explanation"] for row in rows] == ["No joy here.", "A greeting."]
    assert {row.example.worked.explanation for row in rows} == {"It is sarcastic."}
    assert not any(row.meta["explanation"] in row.example.model_dump_json() for row in rows)


def test_every_corpus_has_its_credit_and_terms():
    assert all(corpus.info.credit and corpus.info.terms for corpus in CORPORA.values())


@pytest.fixture
def pinned_file():
    write_file("site/owner/repo/commit/a++.csv", b"text\n")
    return PinnedFile("owner/repo/commit/a++.csv", hashlib.sha256(b"text\n").hexdigest())


def test_file_is_downloaded_once_and_verified(pinned_file, monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory="site")) as server:
        Thread(target=server.serve_forever, daemon=True).start()
        monkeypatch.setattr(base, "UPSTREAM_URL", f"http://127.0.0.1:{server.server_port}")
        with pytest.raises(DeadpanError, match="Wrong SHA-256"):
            PinnedFile(pinned_file.path, "0").fetch()
        with pytest.raises(DownloadError, match="Could not download .* DEADPAN_MIRROR"):
            PinnedFile("absent", "0").fetch()
        pinned_file.fetch()
        server.shutdown()
    assert pinned_file.fetch().read_bytes() == b"text\n"


def test_mirrored_file_is_verified(pinned_file, monkeypatch):
    monkeypatch.setenv("DEADPAN_MIRROR", "site")
    pinned_file.fetch().write_bytes(b"changed")
    with pytest.raises(DeadpanError, match="Wrong SHA-256"):
        pinned_file.fetch()
    with pytest.raises(DeadpanError, match="Add it to the mirror"):
        PinnedFile("absent", "0").fetch()


@pytest.mark.skipif(not MIRROR, reason="DEADPAN_MIRROR is not set")
@pytest.mark.parametrize(
    ("name", "expected_counts", "expected_shortcut"),
    [
        ("semeval2018", {"train": 3834, "test": 784}, "trailing space"),
        ("semeval2018_leaky", {"train": 3834, "test": 784}, "#irony"),
        ("iac_v1", {"train": 1680, "test": 320}, None),
        ("iac_v2", {"train": 5478, "test": 1042}, None),
        ("mustard", {"test": 690}, "column speaker"),
        ("mustard_pp", {"train": 1202}, None),
        ("mustreason", {"train": 1198}, None),
        ("id_twitter", {"train": 1878, "val": 268, "test": 538}, "<link>"),
        ("isarcasmeval", {"train": 3468, "test": 1400}, None),
        ("isarcasmeval_pairs", {"train": 3468, "test": 400}, None),
        ("figlang_reddit", {"train": 4400, "test": 1800}, "trailing space"),
        ("irosva", {"train": 7200, "test": 1800}, None),
        ("arsarcasm_v2", {"train": 12548, "test": 3000}, "column dialect"),
        ("tosarcasm", {"train": 2925, "val": 973, "test": 973}, None),
        ("multipico", {"train": 1424, "test": 1417}, None),
    ],
)
def test_real_files_have_their_row_counts_and_known_shortcuts(name, expected_counts, expected_shortcut, monkeypatch):
    monkeypatch.setenv("DEADPAN_MIRROR", str(MIRROR))
    rows, info = load_dataset(name, {}, IngestSettings(), ())
    report = check_rows(rows, info, [], ingested=True)
    strong_cues = {cue for shortcut in report.shortcuts if shortcut.strong for cue in shortcut.cues}
    assert info.read == expected_counts
    assert report.passed
    assert (expected_shortcut in strong_cues) if expected_shortcut else not strong_cues
