import csv
import html
import unicodedata

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from deadpan.data.example import Turn
from deadpan.data.text.cleaning import build_example, clean_text
from deadpan.workspace import TEMPLATE_DIRECTORY

PLAIN = "Oh lovely, the lift's broken again."
ATTRIBUTION = "On Tue, 5 Jan 2027 at 10:30, Desk <desk@example.com> wrote:"
FRAGMENTS = [
    *("<p>", "</p>", "<br>", "<blockquote>", "</blockquote>", "<b>", "</b>", "&amp;", "&#10;", "&nbsp;", "```", "`"),
    *("\n", "\r\n", " ", "> ", "**", ":smile:", "<@U1>", "\ufeff", "\u200d", "e\u0301", "\u0301", "Ã©", "\ud83d"),
    *("Kind regards,", "--", "From: a@example.com", "Subject: x", ATTRIBUTION, "word", "Name", "[a](https://b)"),
]
marked_up_texts = st.lists(st.sampled_from(FRAGMENTS) | st.text(max_size=3), max_size=14).map("".join)
seeded = settings(derandomize=True, deadline=None, max_examples=300)


def normalise_as_released(text):
    return " ".join(unicodedata.normalize("NFC", text.encode(errors="replace").decode()).split())


@pytest.mark.parametrize(
    "original",
    [
        f"<p>{PLAIN}</p>",
        f"<p>{PLAIN}",
        f'<div class="comment" dir=auto data-seen><P>{PLAIN}</P><br/></div>',
        f"<html><head><title>Re</title><style>p {{margin: 0}}</style></head><body>{PLAIN}<o:p></o:p></body></html>",
        "<!-- template -->Oh <b>love</b>ly,&nbsp;the lift&#x27;s <a href='/x?a>b'>broken</a> again.",
        f"<p>{PLAIN}</p><pre><code>raise Error()</code></pre>",
        html.escape(f"<p>{PLAIN}</p>"),
        html.escape(html.escape(PLAIN)),
        "\ufeffOh lo\u00advely,\u200b the li\u200dft's broken again.\u202c\x00",
        f"<@U024BE7LH> <!here> {PLAIN}",
        f"{PLAIN}\n```python\nraise Error('great')\n```",
        "Oh **lovely**, the [lift](https://example.com/a_(b))'s `broken` again. ![photo](a.png)",
        "Oh lovely, the <https://example.com|lift>'s broken again.",
        f"## {PLAIN}",
        f"{PLAIN}\n\nKind regards,\nA. Tenant\nHead of Sales | Example Ltd.\nTel: +1 555 0100\nwww.example.com",
        f"{PLAIN}\r\n\r\nThanks,\r\nTenant",
        f"{PLAIN}\nRegards, Tenant",
        f"{PLAIN}\n\nA. Tenant\nCTO, Example Inc\n+1 555 010 0100\n[cid:logo.png@01]\nSent from my iPad",
        f"{PLAIN}\n-- \nA. Tenant\ntenant@example.com",
        f"{PLAIN}\n\nSent from my iPhone",
        f"{PLAIN}\nGet Outlook for iOS<https://example.com/app>",
        f"{PLAIN}\nThis message is confidential and meant only for\nthe addressee.\nCopying is prohibited.",
        f'<div>{PLAIN}</div><div class="gmail_signature">A. Tenant<br>Example Ltd</div>',
        f"From: tenant@example.com\nTo: desk@example.com\n\n{PLAIN}",
    ],
)
def test_markup_and_signatures_are_removed(original):
    assert clean_text(original).text == PLAIN


@pytest.mark.parametrize(
    ("original", "expected"),
    [
        ("It’s “fine” 🙄 café".encode().decode("latin-1"), "It’s “fine” 🙄 café"),
        ("It’s 🙄".encode().decode("cp1252") + " déjà", "It’s 🙄 déjà"),
        ("Nice :upside_down_face::+1::skin-tone-3: <:party:123>", "Nice 🙃👍 :party:"),
        ("Ask <@U1|desk> or <@!42> in <#C1|help>", "Ask @desk or @user in #help"),
        ('<p>Nice <img class="emoji" alt="🙄" src="a.png"></p>', "Nice 🙄"),
        ("<p>So helpful </s></p>", "So helpful </s>"),
        ("<p>a < b, &lt;b&gt; and <3</p>", "a < b, <b> and <3"),
        ("Broken.\nRegards,\nTenant\nP.S. Top service, as ever.", "Broken. P.S. Top service, as ever."),
        ("Broken.\nRegards,\nTenant\nthanks for nothing", "Broken. thanks for nothing"),
        ("Broken.\nSincerely,\nA truly delighted customer", "Broken. A truly delighted customer"),
        ("Broken.\nThanks,\nTenant\nGREAT JOB\n/s", "Broken. GREAT JOB /s"),
        ("Broken.\nThanks,\nTenant\n\nBest Service Ever", "Broken. Best Service Ever"),
        ("From: a@example.com\nSubject: Great, an outage\n\nFix it.", "Subject: Great, an outage Fix it."),
        ("voilÃ  câ€™est", "voilà c’est"),
        ("Broken.\nSent from my iPhone\nBrilliant.", "Broken. Brilliant."),
    ],
)
def test_the_writers_words_are_recovered(original, expected):
    assert clean_text(original).text == expected


