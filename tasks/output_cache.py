"""Keep the stages' outputs in DVC's local cache, although dvc.yaml declares them with `cache: false`.

They are declared so because `dvc pull` fails on any cached output that was not pushed. DVC adds no uncached output to
its run cache, but it does restore one that is there. `deadpan diff` reads earlier predictions from the same cache.
"""

from pathlib import Path

LOCK_PATH = Path("dvc.lock")
# A copy of dvc.lock from the last call, which saves importing DVC while no stage has run.
STORED_LOCK_PATH = Path(".dvc/tmp/stored-outputs.lock")


def store_outputs() -> None:
    """Add each stage whose outputs match dvc.lock to the run cache."""
    if not LOCK_PATH.exists():
        return
    lock_content = LOCK_PATH.read_bytes()
    if STORED_LOCK_PATH.exists() and STORED_LOCK_PATH.read_bytes() == lock_content:
        return
    from dvc.repo import Repo

    with Repo() as repo:
        for stage in repo.index.stages:
            has_inputs = stage.cmd and stage.deps and all(dependency.exists for dependency in stage.deps)
            if has_inputs and not stage.changed_stage() and not any(output.changed() for output in stage.outs):
                repo.stage_cache.save(stage)
    STORED_LOCK_PATH.write_bytes(lock_content)
