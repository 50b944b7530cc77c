import csv

import pytest

from deadpan.data.text.language import identify_language
from deadpan.workspace import TEMPLATE_DIRECTORY


@pytest.mark.parametrize(
    "text",
    [
        *("ok", "im in!", "i wanna die", "lol rekt", "Bravo.", "no", "Nice café", "déjà vu all over again"),
        *("", "12345", "🙄🙄", "ಠ_ಠ", "¯\\_(ツ)_/¯", "@amigo_bueno https://example.es/que-pasa #fiesta"),
        "Ｇｒｅａｔ, 𝐚𝐧𝐨𝐭𝐡𝐞𝐫 outage",
        "NOTHING BEATS A COLD SHOWER",
        "The sign just said 出口 and nothing else",
    ],
)
def test_short_and_informal_english_stays_english(text):
    assert identify_language(text) == "en"


@pytest.mark.parametrize(
    ("language", "text"),
    [
        ("es", "Qué maravilla, otra vez sin internet."),
        ("es", "Muchas gracias"),
        ("de", "TOLL, SCHON WIEDER EIN AUSFALL."),
        ("fr", "Génial, encore une panne."),
        ("pt", "Que ótimo, a encomenda atrasou de novo."),
        ("it", "Fantastico, il treno è di nuovo in ritardo."),
        ("nl", "Geweldig, alweer een storing."),
        ("id", "Bagus banget, internetnya mati lagi"),
        ("pl", "Świetnie, znowu nie działa internet."),
        ("ru", "Отлично, опять не работает Windows"),
        ("ar", "رائع، انقطع الإنترنت مرة أخرى"),
        ("hi", "वाह, फिर से बिजली चली गई"),
        ("zh", "太好了，网络又断了"),
        ("zh", "等了3個小時，真是太棒了"),
        ("ja", "また止まった、最高ですね"),
    ],
)
def test_other_languages_are_identified(language, text):
    assert identify_language(text) == language


def test_a_language_that_the_model_knows_poorly_is_not_english():
    swahili = "Asante sana kwa huduma yenu, mtandao umekatika tena leo asubuhi na hakuna mtu anayejibu simu."
    assert identify_language(swahili) in ("sw", "und")


def test_an_ambiguous_text_gets_the_expected_language():
    assert identify_language("ok", expected="id") == "id"
    assert identify_language("Thanks for closing my ticket without reading it.", expected="id") == "en"


def test_the_sample_is_english():
    with (TEMPLATE_DIRECTORY / "data/sample.csv").open(encoding="utf-8") as file:
        assert {identify_language(row["text"]) for row in csv.DictReader(file)} == {"en"}
