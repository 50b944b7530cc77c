"""What git and DVC make of a new workspace."""

import pytest
from ruamel.yaml import YAML

from deadpan import Detector
from deadpan.stages.features import compute_features
from deadpan.stages.train import train_model


def list_committed_files(project):
    project.commit_changes()
    return set(project.run_git("ls-files").splitlines())


def test_git_ignores_data_files_but_not_their_dvc_pointers(project):
    private_names = ["data/a.csv", "data/mail/1.eml", "data/a.json", "scored.csv", "exports/a.xlsx", ".env"]
    public_names = ["data/a.csv.dvc", "data/mail/b.dvc", "reports/plots/roc.csv", "reports/metrics.json"]
    for name in private_names + public_names:
        (project.path / name).parent.mkdir(parents=True, exist_ok=True)
        (project.path / name).touch()

    committed_names = list_committed_files(project)

    assert not committed_names.intersection(private_names)
    assert {*public_names, "data/sample.csv", "data/glossary.csv", "tasks/VERSION"} <= committed_names


@pytest.mark.parametrize("setting", ["datasets", "methods"])
def test_name_without_a_list_gets_a_clear_message(project, setting):
    project.set_parameters(**{setting: "local"})

    assert "must be lists, such as [local]" in project.run_command("dvc", "repro", fails=True)


def test_teammate_pulls_a_shared_model(project, tmp_path):
    project.use_remote(tmp_path / "remote")
    project.set_parameters(methods=["majority"])
    project.score_experiments()
    compute_features("mine", "majority")
    train_model("mine", "majority")

    assert "dvc pull shared-models/mine-majority.dvc" in project.run_deadpan("share", "models/mine/majority")
    assert "shared-models/mine-majority/model.json" not in list_committed_files(project)
    clone = project.create_clone(tmp_path / "clone")
    clone.run_command("dvc", "pull", "shared-models/mine-majority.dvc")

    [verdict] = Detector.load(clone.path / "shared-models/mine-majority").detect(["Thanks for the quick reply."])
    assert verdict.probability == 0.5


def test_ci_workflow_checks_a_clone_without_an_api_key(project, tmp_path):
    project.use_remote(tmp_path / "remote")
    project.set_parameters(llm={"name": "team"}, run={"api_key_env": "UNSET_KEY"})
    project.write_rows([f"Oh good, delay number {number}." for number in range(60)])
    project.run_command("dvc", "add", "data/mine.csv")
    project.run_command("dvc", "push", "data/mine.csv.dvc")
    assert "data/mine.csv" not in list_committed_files(project)
    clone = project.create_clone(tmp_path / "clone")
    workflow = YAML(typ="safe").load(clone.path / ".github/workflows/data-quality.yml")
    scripts = [step["run"] for step in workflow["jobs"]["quality"]["steps"] if "run" in step]

    for script in scripts[1:]:  # The first step installs deadpan.
        clone.run_command("bash", "-e", "-c", script, env={"GITHUB_STEP_SUMMARY": str(tmp_path / "summary.md")})

    assert (tmp_path / "summary.md").read_text() == (clone.path / "reports/quality/mine/summary.md").read_text()
