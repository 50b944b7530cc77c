"""Test the report's page in a browser."""

import shutil
from pathlib import Path

import pytest
from studies import run_stages, write_dataset

from deadpan.data.trace import Trace
from deadpan.evaluation import row_listing
from deadpan.settings import Settings

MARKUP = "</script><!--<img src=x onerror=\"document.title='run'\"> {{ 7 * 7 }}"
TEXTS = [*(f"{MARKUP} {index}" for index in range(118)), "It’s a lovely CAFÉ, really", "really, it's a cafe"]


def make_trace(index, method, repeat):
    """Make zero_shot wrong on rows 7 and 3 and fail on row 4. Make coc wrong on row 8 only."""
    if method == "coc":
        return Trace(verdict=index % 2 == 0 and index != 8)
    if index == 4:
        return Trace(error=MARKUP)
    probability = {7: 0.99, 3: 0.6}.get(index, 0.1 if index % 2 else 0.9)
    reason = f"The stock sentence, number {index}. {'A unique remark.' if index == 31 else MARKUP}"
    steps = [{"step": "analyse", "analyst": "rhetoric", "intensity": 80, "rationale": MARKUP}]
    return Trace(
        verdict=probability > 0.5, signals={"probability": probability}, rationales={"verdict": reason}, steps=steps
    )


def open_report(page):
    rows = write_dataset("d", TEXTS, 1, title=MARKUP, shared=False)
    run_stages(Settings(datasets=["d"], methods=["zero_shot", "coc"]), {"d": rows}, make_trace)
    page.goto(Path("reports/index.html").resolve().as_uri())


def get_listed_texts(page):
    page.wait_for_selector("#row-list[aria-busy=false]", state="attached")
    return page.locator(".row-text").all_text_contents()


def search_rows(page, query):
    page.fill("[name=query]", query)
    return get_listed_texts(page)


@pytest.mark.parametrize("color_scheme", ["light", "dark"])
def test_trace_is_reached_by_keyboard_at_390_px_and_markup_stays_text(page, color_scheme):
    request_urls = []
    page.on("request", lambda request: request_urls.append(request.url))
    page.set_viewport_size({"width": 390, "height": 700})
    page.emulate_media(color_scheme=color_scheme)
    open_report(page)
    assert "Do not publish" in page.inner_text(".private")
    assert get_listed_texts(page)[:3] == [TEXTS[7], TEXTS[3], TEXTS[4]]

    for key in "j", "j", "k", "Enter":
        page.keyboard.press(key)
    assert page.inner_text(".card.label").splitlines() == ["Label in the dataset", "sincere", "id 7"]
    expected_prediction = ["Prediction of zero_shot", "✗ sarcastic", "P(sarcasm) 0.99"]
    assert page.inner_text(".card.selected").splitlines() == expected_prediction
    assert f"analyse · rhetoric · intensity 80\n\n{MARKUP}" in page.inner_text(".steps")
    page.press("#show-more", "Enter")
    assert len(get_listed_texts(page)) == 100

    assert (page.title(), page.locator("img").count(), len(request_urls)) == ("deadpan report", 0, 1)
    assert page.evaluate("document.documentElement.scrollWidth") <= 390
    chart_color = page.locator("svg text").first.evaluate("text => getComputedStyle(text).fill")
    assert chart_color == page.evaluate("getComputedStyle(document.body).color")


@pytest.mark.usefixtures("blank_charts")
def test_search_ignores_word_order_quote_style_and_boilerplate(page):
    open_report(page)
    assert set(search_rows(page, "cafe it's")) == set(TEXTS[-2:])
    assert search_rows(page, '"it’s a cafe"') == [TEXTS[-1]]
    assert search_rows(page, "remark") == []
    page.select_option("[name=scope]", "rationales")
    assert search_rows(page, "remark unique") == [TEXTS[31]]
    assert search_rows(page, "stock") == []


@pytest.mark.usefixtures("blank_charts")
def test_back_restores_the_controls_and_the_list_together(page):
    open_report(page)
    page.select_option("[name=method]", "coc")
    page.select_option("[name=outcome]", "methods disagree")
    assert set(get_listed_texts(page)) == {TEXTS[index] for index in (3, 4, 7, 8)}
    page.goto("about:blank")
    for expected_method, expected_count, expected_index in ("coc", 4, 8), ("coc", 120, 8), ("zero_shot", 120, 7):
        page.go_back()
        page.wait_for_selector(f"#status:text('{expected_count} of 120 rows of d for {expected_method}')")
        assert page.input_value("[name=method]") == expected_method
        assert get_listed_texts(page)[0] == TEXTS[expected_index]


@pytest.mark.usefixtures("blank_charts")
def test_large_traces_are_loaded_from_beside_the_page(page, monkeypatch):
    monkeypatch.setattr(row_listing, "MAX_EMBEDDED_TRACE_BYTES", 0)
    open_report(page)
    page.click(".row summary")
    assert "The stock sentence, number 7." in page.inner_text(".trace")
    shutil.rmtree("reports/rows")
    page.reload()
    page.click(".row summary")
    assert "rows/d/zero_shot.js, which is missing" in page.inner_text(".trace")
