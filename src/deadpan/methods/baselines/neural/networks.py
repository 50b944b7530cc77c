"""The networks of the neural baselines. Their attribute names are the keys of saved models, and cannot change.

Every network freezes its token embeddings. Otherwise, the changed rows would reveal each token of the training data.
"""

from typing import Any

import torch
from tokenizers import Tokenizer
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits
from vaderSentiment.vaderSentiment import SentimentIntensityAnalyzer

HIDDEN_SIZE = 100
MASKED_SCORE = -1e4


class Network(nn.Module):
    """Maps right-padded token ids and their mask to one logit per row. Padding does not affect the logits.

    Args:
        encoder: A pretrained transformers model.
        tokenizer: Its tokenizer.
    """

    def __init__(self, encoder: Any, tokenizer: Tokenizer) -> None:
        super().__init__()

    def compute_loss(self, token_ids: Tensor, mask: Tensor, labels: Tensor, row_weights: Tensor) -> Tensor:
        """Return the weighted cross-entropy of a batch."""
        return binary_cross_entropy_with_logits(self(token_ids, mask), labels, row_weights)


class FinetuneNetwork(Network):
    """The encoder, with a linear head on the mean of its last hidden states."""

    def __init__(self, encoder: Any, tokenizer: Tokenizer) -> None:
        super().__init__(encoder, tokenizer)
        encoder.get_input_embeddings().requires_grad_(False)
        self.encoder = encoder
        self.head = nn.Sequential(nn.Dropout(0.1), nn.Linear(encoder.config.hidden_size, 1))

    def forward(self, token_ids: Tensor, mask: Tensor) -> Tensor:
        hidden_states = self.encoder(input_ids=token_ids, attention_mask=mask.long()).last_hidden_state
        equal_scores = torch.zeros_like(mask, dtype=hidden_states.dtype)
        return self.head(pool_by_attention(hidden_states, equal_scores, mask))[:, 0]


class MiarnNetwork(Network):
    """Tay et al. (2018): attention over token pairs, concatenated with an LSTM's final state."""

    def __init__(self, encoder: Any, tokenizer: Tokenizer) -> None:
        super().__init__(encoder, tokenizer)
        self.embed = build_embedding_layer(encoder)
        self.attend = PairAttention()
        self.read = LstmEncoder()
        self.head = build_head(2 * HIDDEN_SIZE)

    def forward(self, token_ids: Tensor, mask: Tensor) -> Tensor:
        embeddings = self.embed(token_ids)
        return self.head(torch.cat([self.attend(embeddings, mask), self.read(embeddings, mask)], -1))[:, 0]


class SawsNetwork(Network):
    """Pan et al. (2020): attention over pairs of weighted three-token snippets."""

    def __init__(self, encoder: Any, tokenizer: Tokenizer) -> None:
        super().__init__(encoder, tokenizer)
        self.embed = build_embedding_layer(encoder)
        self.convolve = nn.Conv1d(HIDDEN_SIZE, HIDDEN_SIZE, 3, padding=1)
        self.importance = nn.Sequential(
            nn.Linear(HIDDEN_SIZE, HIDDEN_SIZE), nn.Tanh(), nn.Linear(HIDDEN_SIZE, 1, bias=False)
        )
        self.attend = PairAttention()
        self.head = build_head(HIDDEN_SIZE)

    def forward(self, token_ids: Tensor, mask: Tensor) -> Tensor:
        embeddings = self.embed(token_ids) * mask[..., None]
        snippets = self.convolve(embeddings.mT).mT.relu()
        # Scaling the weights to a mean of 1 makes the snippets' magnitude independent of the text's length.
        snippet_weights = apply_masked_softmax(self.importance(snippets)[..., 0], mask) * mask.sum(1, keepdim=True)
        return self.head(self.attend(snippets * snippet_weights[..., None], mask))[:, 0]


