from playwright.sync_api import expect

from deadpan.data.trace import Span, Verdict
from deadpan.server.app import create_app


def submit_text(page, text):
    page.fill("#text", text)
    page.press("#text", "Control+Enter")


def test_page_asks_for_the_token_and_shows_markup_as_text(marker, start_server, page):
    text = "Great! <img src=x onerror=\"document.title='executed'\">"
    page.goto(start_server(create_app(marker, token="right")))
    expect(page.locator("#model")).to_contain_text("marker")
    submit_text(page, text)
    page.fill("#token", "right")
    page.press("#token", "Enter")

    expect(page.locator("#result h2")).to_have_text("Sarcastic")
    expect(page.locator("#result")).to_contain_text("90% chance of sarcasm")
    assert page.inner_text("#result .user-text") == text
    assert (page.locator("#result img").count(), page.title()) == (0, "deadpan")


def test_highlights_follow_code_point_offsets_at_390_pixels(marker, start_server, page, monkeypatch):
    prefix, sentence = f"🙂🙂 See https://example.com/{'a' * 80}. ", "Great, another outage."
    verdict = Verdict(
        probability=0.9,
        sarcastic=True,
        words=[("great", 1.0), ("outage", -0.2)],
        signals={"norm": -0.8},
        shares={"norm": 1.5},
        spans=[
            Span(start=0, end=len(prefix) - 1, probability=0.1),
            Span(start=len(prefix), end=len(prefix + sentence), probability=0.9),
        ],
    )
    monkeypatch.setattr(marker, "detect", lambda texts, contexts: [verdict])
    page.set_viewport_size({"width": 390, "height": 800})
    page.goto(start_server(create_app(marker)))
    submit_text(page, prefix + sentence)

    expect(page.locator("mark.sentence")).to_have_text([sentence])
    expect(page.locator("mark.word")).to_have_text(["Great"])
    expect(page.get_by_text("+1.50 towards sarcastic")).to_be_hidden()
    page.get_by_text("Signals").click()
    expect(page.get_by_text("+1.50 towards sarcastic")).to_be_visible()
    assert page.evaluate("document.documentElement.scrollWidth") <= 390


def test_late_response_is_discarded_and_network_errors_are_explained(marker, start_server, page):
    page.goto(start_server(create_app(marker)))
    page.route("**/detect", lambda route: None, times=1)  # The first request never completes.
    with page.expect_event("requestfailed"):
        submit_text(page, "Great!")
        page.fill("#text", "Fine.")
    expect(page.locator("#result")).to_be_empty()

    page.route("**/detect", lambda route: route.abort())
    submit_text(page, "Fine.")
    expect(page.get_by_role("alert")).to_contain_text("Cannot reach the deadpan server")


def test_example_runs_an_llm_method_with_its_conversation(asker, server, start_server, page):
    page.goto(start_server(create_app(asker)))
    page.get_by_role("button", name="Reply in a conversation").click()

    expect(page.locator("#result .reason")).to_contain_text("Scripted")
    expect(page.locator("#result .conversation")).to_have_text("The demo crashed twice.")
    assert "The demo crashed twice." in str(server.requests)
