import random

import pytest
from ruamel.yaml import YAML

from deadpan.data.dataset_info import NO_TEXT, DatasetInfo
from deadpan.data.sources import build_row
from deadpan.quality.rows import check_rows

WORDS = [f"word{number}" for number in range(300)]


def keep_defaults(index, label):
    return {}


def generate_rows(get_overrides=keep_defaults, count=400):
    """Yield rows with random words. `get_overrides(index, label)` replaces fields; `{}` in a text is those words."""
    generator = random.Random(0)
    for index in range(count):
        label = index % 2 == 1
        fields = {"row_id": str(index), "text": "{}", "label": label, "split": "train"} | get_overrides(index, label)
        words = " ".join(generator.choices(WORDS, k=8)).capitalize()
        yield build_row(**fields | {"text": fields["text"].format(words)})


def run_check(get_overrides=keep_defaults, acknowledged=(), ingested=False, count=400, **info_fields):
    info = DatasetInfo(title="t", read={"train": count}, **info_fields)
    return check_rows(generate_rows(get_overrides, count), info, acknowledged, ingested=ingested, needs_text=True)


def get_problems(report):
    return {finding.name: finding.status for finding in report.get_findings("fail", "warn")}


def get_grouped_ids(report, check_name):
    [finding] = [finding for finding in report.checks if finding.name == check_name]
    return [[int(row.id) for row in group.rows] for group in finding.row_groups]


def assign_split(index):
    return {"split": "test" if index >= 200 else "train"}


def test_clean_rows_pass_every_check():
    report = run_check(
        lambda index, label: (
            assign_split(index) | {"meta": {"row": str(index), "day": str(index % 7), "note": f"n{index}"}}
        )
    )
    assert (get_problems(report), report.shortcuts, report.rows) == ({}, [], 400)


@pytest.mark.parametrize(
    ("get_overrides", "expected"),
    [
        (lambda index, label: {"row_id": str(max(index, 1))}, {"Unique ids": "fail"}),
        (lambda index, label: {"text": ""} if index == 0 else {}, {"Empty text": "fail"}),
        (lambda index, label: {"text": "a" * 20_000} if index == 0 else {}, {"Lengths": "warn"}),
        (lambda index, label: {"label": True}, {"Label set": "fail", "Balance": "warn"}),
        (lambda index, label: {"label": index % 10 == 0}, {"Balance": "warn"}),
        (lambda index, label: {"label": index < 5}, {"Label set": "warn", "Balance": "warn"}),
        (lambda index, label: {"text": "same"} if index in (0, 2) else {}, {"Duplicates": "warn"}),
        (
            lambda index, label: {"text": "same"} if index < 2 else {},
            {"Duplicates": "warn", "Conflicting labels": "warn"},
        ),
        (
            lambda index, label: assign_split(index) | ({"text": "same"} if index % 200 == 0 else {}),
            {"Duplicates": "warn", "Overlap between splits": "warn"},
        ),
        (
            lambda index, label: assign_split(index) | ({"text": f"same {index % 200}"} if index % 200 < 20 else {}),
            {"Duplicates": "warn", "Overlap between splits": "fail"},
        ),
        (
            lambda index, label: assign_split(index) | ({"label": index % 5 == 0} if index >= 200 else {}),
            {"Drift between splits": "warn"},
        ),
        (
            lambda index, label: assign_split(index) | ({"text": "{0} {0}"} if index >= 200 else {}),
            {"Drift between splits": "warn"},
        ),
        (lambda index, label: {"split": "test" if index < 6 else "train"}, {"Test size": "warn"}),
    ],
)
def test_each_defect_triggers_its_own_check(get_overrides, expected):
    report = run_check(get_overrides)
    assert get_problems(report) == expected
    assert report.passed == ("fail" not in expected.values())


