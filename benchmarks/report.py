"""Time the report and its page in Chromium: python benchmarks/report.py [TEST_ROWS...]

Three methods score synthetic rows. SEVADE's synthetic traces hold about 3 kB each.
"""

import random
import shutil
import sys
import tempfile
import time
from collections.abc import Callable
from contextlib import chdir
from pathlib import Path

from playwright.sync_api import Page, sync_playwright

from deadpan.data.trace import Trace, Usage
from deadpan.settings import Settings

REPOSITORY = Path(__file__).resolve().parents[1]
sys.path.append(str(REPOSITORY / "tests"))
from studies import run_evaluation, train_methods, write_dataset  # noqa: E402

SETTINGS = Settings(datasets=["d"], methods=["sevade", "zero_shot", "tfidf"], by_method={"sevade": {"judge": "llm"}})
TRAINING_ROW_COUNT = 200
WORDS = (REPOSITORY / "data/sample.csv").read_text(encoding="utf-8").split()
GENERATOR = random.Random(0)


def generate_text(word_count: int) -> str:
    """Return random words of the sample."""
    return " ".join(GENERATOR.choices(WORDS, k=word_count))


def make_trace(index: int, method: str, repeat: int) -> Trace:
    """Return a trace of realistic size, whose verdict is correct three times in four."""
    if method == "tfidf":
        return Trace()
    analysts = ("semantic", "pragmatic", "rhetoric", "emotion") if method == "sevade" else ()
    return Trace(
        verdict=(index % 2 == 0) == (GENERATOR.random() < 0.75),
        signals={name: GENERATOR.random() for name in analysts},
        rationales={name: generate_text(40) for name in (*analysts, "verdict")},
        steps=[{"step": "analyse", "analyst": name, "rationale": generate_text(50)} for name in analysts],
        usage=Usage(calls=1 + len(analysts), cost_usd=0.0002, seconds=GENERATOR.random()),
    )


def time_action(action: Callable[[], object]) -> str:
    """Run `action` and format its duration."""
    start = time.perf_counter()
    action()
    return f"{time.perf_counter() - start:.2f} s"


def measure_report(test_row_count: int, page: Page) -> list[str]:
    """Build a report in the working directory, and return the cells of its table row."""
    row_count = test_row_count + TRAINING_ROW_COUNT
    rows = write_dataset("d", [generate_text(25) for _ in range(row_count)], test_row_count / row_count)
    train_methods(SETTINGS, {"d": rows}, make_trace)
    page_path = Path("reports/index.html").resolve()

    def open_page() -> None:
        page.goto(page_path.as_uri())
        page.wait_for_selector(".row")

    def search_rows() -> None:
        page.fill("[name=query]", "parcel")
        page.wait_for_selector("#row-list[aria-busy=false]")

    def open_trace() -> None:
        page.click(".row summary")
        page.wait_for_selector(".trace")

    return [
        time_action(lambda: run_evaluation(SETTINGS)),
        f"{page_path.stat().st_size / 1e6:.1f} MB",
        *map(time_action, (open_page, search_rows, open_trace)),
    ]


def main() -> None:
    """Print a Markdown table with one row for each size."""
    print("| Test rows | Report | Page | Open | First search | First trace |\n" + "| --- " * 6 + "|")
    with (
        sync_playwright() as playwright,
        playwright.chromium.launch(executable_path=shutil.which("chromium")) as browser,
    ):
        for test_row_count in map(int, sys.argv[1:] or (100, 1_000, 10_000)):
            with tempfile.TemporaryDirectory() as directory, chdir(directory):
                cells = measure_report(test_row_count, browser.new_page())
                print(f"| {test_row_count:,} |", " | ".join(cells), "|", flush=True)


if __name__ == "__main__":
    main()
