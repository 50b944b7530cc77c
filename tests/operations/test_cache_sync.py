"""Sharing packs between git clones through a DVC remote in a local directory."""

import shutil

import pytest
from scripted import build_refusal_response, make_texts

from deadpan.llm.cache.packs import write_pack
from deadpan.llm.cache.store import DiskResponseCache
from deadpan.operations.cache_sync import PRIVATE_TEXT, UNNAMED_SERVER, select_shareable_entries
from deadpan.settings import load_settings


@pytest.fixture
def clones(project, tmp_path):
    project.use_remote(tmp_path / "remote")
    project.run_git("add", "--force", "data/mine.csv")
    project.commit_changes()
    return project, project.create_clone(tmp_path / "clone")


def get_shareable_entries(project):
    project.enter_workspace()
    with DiskResponseCache() as store:
        return select_shareable_entries(load_settings(), store)


def test_two_clones_merge_without_conflict_and_end_with_the_same_traces(clones, server):
    texts = make_texts(15)
    for clone, own_texts in zip(clones, (texts[:10], texts[5:]), strict=True):
        server.seed = clone.path.name  # the clones get different answers for the five rows that both have
        clone.write_rows(own_texts)
        clone.score_experiments()
        assert "Pushed 40 answers" in clone.run_deadpan("cache", "push")
        clone.write_rows(texts)
        clone.commit_changes()
    first, second = clones
    second.run_git("pull", "--no-rebase", "--no-edit")
    first.run_git("pull", "--no-rebase", second.path)
    assert "Added 30 answers, and replaced 0" in first.run_deadpan("cache", "pull")  # includes 10 unused follow-ups
    assert "replaced 10 " in second.run_deadpan("cache", "pull")
    assert first.score_experiments() == second.score_experiments()
    assert len(server.requests) == 80
    assert [len(list(clone.path.glob(".deadpan/revisions/*"))) for clone in clones] == [0, 1]
    assert "Added 0 answers, and replaced 0" in second.run_deadpan("cache", "pull")
    assert not second.run_git("status", "--porcelain")


def test_pull_does_not_restore_forgotten_answers(clones, server):
    first, second = clones
    for clone in clones:
        server.seed = clone.path.name  # the first clone's follow-up requests have keys that the second never saw
        clone.score_experiments()
    first.run_deadpan("cache", "push")
    first.commit_changes()
    [pack] = first.path.glob("packs/*.jsonl")
    assert "Forgot 4 answers" in second.run_deadpan("cache", "forget", "--dataset", "mine", "--row", "r3")
    second.run_git("pull")
    assert "Added 18 answers" in second.run_deadpan("cache", "pull")
    assert "No stored answer" in second.run_deadpan("cache", "forget", "--dataset", "mine", "--row", "r3")
    assert "it was forgotten" in second.run_deadpan("cache", "why")
    output = second.run_deadpan("cache", "forget", "--dataset", "mine", "--row", "r4")
    for location in (f"packs/{pack.name}, its copy on the DVC", "data/traces/mine", "source of mine", "team keeps"):
        assert location in output


def test_corrupt_pack_is_rejected_and_its_author_can_push_it_again(clones, tmp_path):
    first, second = clones
    first.score_experiments()
    first.run_deadpan("cache", "push")
    first.commit_changes()
    [remote_file] = (path for path in (tmp_path / "remote").rglob("*") if path.is_file())
    remote_file.chmod(0o644)
    remote_file.write_text(remote_file.read_text().replace("Scripted", "Tampered", 1))
    second.run_git("pull")
    output = second.run_deadpan("cache", "pull", fails=True)
    assert "Added 0 answers" in output
    assert "has it corrupt" in output

    for path in first.path.glob("packs/*.jsonl*"):
        path.unlink()
    first.run_deadpan("cache", "push")
    first.commit_changes()
    second.run_git("pull")
    assert "Added 40 answers" in second.run_deadpan("cache", "pull")


def test_push_uploads_a_missing_pack_and_pull_replaces_a_partial_copy(clones, tmp_path):
    first, second = clones
    first.score_experiments()
    first.run_deadpan("cache", "push")
    shutil.rmtree(tmp_path / "remote")
    assert "Nothing new" in first.run_deadpan("cache", "push")
    first.commit_changes()
    second.run_git("pull")
    [pack] = first.path.glob("packs/*.jsonl")
    (second.path / "packs" / pack.name).write_bytes(pack.read_bytes()[:100])
    assert "Added 40 answers" in second.run_deadpan("cache", "pull")


def test_failed_push_leaves_no_pack(project):
    project.score_experiments()
    assert "dvc remote add" in project.run_deadpan("cache", "push", fails=True)
    assert not list(project.path.glob("packs/*.jsonl*"))


def test_source_is_private_until_shared_and_a_pack_names_no_private_row(project, tmp_path):
    project.write_rows([*make_texts(2), *(f"Secret {index}." for index in range(8))], "tickets")
    sources = {"tickets": {"path": "data/tickets.csv"}, "mine": {"path": "data/mine.csv", "share": True}}
    project.set_parameters(datasets=["tickets", "mine"], sources=sources)
    project.score_experiments()
    entries, withheld_counts = get_shareable_entries(project)
    assert (len(entries), withheld_counts) == (40, {PRIVATE_TEXT: 32})
    assert "tickets" not in write_pack(tmp_path, entries).read_text()


def test_row_removed_from_a_shared_source_stays_private(project):
    project.score_experiments()
    project.write_rows([*make_texts(9), "Redacted."])
    _, withheld_counts = get_shareable_entries(project)
    assert withheld_counts == {PRIVATE_TEXT: 4}


def test_answers_of_an_unnamed_self_hosted_server_are_withheld(project, server):
    project.set_parameters(llm={"base_url": server.url})
    project.score_experiments()
    assert get_shareable_entries(project) == ([], {UNNAMED_SERVER: 40})


def test_cached_failures_are_shared_so_that_metrics_match(project, server):
    server.script = build_refusal_response
    project.set_parameters(methods=["zero_shot"], run={"max_failed_share": 1})
    project.score_experiments()
    entries, _ = get_shareable_entries(project)
    assert [bool(entry.answer.failure) for entry in entries] == [True] * 10