@pytest.mark.parametrize(
    "text",
    [
        "a < b and c > d <3",
        "if a<b and c>d then x<y",
        "Use List<String>, not the <div> element, <username>",
        "<sarcasm>Great</sarcasm> work </s>",
        "This will help everyone. /s",
        "AT&T, Q&A, &notice; and https://example.com/?a=1&copy=2",
        "At 10:30:45 the ratio was 1:100:2 :) :not_an_emoji:",
        "f**k this s**t, *so* good, 2**3**4",
        ">_< so annoying\n>:( really",
        "My wait:\n> 5 hours",
        "> only a quotation",
        "You lost my parcel.\nThanks.",
        "You lost my parcel.\nThanks,\nthat really helps",
        "You lost my parcel.\n--\nBest service ever!",
        "Problems:\n- late\n- Broken",
        "It died.\nSent from my third replacement phone",
        "On Monday your agent wrote:\nall fixed\nSure it is.",
        'I called. On 3 May 2027 at 10:30 Desk wrote: "all fixed". Sure it is.',
        "I called.\nOn 3 May 2027 at 10:30 you wrote:\nall fixed\nSure it is.",
        "From: London\nTo: Paris\nDate: 4 May\nOnly six hours late.",
        "Hello.\nThis message is confidential, so naturally you sent it to everyone.",
        "NÃO é “café”… 👨‍👩‍👧 می‌خواهم",
    ],
)
def test_text_that_resembles_markup_is_kept(text):
    cleaned = clean_text(text)
    assert (cleaned.text, cleaned.quoted) == (normalise_as_released(text), ())


@pytest.mark.parametrize(
    "original",
    [
        f"Thank you.\n\n{ATTRIBUTION}\n> Oh great,\n> a delay.",
        f"{ATTRIBUTION}\n> Oh great, a delay.\n\nThank you.",
        f"Thank you.\n{ATTRIBUTION}\nOh great, a delay.\nRegards,\nDesk",
        f"Thank you. {ATTRIBUTION} > Oh great, a delay.",
        "Thank you.\nOn Tue, Jan 5, 2027 at 10:30 AM Desk <\ndesk@example.com> wrote:\n> Oh great, a delay.",
        "Thank you.\nAm 05.01.2027 um 10:30 schrieb Desk <desk@example.com>:\n> Oh great, a delay.",
        "Thank you.\nLe 5 janv. 2027 à 10:30, Desk a écrit :\n> Oh great, a delay.",
        "Thank you.\n-----Original Message-----\nFrom: Desk\nSent: Tuesday\nSubject: Delay\n\nOh great, a delay.",
        f"Thank you.\n{'_' * 32}\nFrom: Desk <desk@example.com>\nTo: Tenant\n\nOh great, a delay.",
        f"<div>Thank you.</div><div>{html.escape(ATTRIBUTION)}<br></div><blockquote>Oh great,\na delay.</blockquote>",
        "Thank you.\nOn Monday, Desk wrote:\n> Oh great, a delay.",
        "Thank you.\n##- Please type your reply above this line -##\nOh great, a delay.",
        "Thank you.\nFrom: Desk\nTo: A <a@example.com>; B\n <b@example.com>\nSubject: Delay\nOh great, a delay.",
        "&gt;Oh great, a delay.\n\nThank you.",
    ],
)
def test_a_quoted_message_becomes_a_turn(original):
    cleaned = clean_text(original)
    assert (cleaned.text, cleaned.quoted) == ("Thank you.", (Turn(text="Oh great, a delay."),))


def test_nested_quotes_are_ordered_oldest_first():
    cleaned = clean_text(f"Third.\n{ATTRIBUTION}\n> Second.\n> {ATTRIBUTION}\n>> First.")
    assert [turn.text for turn in cleaned.quoted] == ["First.", "Second."]


def test_build_example_cleans_the_context_and_appends_new_quotes():
    context = ["<p>First.</p>", "<br>", {"text": "Q&amp;A is open.", "speaker": "agent"}]
    example = build_example("> is open\nOne.\n> Closed.\nTwo.", context, id="row")
    assert (example.id, example.text) == ("row", "One. Two.")
    assert example.context == (Turn(text="First."), Turn(text="Q&A is open.", speaker="agent"), Turn(text="Closed."))


def test_line_starts_mark_lines_and_blocks():
    cleaned = clean_text("<h1>One</h1>\n<p>Two <i>words</i><br>Three</p>")
    assert (cleaned.text, cleaned.line_starts) == ("One Two words Three", (4, 14))


def test_a_range_maps_back_to_the_original():
    original = "<p>Hi,</p>\n<p>It&#39;s <b>so</b>  good :smile:</p><p>Bye</p>"
    cleaned = clean_text(original)
    start, end = cleaned.get_original_range(cleaned.text.index("It's"), cleaned.text.index(" Bye"))
    assert original[start:end] == "It&#39;s <b>so</b>  good :smile:"


def test_the_sample_keeps_its_texts():
    with (TEMPLATE_DIRECTORY / "data/sample.csv").open(encoding="utf-8") as file:
        texts = [row["text"] for row in csv.DictReader(file)]
    assert [clean_text(text).text for text in texts] == [normalise_as_released(text) for text in texts]


@seeded
@given(marked_up_texts)
def test_raw_mode_only_normalises(original):
    assert clean_text(original, raw=True).text == normalise_as_released(original)


@seeded
@given(marked_up_texts)
def test_cleaned_text_is_normalised_and_offsets_are_ordered(original):
    cleaned = clean_text(original)
    assert cleaned.text == normalise_as_released(cleaned.text)
    assert all(cleaned.text[offset - 1] == " " for offset in cleaned.line_starts)
    ranges = [cleaned.get_original_range(index, index + 1) for index in range(len(cleaned.text))]
    assert ranges == sorted(ranges)
    assert all(0 <= start < end <= len(original) for start, end in ranges)


def test_deeply_nested_quotes_do_not_exhaust_the_stack():
    assert clean_text("Reply.\n" + ">" * 5000 + " old").text == "Reply."
    assert clean_text("Reply.\n" + f"{ATTRIBUTION}\nOld.\n" * 2000).text == "Reply."