class DualChannelNetwork(Network):
    """Liu et al. (2022): a literal channel over the sentiment words, and an implied channel over the other words."""

    polarity: Tensor  # -1, 0 or 1 for each token id

    def __init__(self, encoder: Any, tokenizer: Tokenizer) -> None:
        super().__init__(encoder, tokenizer)
        lexicon = SentimentIntensityAnalyzer().lexicon
        tokens = tokenizer.decode_batch([[token_id] for token_id in range(tokenizer.get_vocab_size())])
        valences = [lexicon.get(token.strip().lower(), 0.0) for token in tokens]
        self.register_buffer("polarity", torch.tensor(valences).sign())
        self.embed = build_embedding_layer(encoder)
        self.readers = nn.ModuleList(BidirectionalLstmEncoder() for _ in range(3))
        self.literal = build_head(2 * HIDDEN_SIZE)
        self.implied = build_head(2 * HIDDEN_SIZE)
        self.head = build_head(3 * HIDDEN_SIZE)

    def compute_task_logits(self, token_ids: Tensor, mask: Tensor) -> Tensor:
        """Return the stacked logits of sarcasm, literal polarity and implied polarity."""
        embeddings = self.embed(token_ids)
        is_sentiment_word = self.polarity[token_ids] != 0
        literal_state = self.readers[0](embeddings, mask & is_sentiment_word)
        implied_state = self.readers[1](embeddings, mask & ~is_sentiment_word)
        text_state = self.readers[2](embeddings, mask)
        task_logits = [
            self.head(torch.cat([literal_state, implied_state, text_state], -1)),
            self.literal(torch.cat([literal_state, text_state], -1)),
            self.implied(torch.cat([implied_state, text_state], -1)),
        ]
        return torch.stack(task_logits)[..., 0]

    def forward(self, token_ids: Tensor, mask: Tensor) -> Tensor:
        return self.compute_task_logits(token_ids, mask)[0]

    def compute_loss(self, token_ids: Tensor, mask: Tensor, labels: Tensor, row_weights: Tensor) -> Tensor:
        """Return the sum of the three tasks' losses. Rows without a net polarity count only for sarcasm."""
        net_polarity = (self.polarity[token_ids] * mask).sum(1)
        literal_labels = (net_polarity > 0).float()
        implied_labels = (literal_labels - labels).abs()
        has_polarity = (net_polarity != 0).float()
        targets = torch.stack([labels, literal_labels, implied_labels])
        weights = torch.stack([row_weights, has_polarity, has_polarity])
        mean_loss = binary_cross_entropy_with_logits(self.compute_task_logits(token_ids, mask), targets, weights)
        return len(targets) * mean_loss


class PairAttention(nn.Module):
    """Pools vectors, each weighted by its highest score with any other vector."""

    def __init__(self, pair_size: int = 16) -> None:
        super().__init__()
        self.first = nn.Linear(HIDDEN_SIZE, pair_size)
        self.second = nn.Linear(HIDDEN_SIZE, pair_size, bias=False)
        self.score = nn.Linear(pair_size, 1)

    def forward(self, vectors: Tensor, mask: Tensor) -> Tensor:
        pair_states = (self.first(vectors)[:, :, None] + self.second(vectors)[:, None]).relu()
        pair_scores = self.score(pair_states)[..., 0]
        is_valid_pair = mask[:, None] & ~torch.eye(mask.shape[1], dtype=torch.bool, device=mask.device)
        # Half of MASKED_SCORE lets the only token of a text outweigh the padding.
        best_scores = pair_scores.masked_fill(~is_valid_pair, MASKED_SCORE / 2).max(-1).values
        return pool_by_attention(vectors, best_scores, mask)


class LstmEncoder(nn.Module):
    """Returns an LSTM's state after the unmasked vectors, or zeros if there are none."""

    def __init__(self, output_size: int = HIDDEN_SIZE) -> None:
        super().__init__()
        self.lstm = nn.LSTM(HIDDEN_SIZE, output_size, batch_first=True)

    def forward(self, vectors: Tensor, mask: Tensor) -> Tensor:
        row_indices = torch.arange(len(mask), device=mask.device)
        lengths = mask.sum(1)
        max_length = max(int(lengths.max()), 1)
        # Moving the unmasked vectors to the front is much faster than packing the sequences.
        positions = mask.byte().argsort(dim=1, descending=True, stable=True)[:, :max_length]
        states, _ = self.lstm(vectors[row_indices[:, None], positions])
        return states[row_indices, lengths - 1] * (lengths > 0)[:, None]


class BidirectionalLstmEncoder(nn.Module):
    """Concatenates the final states of a forward and a backward LSTM."""

    def __init__(self) -> None:
        super().__init__()
        self.onward = LstmEncoder(HIDDEN_SIZE // 2)
        self.back = LstmEncoder(HIDDEN_SIZE // 2)

    def forward(self, vectors: Tensor, mask: Tensor) -> Tensor:
        return torch.cat([self.onward(vectors, mask), self.back(vectors.flip(1), mask.flip(1))], -1)


def build_embedding_layer(encoder: Any) -> nn.Module:
    """Return the encoder's standardised input embeddings with a projection, in place of the papers' GloVe vectors."""
    table = encoder.get_input_embeddings().weight.detach()
    frozen_embeddings = nn.Embedding.from_pretrained((table - table.mean(0)) / table.std())
    return nn.Sequential(frozen_embeddings, nn.Linear(table.shape[1], HIDDEN_SIZE), nn.Dropout(0.3))


def build_head(input_size: int) -> nn.Module:
    """Return a two-layer classifier with one output logit."""
    return nn.Sequential(nn.Dropout(0.3), nn.Linear(input_size, HIDDEN_SIZE), nn.ReLU(), nn.Linear(HIDDEN_SIZE, 1))


def apply_masked_softmax(scores: Tensor, mask: Tensor) -> Tensor:
    """Return the softmax of `scores` over the positions where `mask` is true."""
    return scores.masked_fill(~mask, MASKED_SCORE).softmax(-1)


def pool_by_attention(vectors: Tensor, scores: Tensor, mask: Tensor) -> Tensor:
    """Return the sum of `vectors`, weighted by the masked softmax of `scores`."""
    return (apply_masked_softmax(scores, mask)[..., None] * vectors).sum(1)
