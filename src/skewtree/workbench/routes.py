"""The server's routes."""

import inspect
import logging
import mimetypes
import re
import shutil
import tempfile
import typing
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping
from functools import cache
from pathlib import Path
from typing import Any

import msgspec
from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.requests import ClientDisconnect, Request
from starlette.responses import FileResponse, Response
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles

from skewtree.io.companions import names_file
from skewtree.runtime.errors import SkewtreeError
from skewtree.workbench import actions, downloads
from skewtree.workbench.monitoring import monitor
from skewtree.workbench.problems import failure_words, in_plain_words
from skewtree.workbench.projects import Projects
from skewtree.workbench.records import ReadSettings, Scoring
from skewtree.workbench.scoring import score
from skewtree.workbench.shelf import Shelf

MOST_UPLOAD, MOST_REQUEST = 2 * 2**30, 8 * 2**20
#: A browser refuses a module or a style sheet of another type, and Windows may map .js to text.
_CONTENT_TYPES = {
    ".css": "text/css",
    ".html": "text/html",
    ".js": "text/javascript",
    ".svg": "image/svg+xml",
}
_ENCODER = msgspec.json.Encoder(enc_hook=lambda number: number.item())


class TooLarge(SkewtreeError):
    pass


def application(projects: Projects, scratch: Path) -> Starlette:
    """`scratch` is an empty folder for uploads and for the scored files."""
    shelf = Shelf(scratch)
    for suffix, content_type in _CONTENT_TYPES.items():
        mimetypes.add_type(content_type, suffix)

    def locked(work: Callable[[], Any]) -> Awaitable[Any]:
        def run() -> Any:
            with projects.lock:
                return work()

        return run_in_threadpool(run)

    def changed(change: Callable[[], None]) -> Response:
        change()
        if projects.project:
            projects.project.save()
        return _json(actions.state(projects))

    async def act(request: Request) -> Response:
        name = request.path_params["name"]
        action = actions.CHANGES.get(name) or actions.QUESTIONS.get(name)
        if action is None:
            raise SkewtreeError(f"There is no action called {name!r}.")
        body = b"".join([chunk async for chunk in _limited(request, MOST_REQUEST)])
        given = msgspec.structs.asdict(msgspec.json.decode(body or b"{}", type=_fields(action)))
        if name in actions.CHANGES:
            return await locked(lambda: changed(lambda: action(projects, **given)))
        return await locked(lambda: _json(action(projects, **given)))

    def use_on(purpose: str, path: Path, query: Mapping[str, str]) -> Response:
        """Score or monitor a file with the open tree."""
        tree = actions.tree_as_seen(projects, query.get("revision", ""))
        reading = msgspec.json.decode(query.get("reading", "{}"), type=ReadSettings)
        own_names = tree.table and names_file(tree.table.path)
        if own_names and path != projects.opened().table_file and not names_file(path):
            shutil.copyfile(own_names, _names_beside(path))
        ticket, out = shelf.place(".html" if purpose == "monitor" else ".csv")
        if purpose == "monitor":
            view = monitor(tree, path, reading, query.get("by"), query.get("period", "month"), out)
        else:
            wanted = msgspec.json.decode(query.get("wanted", "{}"), type=Scoring)
            view = score(tree, path, reading, wanted, projects.opened().codes, out)
        return _json(view | {"ticket": ticket})

    async def upload(request: Request) -> Response:
        purpose, query = request.path_params["purpose"], request.query_params

        def take(path: Path) -> Response:
            if purpose == "names":  # C4.5's description of a table that is to follow
                ticket, place = shelf.place(".names")
                path.replace(place)
                return _json({"ticket": ticket})
            if "names" in query:
                shelf.find(query["names"]).replace(_names_beside(path))
            if purpose == "codes":
                actions.tree_as_seen(projects, query.get("revision", ""))
                return changed(lambda: projects.opened().set_codes(path))
            if purpose in ("table", "model"):
                opener = projects.open_model if purpose == "model" else projects.open_table
                return changed(lambda: opener(path))
            return use_on(purpose, path, query)

        if "own" in query:
            return await locked(lambda: use_on(purpose, projects.opened().table_file, query))
        folder = Path(tempfile.mkdtemp(dir=scratch))
        try:
            path = folder / _file_name(query.get("name", ""))
            with path.open("wb") as stream:
                async for chunk in _limited(request, MOST_UPLOAD):
                    stream.write(chunk)
            return await locked(lambda: take(path))
        except SkewtreeError as error:
            raise type(error)(str(error).replace(str(path), path.name)) from error
        finally:
            shutil.rmtree(folder)

    async def download(request: Request) -> Response:
        name, query = request.path_params["name"], request.query_params
        headers = {"Content-Disposition": "attachment"}

        def made() -> Response:
            if "ticket" in query:
                return FileResponse(shelf.find(query["ticket"]), headers=headers)
            actions.tree_as_seen(projects, query.get("revision", ""))
            content = downloads.download(projects.opened(), name, query)
            return Response(content, headers=headers, media_type="application/octet-stream")

        return await locked(made)

    def answering(endpoint: Callable[[Request], Awaitable[Response]]) -> Any:
        async def answer(request: Request) -> Response:
            try:
                return await endpoint(request)
            except Exception as error:
                return _refusal(error, projects.folder)

        return answer

    return Starlette(
        routes=[
            Route("/api/{name}", answering(act), methods=["POST"]),
            Route("/upload/{purpose}", answering(upload), methods=["PUT"]),
            Route("/download/{name}", answering(download)),
            Mount("/", StaticFiles(directory=Path(__file__).with_name("static"), html=True)),
        ]
    )


