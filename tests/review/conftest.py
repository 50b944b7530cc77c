from contextlib import ExitStack, closing
from threading import Event

import pytest
from workspaces import write_csv

from deadpan.inference.input_file import InputFile
from deadpan.review import document
from deadpan.review.app import create_app
from deadpan.review.session import ReviewSession


@pytest.fixture
def tickets_path(tmp_path):
    """Write six tickets. The `marker` detector gives 0.9 to a text with "!", 0.45 with "?", and otherwise 0.1."""
    records = [
        ("The parcel arrived.", "", "shipping", "2027-01-04"),
        ("Great, it’s broken again!", "We shipped a replacement.", "shipping", "2027-01-04"),
        ("Is this a joke?", "", "billing", "2027-01-05"),
        ("", "", "billing", "2027-01-05"),
        ("Thanks for the refund!", "", "billing", "2027-01-06"),
        ("The parcel arrived.", "", "shipping", "2027-01-06"),
    ]
    columns = ("text", "context", "team", "created")
    return write_csv(tmp_path / "tickets.csv", [dict(zip(columns, record, strict=True)) for record in records])


@pytest.fixture
def open_review(tmp_path, marker):
    """Return a function that opens and scores a file, and returns `(session, app)`. Sessions share their labels."""
    with ExitStack() as stack:

        def open_session(path=None, detector=marker, **input_options):
            session = ReviewSession(detector, tmp_path / "review", training_method="tfidf")
            stack.enter_context(closing(session))
            if path is not None:
                session.open_file(InputFile(path, **input_options))
                session.scorer.wait()
            return session, create_app(session, tmp_path)

        yield open_session


@pytest.fixture
def resume_reading(monkeypatch):
    """Make a preview 4 rows long, and block reading the tenth row until the returned event is set."""
    event = Event()
    iter_rows = InputFile.iter_rows

    def iter_delayed_rows(input_file):
        for index, row in enumerate(iter_rows(input_file)):
            if index == 9:
                event.wait()
            yield row

    monkeypatch.setattr(document, "PREVIEW_ROW_COUNT", 4)
    monkeypatch.setattr(InputFile, "iter_rows", iter_delayed_rows)
    yield event
    event.set()
