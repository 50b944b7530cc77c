import re

from playwright.sync_api import expect
from workspaces import read_csv, read_sample_rows, wait_until, write_csv

TRAINING_TIMEOUT_MS = 600_000


def get_pressed_label(page, row_number):
    return page.get_by_label(f"Row {row_number}", exact=True).locator("[aria-pressed=true]")


def test_keyboard_labels_undoes_and_searches_in_two_tabs(open_review, tickets_path, start_server, page):
    session, app = open_review(tickets_path)
    url = start_server(app)
    other_page = page.context.new_page()
    other_page.goto(url)
    page.goto(url)
    expect(page.locator("#row-list .selected .conversation")).to_have_text("We shipped a replacement.")

    page.keyboard.type("cxs")
    expect(page.locator("#precision")).to_contain_text("1 of 2")
    expect(page.locator("#recall")).to_contain_text("1 of 2")
    expect(get_pressed_label(other_page, 5)).to_have_text("Not sarcastic")
    page.keyboard.press("u")
    expect(page.get_by_label("Row 3", exact=True)).to_be_focused()
    expect(get_pressed_label(other_page, 3)).to_have_count(0)
    assert sorted(session.label_store.load_labels().values()) == [False, True]

    page.keyboard.type("/refund")
    expect(page.locator("#match-count")).to_have_text("1 row")
    page.reload()
    expect(get_pressed_label(page, 2)).to_have_text("Sarcastic")

    page.route("**/api/labels/*", lambda route: route.abort())
    page.keyboard.press("n")
    expect(page.locator("#toast")).to_contain_text("Row 2 was not saved")
    expect(get_pressed_label(page, 2)).to_have_text("Sarcastic")


def test_slider_overview_and_export_at_390_pixels(open_review, tickets_path, start_server, page):
    _, app = open_review(tickets_path)
    page.set_viewport_size({"width": 390, "height": 800})
    page.goto(f"{start_server(app)}#overview")
    expect(page.locator("#flagged-count")).to_have_text("2 of 5 scored rows")
    page.press("#threshold", "PageDown")
    expect(page.locator("#flagged-count")).to_have_text("3 of 5 scored rows")

    page.select_option("#grouping", label="team")
    page.get_by_role("button", name="billing").click()
    expect(page.locator("#row-list .user-text")).to_have_text(["Thanks for the refund!", "Is this a joke?", ""])
    for view in ("Rows", "Overview", "Queue", "Train", "Export"):
        page.get_by_role("link", name=view).click()
        expect(page.get_by_role("region", name=view)).to_be_visible()
        assert page.evaluate("document.documentElement.scrollWidth") <= 390

    with page.expect_download() as download:
        page.click("#export-scored")
    assert download.value.suggested_filename == "tickets-scored.csv"
    assert [row["flagged"].lower() for row in read_csv(download.value.path())].count("true") == 3


def test_dropped_file_is_scored_by_an_llm_and_stays_text(open_review, asker, server, start_server, page):
    markup = "<img src=x onerror=document.title='executed'> Oh good, a delay."
    server.script = lambda request: {"rationale": markup}
    _, app = open_review(detector=asker)
    url = start_server(app)
    requested_urls = []
    page.on("request", lambda request: requested_urls.append(request.url))
    page.goto(url)
    expect(page.locator("#welcome")).to_be_visible()

    create_transfer = """content => {
        const transfer = new DataTransfer();
        transfer.items.add(new File([content], "<b>.csv"));
        return transfer;
    }"""
    transfer = page.evaluate_handle(create_transfer, f'comment,response\n"{markup}",We are sorry about that.\n')
    page.dispatch_event("body", "drop", {"dataTransfer": transfer})
    expect(page.locator("#columns-error")).to_contain_text("'comment' or 'response'")
    page.get_by_label("Text to score").select_option("comment")
    page.get_by_role("button", name="Open", exact=True).click()

    expect(page.locator("#row-list .badge")).to_contain_text("chance")
    assert page.inner_text("#row-list").count(markup) == 2
    assert (page.locator("main img").count(), page.title()) == (0, "<b>.csv · deadpan review")
    assert all(requested_url.startswith(url) for requested_url in requested_urls)


def test_labels_train_a_model_that_is_compared_on_held_out_rows(open_review, tmp_path, start_server, page):
    records = read_sample_rows(250)
    session, app = open_review(write_csv(tmp_path / "sample.csv", records))
    page.goto(f"{start_server(app)}#queue")
    expect(page.locator("#queue-progress")).to_have_text("0 of 30 labelled")
    expect(page.locator("#queue-list .badge")).to_have_count(0)
    row_keys = session.scorer.document.row_keys
    for row_key, record in zip(row_keys, records, strict=True):
        session.label_store.set_label(row_key, record["label"] == "1", expected=None)
    expect(page.locator("#queue-progress")).to_have_text("30 of 30 labelled")

    page.get_by_role("link", name="Train").click()
    page.click("#start-training")
    expect(page.locator("#training-result")).to_contain_text(re.compile("held-out|failed"), timeout=TRAINING_TIMEOUT_MS)
    assert session.training_run.error is None
    assert session.detector.model.name == "marker"

    page.click("#switch-model")
    expect(page.locator("#file-description")).to_contain_text("model tfidf")
    wait_until(lambda: session.scorer.state == "finished")
    held_out_count = session.training_run.comparison.row_count
    training_keys = session.label_store.load_training_keys(session.scorer.model_version)
    assert 0 < held_out_count == len(set(row_keys) - training_keys) < len(records) / 2
    expect(page.locator("#label-summary")).to_contain_text(f"Measured on {held_out_count} of them")


def test_first_rows_are_shown_while_the_rest_is_read(open_review, resume_reading, tmp_path, start_server, page):
    _, app = open_review(write_csv(tmp_path / "long.csv", [{"text": f"Ticket {index}!"} for index in range(12)]))
    page.goto(start_server(app))
    expect(page.locator("#file-description")).to_contain_text("first 4 rows · reading the rest")
    expect(page.locator("#row-list .user-text")).to_have_count(4)

    resume_reading.set()
    expect(page.locator("#row-list .user-text")).to_have_count(12)
    expect(page.locator("#file-description")).to_contain_text("long.csv · 12 rows · column")