@pytest.mark.parametrize(("count", "status"), [(2, "warn"), (40, "fail")])
def test_many_empty_texts_fail_and_a_few_warn(count, status):
    assert get_problems(run_check(left_out={NO_TEXT: ["x"] * count})) == {"Empty text": status}


@pytest.mark.parametrize(("trained", "expected"), [(False, {}), (True, {"Label set": "fail"})])
def test_test_rows_alone_serve_only_methods_that_need_no_training(trained, expected):
    rows, info = generate_rows(lambda index, label: {"split": "test"}), DatasetInfo(title="t", read={"test": 400})
    assert get_problems(check_rows(rows, info, [], ingested=True, needs_training=trained)) == expected


def test_no_rows_fail():
    assert not run_check(count=0).passed


@pytest.mark.parametrize(
    ("leak", "cue"),
    [
        ({"text": "{} #Kidding"}, "#kidding"),
        ({"text": "{} <url>"}, "<url>"),
        ({"text": "{} /s"}, "/s"),
        ({"text": "{} zorp"}, "zorp"),
        ({"text": "{} 🙃"}, "🙃"),
        ({"text": "{} https://example.org/a"}, "any link"),
        ({"text": "{} "}, "trailing space"),
        ({"text": "{}\xa0"}, "unusual space"),
        ({"context": [{"text": "see [removed]"}]}, "[removed] in context"),
        ({"speaker": "Kim"}, "column speaker"),
        ({"meta": {"Queue": "b"}}, "column queue"),
    ],
)
def test_a_shortcut_fails_with_its_measures_until_it_is_acknowledged(leak, cue):
    def get_overrides(index, label):
        defaults = {"meta": {"Queue": "a"}, "context": [{"text": "see"}]}
        return defaults | (leak if index % 4 == 1 else {})

    report = run_check(get_overrides)
    [shortcut] = [shortcut for shortcut in report.shortcuts if shortcut.cues == [cue]]
    assert (shortcut.balanced_accuracy, shortcut.support, shortcut.status) == (0.75, 100, "fail")
    assert get_problems(report) == {"Shortcuts": "fail"}
    assert get_problems(run_check(get_overrides, [cue.upper()])) == {"Shortcuts": "warn"}


def test_a_leak_spread_over_several_tags_is_found_and_one_acknowledged_tag_hides_no_other():
    def get_overrides(index, label):
        return {"text": f"{{}} #tag{index % 3}" if label else "{}"}

    [shortcut] = run_check(get_overrides).shortcuts
    assert (len(shortcut.cues), shortcut.balanced_accuracy) == (3, 1)
    assert not run_check(get_overrides, ["#tag0"]).passed


def test_a_class_in_lower_case_is_found():
    report = run_check(lambda index, label: {"text": f"text {index}" if label else f"Text {index}"})
    assert [(shortcut.cues, shortcut.status) for shortcut in report.shortcuts] == [(["no capitals"], "fail")]


def test_a_number_that_tracks_the_label_is_found():
    report = run_check(lambda index, label: {"meta": {"score": str(label + index / 1000)}})
    assert [(shortcut.cues, shortcut.status) for shortcut in report.shortcuts] == [(["column score"], "fail")]


def test_a_leak_in_the_test_rows_alone_is_found():
    report = run_check(lambda index, label: {"split": "test", "text": "{}" + " #tag" * label} if index < 30 else {})
    assert {(shortcut.rows, shortcut.balanced_accuracy) for shortcut in report.shortcuts} == {("test", 1)}
    assert not report.passed


def test_whitespace_that_ingest_removes_is_reported_and_passes():
    report = run_check(lambda index, label: {"text": "{}" + " " * label}, ingested=True)
    assert ([shortcut.status for shortcut in report.shortcuts], get_problems(report)) == (["removed"], {})


def test_a_word_that_is_weakly_correlated_passes():
    report = run_check(lambda index, label: {"text": "{}" + " love" * (index % 10 in (0, 1, 3, 5))})
    assert ([(shortcut.cues, shortcut.strong) for shortcut in report.shortcuts], get_problems(report)) == (
        [(["love"], False)],
        {},
    )


