"""An encoder with its adapter and heads as a torch module, for training and for accelerators."""

from collections.abc import Sequence
from functools import partial

import numpy as np
import torch
from peft import LoraConfig, inject_adapter_in_model
from torch import Tensor, nn
from torch.nn.attention import SDPBackend, sdpa_kernel
from transformers import AutoModel
from transformers.utils import logging

from deadpan.encoders.passages import build_unsegmented_passage
from deadpan.encoders.tokenization import PassageTokenizer
from deadpan.encoders.weights import EncoderWeights

LORA_MODULES = ("query", "key", "value", "dense")
MIN_INPUT_RANGE = 0.1
# cuDNN is left out. It builds a plan for each new input shape, and nearly every batch has one.
ATTENTION_BACKENDS = [SDPBackend.FLASH_ATTENTION, SDPBackend.EFFICIENT_ATTENTION, SDPBackend.MATH]
CALIBRATION_TEXT = (
    "Hi @user, order #4417 arrived on 3 May, but the lid was cracked. Could you send another? Thanks! "
    'The council says that fares will rise by 5% next year, "to keep the service running". '
    "oh WOW, i just love waiting in the rain for a bus that never comes... best monday ever 😒 http "
    "If you had read the study (rather than its title), you'd know why nobody believes it."
)


class EncoderNetwork(nn.Module):
    """Maps token windows to one score for each token and `Head`.

    Args:
        weights: The weights to start from.
        rank: The LoRA rank of a new adapter, or 0 for none. It is ignored if `weights` has an adapter.
    """

    def __init__(self, weights: EncoderWeights, rank: int = 0) -> None:
        super().__init__()
        self.backbone = weights.backbone
        logging.set_verbosity_error()  # the report of unused layers and heads
        logging.disable_progress_bar()
        self.backbone.load_config()  # downloads the file that transformers reads beside the weights
        self.encoder = AutoModel.from_pretrained(
            self.backbone.get_weights_file().parent,
            num_hidden_layers=self.backbone.layers[-1],
            add_pooling_layer=False,
            # Dropout is slow on a CPU, and a small adapter trained for few epochs needs none.
            attention_probs_dropout_prob=0.0,
            hidden_dropout_prob=0.0,
            dtype=torch.float32,
        ).requires_grad_(False)
        if weights.adapter:
            rank = min(next(iter(weights.adapter.values())).shape)
        if rank:
            config = LoraConfig(r=rank, lora_alpha=rank, target_modules=list(LORA_MODULES))
            inject_adapter_in_model(config, self.encoder)
        parameters = self.get_adapter_parameters()
        for name, tensor in weights.adapter.items():
            parameters[name].data.copy_(torch.tensor(tensor))
        passage = build_unsegmented_passage(CALIBRATION_TEXT)
        self.calibration_windows = PassageTokenizer(self.backbone).tokenize_passages([passage])[0].windows

        # Hidden states have a large mean and a few outlying features. The heads read them without both, which lets
        # the heads train at a high learning rate. `EncoderWeights` holds the equivalent heads on unchanged states.
        with torch.no_grad():
            deviations, means = torch.std_mean(self.encode_windows(self.calibration_windows), dim=0)
        self.feature_means = nn.Buffer(means)
        self.feature_scales = nn.Buffer(deviations.median() / deviations.clamp(min=deviations.median()))
        heads = torch.tensor(weights.heads)
        self.heads = nn.Parameter(heads / self.feature_scales)
        self.biases = nn.Parameter(torch.tensor(weights.biases) + heads @ means)

    def forward(self, windows: Sequence[Sequence[int]]) -> Tensor:
        """Return the scores of all tokens of all `windows`, as `(token_count, head_count)`."""
        features = (self.encode_windows(windows) - self.feature_means) * self.feature_scales
        with torch.autocast(features.device.type, enabled=False):
            return nn.functional.linear(features, self.heads, self.biases)

    def encode_windows(self, windows: Sequence[Sequence[int]]) -> Tensor:
        """Return the hidden states that the heads read, as `(token_count, feature_count)`."""
        lengths = np.array([len(window) for window in windows])
        mask = np.arange(lengths.max()) < lengths[:, None]
        token_ids = np.full(mask.shape, self.encoder.config.pad_token_id)
        token_ids[mask] = np.concatenate(windows)
        device = self.encoder.device
        attention_mask = torch.from_numpy(mask).to(device)
        with sdpa_kernel(ATTENTION_BACKENDS):
            output = self.encoder(torch.from_numpy(token_ids).to(device), attention_mask, output_hidden_states=True)
        hidden_states = torch.cat([output.hidden_states[layer] for layer in self.backbone.layers], dim=-1)
        return hidden_states[attention_mask].float()

    def get_adapter_parameters(self) -> dict[str, nn.Parameter]:
        """Return the LoRA matrices by their names in `EncoderWeights.adapter`."""
        parameters = self.encoder.named_parameters()
        return {name.replace(".default", ""): parameter for name, parameter in parameters if ".lora_" in name}

    def freeze_layers(self, layer_count: int) -> None:
        """Stop training the adapter of the first `layer_count` layers, which saves their backward pass."""
        self.encoder.encoder.layer[:layer_count].requires_grad_(False)

    def export_weights(self) -> EncoderWeights:
        """Return a copy of the current weights, with the adapter in float16."""
        adapter = {name: tensor.half().numpy(force=True) for name, tensor in self.get_adapter_parameters().items()}
        heads = self.heads * self.feature_scales
        biases = self.biases - heads @ self.feature_means
        input_ranges = self.measure_input_ranges()
        return EncoderWeights(self.backbone, heads.numpy(force=True), biases.numpy(force=True), adapter, input_ranges)

    @torch.no_grad()
    def measure_input_ranges(self) -> dict[str, np.ndarray]:
        """Return the largest magnitude of each input feature of each linear layer, over `CALIBRATION_TEXT`."""
        ranges = {}

        def record_range(name: str, _: nn.Module, inputs: tuple[Tensor]) -> None:
            ranges[name] = inputs[0].abs().amax(dim=(0, 1)).clamp(min=MIN_INPUT_RANGE).half().numpy(force=True)

        modules = [(name, module) for name, module in self.encoder.named_modules() if name.endswith(LORA_MODULES)]
        hooks = [module.register_forward_pre_hook(partial(record_range, name)) for name, module in modules]
        self.encode_windows(self.calibration_windows)
        for hook in hooks:
            hook.remove()
        return ranges
