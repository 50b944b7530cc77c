from pathlib import Path

import pytest

from deadpan.errors import DeadpanError
from deadpan.settings import load_settings

MINIMAL_PARAMS = "datasets: [sample]\nmethods: [wmsar]\n"


def load_params(text):
    Path("params.yaml").write_text(text)
    return load_settings(Path("params.yaml"))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (MINIMAL_PARAMS + "ingest: {limt: 5}", "unknown setting 'ingest.limt'. Did you mean 'limit'"),
        (MINIMAL_PARAMS + "llm: {modle: x}", "unknown setting 'llm.modle'. Did you mean 'model'"),
        (MINIMAL_PARAMS + "wmsar: {arbiter: {folds: 1}}", "arbiter.folds: Input should be greater than or equal to 2"),
        ("datasets: [sample]\nmethods: [wmsr]", "Unknown method 'wmsr'. Did you mean 'wmsar'"),
        ("datasets: ['a; rm x']\nmethods: [wmsar]", "datasets.0: .*letters, digits"),
        (MINIMAL_PARAMS + "methods: [tfidf]", 'duplicate key "methods"'),
        (MINIMAL_PARAMS + "llm: [", "not valid YAML"),
        ("", "must hold settings"),
    ],
)
def test_invalid_settings_name_the_cause_and_remedy(text, message):
    with pytest.raises(DeadpanError, match=message):
        settings = load_params(text)
        settings.build_method(settings.methods[0])


def test_variant_overrides_method_section_which_overrides_shared_llm():
    settings = load_params(
        MINIMAL_PARAMS + "llm: {model: shared, name: team}\nwmsar: {llm: {model: own}, arbiter: {folds: 3}}\n"
        "variants: {big: {method: wmsar, llm: {model: big}}}"
    )
    big = settings.build_method("big")
    assert (big.llm.model, big.llm.name, big.arbiter.folds) == ("big", "team", 3)
    assert settings.build_method("wmsar").llm.model == "own"


def test_fusion_members_inherit_its_llm():
    settings = load_params(MINIMAL_PARAMS + "fusion: {members: [tfidf, wmsar], llm: {model: other}}")
    assert settings.build_method("fusion").members["wmsar"].llm.model == "other"


def test_error_message_omits_a_misplaced_api_key():
    with pytest.raises(DeadpanError) as error:
        load_params(MINIMAL_PARAMS + "run: {api_key: sk-very-secret}")
    assert "sk-very-secret" not in str(error.value)


def test_duplicate_names_are_removed():
    assert load_params("datasets: [sample, sample]\nmethods: [pmp, local, pmp]").methods == ["pmp", "local"]
