import pytest
from tiny_encoders import save_tiny_encoder

from deadpan.encoders.backbone import Backbone
from deadpan.errors import DeadpanError


def test_replaced_weights_are_refused(tmp_path):
    backbone = Backbone.resolve(save_tiny_encoder(tmp_path))
    assert backbone.get_weights_file().is_file()
    save_tiny_encoder(tmp_path, seed=1)
    with pytest.raises(DeadpanError, match="has changed since this model was trained"):
        backbone.get_weights_file()


def test_unusable_encoders_are_refused_with_the_cause(tmp_path):
    with pytest.raises(DeadpanError, match="has no config.json"):
        Backbone.resolve(str(tmp_path))
    with pytest.raises(DeadpanError, match="has only 3 layers"):
        Backbone.resolve(save_tiny_encoder(tmp_path), (4,))
    (tmp_path / "model.safetensors").unlink()
    with pytest.raises(DeadpanError, match="has no model.safetensors"):
        Backbone.resolve(str(tmp_path))
    with pytest.raises(DeadpanError, match="one of these families"):
        Backbone.resolve(save_tiny_encoder(tmp_path, "electra"))


def test_network_is_used_only_for_files_that_are_not_on_disk(monkeypatch):
    def fail_download(*_, **__):
        raise OSError("no route")

    backbone = Backbone.resolve("FacebookAI/roberta-base")
    monkeypatch.setattr("huggingface_hub.hf_hub_download", fail_download)
    assert backbone.load_config()["model_type"] == "roberta"
    with pytest.raises(DeadpanError, match="Cannot download config.json of the encoder 'no/such'.*no route"):
        Backbone.resolve("no/such")
