import pytest
from detectors import ExclamationArbiter

from deadpan import DeadpanError, Detector
from deadpan.inference import routing

ENGLISH = "Great, another outage!"
SPANISH = "¡Qué maravilla, otra vez sin internet!"
RUSSIAN = "Отлично, опять ничего не работает!"


def build_stub_model(template, languages, directory=None):
    arbiter = ExclamationArbiter()
    arbiter.languages = languages
    return template._replace(arbiter=arbiter, directory=directory)


@pytest.fixture
def english_model(marker, tmp_path):
    return build_stub_model(marker.model, ("en",), tmp_path)


@pytest.fixture
def loaded_models(marker, tmp_path, monkeypatch):
    """Add a Spanish and German fallback to `english_model`, and record each time that it is loaded."""
    models = []

    def load_stub_model(directory):
        models.append(build_stub_model(marker.model, ("es", "de"), directory))
        return models[-1]

    (tmp_path / "multilingual").mkdir()
    monkeypatch.setattr(routing, "load_model", load_stub_model)
    return models


def test_the_multilingual_model_is_loaded_once_on_first_need(english_model, loaded_models):
    detector = Detector(english_model)
    detector.detect([ENGLISH, "ok"])
    assert loaded_models == []

    verdicts = detector.detect([SPANISH, RUSSIAN, ENGLISH]) + detector.detect([SPANISH])
    assert [verdict.language for verdict in verdicts] == ["es", "ru", "en", "es"]
    assert [verdict.sarcastic for verdict in verdicts] == [True, None, True, True]
    assert "(ru), only de, en, es" in verdicts[1].error
    assert [model.arbiter.batches for model in loaded_models] == [[[SPANISH], [SPANISH]]]
    assert english_model.arbiter.batches == [[ENGLISH, "ok"], [ENGLISH]]


def test_an_unsupported_language_gets_an_error_and_no_prediction(english_model):
    spanish, empty = Detector(english_model).detect([SPANISH, ""])
    assert (spanish.probability, spanish.sarcastic, spanish.language) == (None, None, "es")
    assert routing.is_unsupported_language(spanish)
    assert not routing.is_unsupported_language(empty)


def test_a_trained_model_supports_its_training_language_by_default(marker, monkeypatch):
    monkeypatch.delattr(ExclamationArbiter, "languages")
    verdicts = Detector(marker.model._replace(language="es-MX")).detect([SPANISH, "ok!", ENGLISH])
    assert [(verdict.language, verdict.sarcastic) for verdict in verdicts] == [("es", True), ("es", True), ("en", None)]


def test_an_ambiguous_reply_gets_the_language_of_the_previous_turn(marker):
    verdicts = marker.detect(["Genial", "Genial", "Thank you so much"], [[], [SPANISH], [SPANISH]])
    assert [verdict.language for verdict in verdicts] == ["en", "es", "en"]


def test_the_language_argument_replaces_identification(english_model):
    [verdict] = Detector(english_model, language="en").detect([SPANISH])
    assert (verdict.language, verdict.sarcastic) == ("en", True)
    with pytest.raises(DeadpanError, match="ISO 639"):
        Detector(english_model, language="Spanish")


def test_an_llm_method_serves_every_language_with_the_same_request(asker, server):
    [verdict] = asker.detect([RUSSIAN])
    Detector(asker.model, language="en").detect([RUSSIAN])
    assert (verdict.language, verdict.error, len(server.requests)) == ("ru", None, 1)
