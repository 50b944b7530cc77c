"""Randomly initialized encoders that are small enough to train in a test."""

import torch
from tokenizers import Tokenizer, models, pre_tokenizers, processors
from transformers import AutoConfig, AutoModel

VOCABULARY = ["<s>", "<pad>", "</s>", "<unk>", "love", "the", "rain", "again", "sun", "Rain", "Sun", "!", "."]


def save_tiny_encoder(directory, family="roberta", seed=0):
    """Write a three-layer encoder and its tokenizer to `directory`, and return the directory as a string."""
    tokenizer = Tokenizer(models.WordLevel({word: index for index, word in enumerate(VOCABULARY)}, "<unk>"))
    tokenizer.pre_tokenizer = pre_tokenizers.Whitespace()
    tokenizer.post_processor = processors.RobertaProcessing(("</s>", 2), ("<s>", 0))
    sizes = {"hidden_size": 32, "intermediate_size": 48, "num_hidden_layers": 3, "num_attention_heads": 2}
    config = AutoConfig.for_model(family, vocab_size=len(VOCABULARY), initializer_range=0.2, **sizes)
    torch.manual_seed(seed)
    AutoModel.from_config(config).save_pretrained(directory)
    tokenizer.save(str(directory / "tokenizer.json"))
    return str(directory)
