"""Pin the cache keys of release 0.1.0. A changed key makes users pay again for answers that they already have.

The prompts come from the released workspace, so these tests constrain the code and leave `prompts/` free to change.
"""

import itertools
import json
import sqlite3
from contextlib import closing
from hashlib import sha256
from pathlib import Path

import pytest
from ruamel.yaml import YAML

KEYS_PATH = Path(__file__).with_name("cache_keys.json")

ENGLISH = ["Oh great, the turbo button broke again.", "--context", "Is the turbo mode fixed?"]
CONTACT_DETAILS = ["Lovely turbo service. Write to ann@example.com or +44 20 7946 0958, card 4111 1111 1111 1111."]
INDONESIAN = ["Hebat sekali, tombol turbo rusak lagi hari ini.", "--language", "id"]
DIALOGUE = ["--input", "inputs/dialogue.jsonl", "--context-column", "context", "--output", "dialogue.csv"]
CLIP = ["Oh, great.", "--media", "inputs/clip.mkv"]
CLIP_WITHOUT_TEXT = ["--media", "inputs/clip.mkv", "--start", "0.1", "--end", "0.9"]

TEXT_METHODS = ["zero_shot", "coc", "goc", "boc", "caf_i", "pmp", "pmp_wl", "pmp_wg", "pmp_wl_fs", "pmp_wg_fs"]
MEDIA_METHODS = ["pragcot", "mm_zero_shot", "mm_reasoning", "mm_icl", "mm_cot"]

# Each scenario has the variant's settings (None for the stored wmsar model) and the inputs of `deadpan detect`.
SCENARIOS = {
    **{name: ({"method": name}, [ENGLISH, INDONESIAN, DIALOGUE]) for name in TEXT_METHODS},
    **{name: ({"method": name}, [ENGLISH, DIALOGUE, CLIP]) for name in MEDIA_METHODS},
    "wmsar": (None, [ENGLISH, INDONESIAN, DIALOGUE]),
    "sevade": ({"method": "sevade", "judge": "llm"}, [ENGLISH, INDONESIAN]),
    "glossary": ({"method": "zero_shot", "keywords": "glossary"}, [ENGLISH]),
    "masking": ({"method": "pmp_wg", "llm": {"mask": True}}, [CONTACT_DETAILS]),
    "hearing": ({"method": "pragcot", "media": {"hearing": "llm"}}, [CLIP, CLIP_WITHOUT_TEXT]),
    "no_senses": ({"method": "mm_cot", "media": {"hearing": "none", "vision": "none"}}, [CLIP]),
    "sampling": (
        {"method": "pmp", "llm": {"temperature": 0.7, "max_tokens": 900, "agents": {"reflect": {"model": "other"}}}},
        [ENGLISH],
    ),
}


def build_value(schema, definitions, field_name=""):
    """Return a fixed value for `schema` that takes every optional branch of a method."""
    if "$ref" in schema:
        return build_value(definitions[schema["$ref"].rpartition("/")[2]], definitions, field_name)
    if "anyOf" in schema:
        return build_value(schema["anyOf"][0], definitions, field_name)
    if "enum" in schema:
        return schema["enum"][0]
    if "const" in schema:
        return schema["const"]
    match schema["type"]:
        case "object":
            return {name: build_value(field, definitions, name) for name, field in schema["properties"].items()}
        case "array":
            return [build_value(schema["items"], definitions, field_name)]
        case "boolean":
            return field_name != "sufficient"
        case "integer" | "number":
            return 1
    return "turbo"


def create_script():
    """Return a server script whose replies are independent of the scripted server's random defaults."""
    received_samples = itertools.cycle(["red", "blue"])

    def build_reply(request):
        schema = request["response_format"]["json_schema"]["schema"]
        if "received" in schema["properties"]:  # The reception check requires two different replies.
            return {"received": next(received_samples)}
        return build_value(schema, schema.get("$defs"))

    return build_reply


def add_variant(settings):
    yaml, path = YAML(typ="safe"), Path("params.yaml")
    yaml.dump(yaml.load(path) | {"variants": {"pinned": settings}}, path)


def read_keys(cache_directory):
    with closing(sqlite3.connect(cache_directory / "calls/cache.db")) as database:
        rows = database.execute("SELECT key FROM Cache WHERE key LIKE 'answer %'").fetchall()
    return sorted(name.removeprefix("answer ") for (name,) in rows)


@pytest.fixture
def empty_cache(released_workspace, server, monkeypatch, tmp_path):
    server.script = create_script()
    monkeypatch.setenv("DEADPAN_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"


@pytest.mark.parametrize("scenario", SCENARIOS)
def test_cache_keys_match_the_release(scenario, empty_cache, run_deadpan):
    settings, inputs = SCENARIOS[scenario]
    selection = ["--model", "models/tickets/wmsar"]
    if settings is not None:
        add_variant(settings)
        selection = ["--method", "pinned"]

    for arguments in inputs:
        run_deadpan("detect", *arguments, *selection)

    assert read_keys(empty_cache) == json.loads(KEYS_PATH.read_text())[scenario]


def test_web_search_key_matches_the_release(empty_cache, service, run_deadpan):
    """Derive the expected key, because it contains the URL of the search service and therefore a random port."""
    service.script = lambda request: {"results": [{"title": "Turbo", "content": "A turbo is fast.", "url": "page"}]}
    add_variant({"method": "pmp_wg", "search": {"service": "searxng", "url": service.url}})

    run_deadpan("detect", *ENGLISH, "--method", "pinned")

    lookup = {"lookup": {"language": "en", "query": "turbo", "search": "searxng", "url": service.url}}
    search_key = sha256(json.dumps(lookup, separators=(",", ":")).encode()).hexdigest()
    assert read_keys(empty_cache) == sorted([search_key, *json.loads(KEYS_PATH.read_text())["web_search"]])
