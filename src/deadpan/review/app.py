"""Routes of the review app. The API is private to its own pages."""

import asyncio
from functools import partial
from pathlib import Path
from typing import Annotated, Literal

from fastapi import APIRouter, Depends, FastAPI, Query, Request, Response
from fastapi.staticfiles import StaticFiles
from pydantic import BaseModel, StrictBool
from starlette.requests import ClientDisconnect

from deadpan.errors import DeadpanError
from deadpan.review import exports, queries, summaries
from deadpan.review.responses import create_download_response, create_json_response, handle_user_error
from deadpan.review.session import ReviewSession
from deadpan.review.sources import ReadOptions, SourceRegistry, describe_source
from deadpan.review.status import describe_session
from deadpan.server.app import STATIC_DIRECTORY as SHARED_STATIC_DIRECTORY
from deadpan.server.app import handle_client_disconnect
from deadpan.server.security import create_page_response, require_local_request

STATIC_DIRECTORY = Path(__file__).with_name("static")

Threshold = Annotated[float | None, Query(ge=0, le=1)]


class LabelChange(BaseModel):
    """A row's new label, and the label that the page showed. None means unlabelled."""

    label: StrictBool | None
    expected: StrictBool | None


def create_app(session: ReviewSession, temporary_directory: Path) -> FastAPI:
    """Create the ASGI app.

    Args:
        session: The state that the app serves.
        temporary_directory: A private directory for uploads and downloads. The caller deletes it.
    """
    app = FastAPI(openapi_url=None)
    app.add_exception_handler(DeadpanError, handle_user_error)
    app.add_exception_handler(OSError, handle_user_error)
    app.add_exception_handler(ClientDisconnect, handle_client_disconnect)
    app.mount("/static", StaticFiles(directory=STATIC_DIRECTORY))
    app.mount("/shared", StaticFiles(directory=SHARED_STATIC_DIRECTORY))
    routers = [
        create_source_router(session, SourceRegistry(temporary_directory)),
        create_query_router(session),
        create_command_router(session),
        create_export_router(session, temporary_directory),
    ]
    for router in routers:
        app.include_router(router, prefix="/api", dependencies=[Depends(require_local_request)])

    @app.get("/")
    def get_page() -> Response:
        return create_page_response(STATIC_DIRECTORY / "index.html")

    return app


def create_source_router(session: ReviewSession, sources: SourceRegistry) -> APIRouter:
    """Create the routes that open a file."""
    router = APIRouter()

    @router.post("/sources")
    async def upload_source(request: Request, name: str) -> Response:
        source_id = await sources.add_upload(name, request.stream())
        return await asyncio.to_thread(open_source, source_id, ReadOptions())

    @router.post("/sources/{source_id}")
    def open_source(source_id: str, options: ReadOptions) -> Response:
        input_file = sources.build_input_file(source_id, options)
        try:
            session.open_file(input_file)
        except DeadpanError as error:
            return create_json_response(describe_source(source_id, input_file, str(error)))
        return create_json_response({"error": None})

    @router.get("/sources/current")
    def get_current_source() -> Response:
        input_file = session.require_scorer().document.input_file
        return create_json_response(describe_source(sources.add_path(input_file.path), input_file))

    return router


def create_query_router(session: ReviewSession) -> APIRouter:
    """Create the routes that read the open file, its scores and its labels."""
    router = APIRouter()

    @router.get("/status")
    def get_status() -> Response:
        return create_json_response(describe_session(session))

    @router.get("/matches")
    def get_matches(query: Annotated[queries.RowQuery, Query()]) -> Response:
        scorer = session.require_scorer()
        indices = queries.find_matches(scorer, session.load_labels(scorer.document), query)
        return create_json_response({"count": len(indices), "indices": indices[: query.limit].tolist()})

    @router.get("/rows")
    def get_rows(indices: Annotated[list[int], Query(alias="index", default_factory=list)]) -> Response:
        scorer = session.require_scorer()
        return create_json_response([queries.describe_row(scorer, index) for index in indices])

    @router.post("/queue")
    def get_queue(excluded_indices: list[int], threshold: Threshold = None) -> Response:
        scorer = session.require_scorer()
        indices = queries.select_queue(scorer, session.load_labels(scorer.document), threshold, excluded_indices)
        return create_json_response([queries.describe_row(scorer, index) for index in indices])

    @router.get("/labels")
    def get_labels() -> Response:
        return create_json_response(session.load_labels(session.require_scorer().document))

    @router.get("/summary")
    def get_summary(threshold: Threshold = None) -> Response:
        scorer = session.require_scorer()
        labels = session.load_labels(scorer.document)
        training_keys = session.label_store.load_training_keys(scorer.model_version)
        return create_json_response(summaries.summarise_scores(scorer, threshold, labels, training_keys))

    @router.get("/breakdown")
    def get_breakdown(grouping: int, threshold: Threshold = None) -> Response:
        scorer = session.require_scorer()
        body = summaries.summarise_groups(scorer, threshold, queries.get_grouping(scorer.document, grouping))
        return create_json_response(body)

    return router


def create_command_router(session: ReviewSession) -> APIRouter:
    """Create the routes that label rows, and control scoring and training."""
    router = APIRouter()

    @router.put("/labels/{row_key}")
    def put_label(row_key: str, change: LabelChange) -> None:
        if row_key not in session.require_scorer().document.first_index_by_key:
            raise DeadpanError("Another file has been opened, and this row is not in it.")
        session.label_store.set_label(row_key, change.label, change.expected)

    router.add_api_route("/scoring/cancel", session.cancel_scoring, methods=["POST"])
    router.add_api_route("/scoring/resume", session.resume_scoring, methods=["POST"])
    router.add_api_route("/training", session.start_training, methods=["POST"])
    router.add_api_route("/training/cancel", session.cancel_training, methods=["POST"])
    router.add_api_route("/training/switch", session.switch_model, methods=["POST"])
    return router


def create_export_router(session: ReviewSession, temporary_directory: Path) -> APIRouter:
    """Create the routes that download the scored file and the labels."""
    router = APIRouter(prefix="/export")

    @router.get("/scored")
    def get_scored_file(
        format: Literal["csv", "tsv", "jsonl", "parquet", "xlsx"], threshold: Threshold = None
    ) -> Response:
        scorer = session.require_complete_scorer()
        write_file = partial(exports.export_scored_file, scorer, session.load_labels(scorer.document), threshold)
        return create_download_response(f"scored.{format}", write_file, temporary_directory)

    @router.get("/labels")
    def get_labels_file() -> Response:
        document = session.require_complete_scorer().document
        labels = session.load_labels(document)
        if not labels:
            raise DeadpanError("No row of this file is labelled yet.")
        write_file = partial(exports.export_labels, document, labels)
        return create_download_response(exports.get_labels_file_name(document), write_file, temporary_directory)

    return router
