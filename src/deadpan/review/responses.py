"""HTTP responses of the review app's API."""

import json
import shutil
from collections.abc import Callable
from pathlib import Path
from tempfile import mkdtemp

from fastapi import Request, Response
from fastapi.responses import FileResponse
from starlette.background import BackgroundTask

from deadpan.review.labels import LabelConflictError

API_HEADERS = {"Cache-Control": "no-store", "X-Content-Type-Options": "nosniff"}


def create_json_response(body: object, status: int = 200) -> Response:
    """Encode `body` as ASCII JSON. Users' files may hold lone surrogates, which UTF-8 cannot encode."""
    return Response(json.dumps(body), status, API_HEADERS, media_type="application/json")


def create_download_response(file_name: str, write_file: Callable[[Path], None], parent_directory: Path) -> Response:
    """Call `write_file` on a temporary path under `parent_directory`, send the file, and delete it."""
    directory = Path(mkdtemp(dir=parent_directory))
    write_file(directory / file_name)
    cleanup = BackgroundTask(shutil.rmtree, directory)
    return FileResponse(directory / file_name, headers=API_HEADERS, filename=file_name, background=cleanup)


async def handle_user_error(request: Request, error: Exception) -> Response:
    """Return the message of a `DeadpanError` or an `OSError`, for the page to display."""
    return create_json_response({"detail": str(error)}, 409 if isinstance(error, LabelConflictError) else 400)