def test_a_column_that_describes_one_class_only_warns():
    report = run_check(lambda index, label: {"meta": {"rephrasing": f"plainly {index}"} if label else {}})
    assert get_problems(report) == {"Shortcuts": "warn"}
    assert "column rephrasing" in report.format_lines()[-1]


@pytest.mark.parametrize("seed", range(5))
def test_random_labels_show_no_shortcut(seed):
    generator = random.Random(seed)
    report = run_check(lambda index, label: {"label": generator.random() < 0.3, "speaker": f"s{index % 15}"}, count=150)
    assert not any(shortcut.strong for shortcut in report.shortcuts)


@pytest.mark.parametrize("sarcastic", [1, 2, 5, 10])
def test_the_words_of_a_few_sarcastic_rows_are_no_shortcut(sarcastic):
    assert run_check(lambda index, label: {"label": index < sarcastic}, count=100).shortcuts == []


@pytest.mark.parametrize("split_rows", [False, True])
@pytest.mark.parametrize("cue", ["#sarcasm", "[joke]", "/s", "zorp", "🙃"])
def test_a_cue_in_few_sarcastic_rows_and_no_others_fails_once(cue, split_rows):
    leaking_indices = list(range(1, 288, 16))

    def get_overrides(index, label):
        split = "test" if split_rows and index >= 230 else "train"
        return {"split": split, "text": f"{{}} {cue}" if index in leaking_indices else "{}"}

    report = run_check(get_overrides, count=288)
    assert len(leaking_indices) == 18
    assert get_problems(report) == {"Shortcuts": "fail"}
    assert [shortcut.cues for shortcut in report.shortcuts if shortcut.strong] == [[cue]]
    assert get_grouped_ids(report, "Shortcuts") == [leaking_indices]


def test_a_tag_in_both_splits_is_one_failure():
    report = run_check(lambda index, label: assign_split(index) | ({"text": "{} #sarcasm"} if label else {}))
    [shortcut] = report.shortcuts
    assert (shortcut.cues, shortcut.rows, shortcut.support, shortcut.balanced_accuracy) == (["#sarcasm"], "all", 200, 1)
    assert report.get_findings("fail")[0].found.endswith("Failing the check: 1.")


def test_distinct_hashtags_in_one_class_fail_as_a_pattern():
    report = run_check(lambda index, label: {"text": f"{{}} #tag{index}"} if label else {})
    assert [(shortcut.cues, shortcut.status) for shortcut in report.shortcuts] == [(["any hashtag"], "fail")]
    assert get_grouped_ids(report, "Shortcuts") == [list(range(1, 400, 2))]


def test_wholesale_conflicting_labels_fail():
    report = run_check(lambda index, label: {"text": f"Text {index // 2}"})
    assert get_problems(report) == {"Conflicting labels": "fail", "Duplicates": "warn"}


def test_affected_rows_are_grouped_with_their_partners():
    texts = {0: "same", 201: "Same!", 2: "again", 4: "again", 6: "again"}
    report = run_check(lambda index, label: assign_split(index) | {"text": texts.get(index, "{}")})
    assert get_grouped_ids(report, "Duplicates") == [[2, 4, 6], [0, 201]]
    assert get_grouped_ids(report, "Conflicting labels") == [[0, 201]]
    assert get_grouped_ids(report, "Overlap between splits") == [[0, 201]]


def test_the_remedy_for_an_ingested_dataset_is_valid_settings():
    def get_overrides(index, label):
        return {"dataset": "tickets", "text": "{} #sarcasm" if label else "{}"}

    [finding] = run_check(get_overrides, ["earlier"], ingested=True).get_findings("fail")
    expected = {"quality": {"acknowledge": {"tickets": ["earlier", "#sarcasm"]}}}
    assert YAML(typ="safe").load(finding.snippet) == expected