@cache
def _fields(action: Callable[..., Any]) -> Any:
    hints = typing.get_type_hints(action, include_extras=True)
    _, *parameters = inspect.signature(action).parameters.values()
    fields: list[Any] = [
        (each.name, hints[each.name], *[each.default] * (each.default is not each.empty))
        for each in parameters
    ]
    return msgspec.defstruct(action.__name__, fields, forbid_unknown_fields=True)


async def _limited(request: Request, most: int) -> AsyncIterator[bytes]:
    refusal = TooLarge(
        f"That is larger than the limit of {most >> 20:,} MB. A table of any size can be named on "
        "the command line: skewtree workbench FILE."
    )
    if int(request.headers.get("content-length", 0)) > most:
        raise refusal
    size = 0
    async for chunk in request.stream():
        if (size := size + len(chunk)) > most:
            raise refusal
        yield chunk


def _file_name(given: str) -> str:
    """The name alone, without what some file system would refuse or take for a folder."""
    name = re.sub(r'[\x00-\x1f<>:"|?*]', "_", re.split(r"[/\\]", given)[-1]).strip(". ")
    return name.encode(errors="replace")[-200:].decode(errors="ignore") or "table"


def _names_beside(path: Path) -> Path:
    """Where the reader looks for a C4.5 table's description."""
    return path.with_name(path.name.removesuffix(".gz")).with_suffix(".names")


def _json(content: Any, status: int = 200) -> Response:
    return Response(_ENCODER.encode(content), status, media_type="application/json")


def _refusal(error: Exception, folder: Path) -> Response:
    if isinstance(error, msgspec.DecodeError):
        error = SkewtreeError(f"A value is not of the right kind: {error}.")
    known = isinstance(error, SkewtreeError | MemoryError | OSError | ClientDisconnect)
    if not known:
        logging.getLogger("skewtree").exception("A request failed.")
    # The page shows a refusal as a normal result, so an expected one is not an HTTP error.
    status = 413 if isinstance(error, TooLarge) else 200 if known else 500
    problem = in_plain_words(failure_words(error), folder)
    response = _json(problem | {"stale": isinstance(error, actions.Stale)}, status)
    response.headers["X-Problem"] = "1"
    return response
