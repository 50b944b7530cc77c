import os
from pathlib import Path

import pytest

from deadpan.encoders import pretrained
from deadpan.encoders.pretrained import PINNED_REVISIONS, get_cache_key_fields, resolve_model
from deadpan.knowledge.settings import KnowledgeSettings
from deadpan.media.settings import MediaSettings

DEFAULT_MODELS = [KnowledgeSettings().tagger, MediaSettings().speech_model, MediaSettings().vision_model]


@pytest.mark.parametrize("reference", DEFAULT_MODELS)
def test_default_models_load_a_pinned_commit_and_keep_their_cache_keys(reference):
    with resolve_model(reference, "setting") as resolved:
        assert resolved == (reference, PINNED_REVISIONS[reference])
    assert get_cache_key_fields(reference, "setting") == {}


@pytest.mark.parametrize(("reference", "expected"), [("owner/name", "commit-None"), ("owner/name@v2", "commit-v2")])
def test_other_hub_models_add_their_commit_to_cache_keys(monkeypatch, reference, expected):
    def find_cached_file(name, filename, revision):
        return f"{name}/snapshots/commit-{revision}/{filename}"

    monkeypatch.setattr("huggingface_hub.try_to_load_from_cache", find_cached_file)
    pretrained.resolve_commit.cache_clear()

    assert get_cache_key_fields(reference, "setting") == {"revision": expected}
    with resolve_model(reference, "setting") as resolved:
        assert resolved == ("owner/name", expected)


def test_replacing_local_weights_changes_cache_keys():
    weights_path = Path("model/model.safetensors")
    weights_path.parent.mkdir()
    weights_path.write_bytes(b"old")
    old_fields = get_cache_key_fields("model", "setting")

    weights_path.write_bytes(b"new weights")

    assert get_cache_key_fields("model", "setting") != old_fields


def test_importing_deadpan_disables_conversion_pull_requests():
    assert os.environ["DISABLE_SAFETENSORS_CONVERSION"] == "1"
