"""Fixtures for retrieval tests: a scripted search service on a loopback port, and tiny BERT models."""

import asyncio
import json
from dataclasses import dataclass

import pytest
from aiohttp import web
from scripted import RawResponse, ScriptedServer, get_agent_name, get_request_text

from deadpan.knowledge import transport

ENTITY_NAMES = ["Ada", "Byron", "Oslo"]
SPECIAL_TOKENS = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]"]
VOCABULARY = [*SPECIAL_TOKENS, "the", "analysts", "found", "mockery", "sincerity", *ENTITY_NAMES]


@dataclass
class SearchRequest:
    """A request that the search service received. `fields` is its JSON body or its query."""

    method: str
    path: str
    fields: dict
    headers: dict


class ScriptedSearchServer(ScriptedServer):
    """A search service. `script` receives a `SearchRequest`, and returns a JSON body or a `RawResponse`."""

    def __init__(self):
        super().__init__()
        self.app.router.add_route("*", "/{path:.*}", self.handle_search)

    async def handle_search(self, http_request):
        fields = await http_request.json() if http_request.body_exists else dict(http_request.query)
        request = SearchRequest(http_request.method, http_request.path, fields, http_request.headers)
        self.requests.append(request)
        self.active_requests += 1
        self.max_active_requests = max(self.max_active_requests, self.active_requests)
        await asyncio.sleep(self.latency)
        self.active_requests -= 1
        response = self.script(request)
        if not isinstance(response, RawResponse):
            response = RawResponse(body=response)
        if not response.status:
            http_request.transport.abort()
        text = response.body if isinstance(response.body, str) else json.dumps(response.body)
        return web.Response(status=response.status or 500, text=text, headers=response.headers)

    def build_settings(self, service, **overrides):
        """Return `search` settings that direct `service` to this server."""
        return {"service": service, "url": self.url, **overrides}


@pytest.fixture
def service(monkeypatch):
    monkeypatch.setattr(transport, "INITIAL_BACKOFF_SECONDS", 0)
    monkeypatch.setenv("DEADPAN_SEARCH_KEY", "search-secret")
    monkeypatch.delenv("TAVILY_API_KEY", raising=False)
    with ScriptedSearchServer() as search_server:
        yield search_server


def script_replies(**replies):
    """Return a server script from each agent's reply fields, or from a function of the request that returns them."""

    def get_reply(request):
        reply = replies.get(get_agent_name(request))
        return reply(request) if callable(reply) else reply

    return get_reply


def get_agent_prompts(server, agent, role=None):
    """Return the prompt of each request by `agent`, or only its "system" or "user" message."""
    return [get_request_text(request, role) for request in server.requests if get_agent_name(request) == agent]


def save_tiny_model(model, directory):
    """Save `model` with a tokenizer for `VOCABULARY`, and return the directory as a model reference."""
    from transformers import BertTokenizer

    model.save_pretrained(directory)
    token_ids = {token: index for index, token in enumerate(VOCABULARY)}
    BertTokenizer(vocab=token_ids, do_lower_case=False, model_max_length=64).save_pretrained(directory)
    return str(directory)


def build_bert_config(**settings):
    from transformers import BertConfig

    sizes = {"hidden_size": 16, "intermediate_size": 32, "num_attention_heads": 2, "max_position_embeddings": 64}
    return BertConfig(vocab_size=len(VOCABULARY), **sizes, **settings)


@pytest.fixture(scope="session")
def tiny_bert(tmp_path_factory):
    import torch
    from transformers import BertModel

    torch.manual_seed(0)
    model = BertModel(build_bert_config(num_hidden_layers=4, initializer_range=0.1))
    return save_tiny_model(model, tmp_path_factory.mktemp("bert"))


@pytest.fixture(scope="session")
def tiny_tagger(tmp_path_factory):
    """Return a token classifier that tags exactly the words in `ENTITY_NAMES`."""
    from transformers import BertForTokenClassification

    model = BertForTokenClassification(build_bert_config(num_hidden_layers=0, id2label={0: "O", 1: "B-PER"}))
    embeddings = model.requires_grad_(False).bert.embeddings
    for table in (embeddings.word_embeddings, embeddings.position_embeddings, embeddings.token_type_embeddings):
        table.weight.zero_()
    for index, token in enumerate(VOCABULARY):
        embeddings.word_embeddings.weight[index, int(token in ENTITY_NAMES)] = 1
    model.classifier.bias.zero_()
    model.classifier.weight.zero_().fill_diagonal_(1)
    return save_tiny_model(model, tmp_path_factory.mktemp("tagger"))
