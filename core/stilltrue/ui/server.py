"""Serves the inspector on loopback. GET shows a page, and POST to it runs one of its forms."""

import secrets
import socket
import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager

import uvicorn
from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.datastructures import ImmutableMultiDict
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import RedirectResponse, Response
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles
from starlette.types import ASGIApp

from stilltrue.errors import InputError, ModelError, NotFoundError, StilltrueError
from stilltrue.memory import Memory
from stilltrue.ui import actions
from stilltrue.ui.addresses import scope_in
from stilltrue.ui.catalog import Catalogs
from stilltrue.ui.guard import ASSETS, Guard
from stilltrue.ui.page_request import PageRequest
from stilltrue.ui.pages import PAGES, front_page
from stilltrue.ui.templating import problem, render

_LOOPBACK = "127.0.0.1"
_TITLES = {400: "That can't be done", 404: "Not found", 503: "The store can't answer"}


class Inspector:
    """Listens from the moment that it is made, so `url` can be printed before `run`."""

    def __init__(self, memory: Memory, *, port: int = 0) -> None:
        token = secrets.token_urlsafe(24)
        # An access log would hold the token, and whatever was searched for.
        config = uvicorn.Config(
            _make_app(memory, token),
            access_log=False,
            log_config=None,
            lifespan="off",
            ws="none",
            proxy_headers=False,
            server_header=False,
        )
        self._server = uvicorn.Server(config)
        try:
            self._socket = socket.create_server((_LOOPBACK, port))
        except OSError as error:
            raise InputError(
                f"Port {port} can't be used ({error.strerror}). Choose another, or leave it out."
            ) from error
        # Or each small reply on a kept connection waits 40 ms for an acknowledgement.
        self._socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        host, port = self._socket.getsockname()
        self.url = f"http://{host}:{port}/?token={token}"

    def run(self) -> None:
        """Serves until it is interrupted."""
        with self._socket:
            self._server.run([self._socket])

    @contextmanager
    def in_background(self) -> Iterator[str]:
        """Serves on a thread for the length of the block, and yields `url`."""
        thread = threading.Thread(target=self.run, name="stilltrue-ui")
        thread.start()
        try:
            yield self.url
        finally:
            self._server.should_exit = True
            thread.join()


def _make_app(memory: Memory, token: str) -> ASGIApp:
    home, catalogs = f"/{secrets.token_hex(6)}/", Catalogs(memory._parts.ledger)
    notices = actions.Notices()

    def front(http: Request) -> Response:
        request = PageRequest(memory, catalogs, "", "./", http.query_params)
        return render("scopes", {"request": request, **front_page(request)})

    async def page(http: Request) -> Response:
        if (name := http.path_params["page"]) not in PAGES:
            raise HTTPException(404)
        scope = scope_in(http.path_params["scope"])
        request = PageRequest(memory, catalogs, scope, name, http.query_params)
        if http.method != "POST":
            return await run_in_threadpool(_show, request, notices.take(request.text("done")))
        async with http.form(max_files=0) as form:
            fields = ImmutableMultiDict([(name, str(each)) for name, each in form.multi_items()])
        return await run_in_threadpool(_submit, request, fields, notices)

    def failed(http: Request, error: Exception) -> Response:
        if isinstance(error, HTTPException):
            status, message = error.status_code, f"{error.detail.rstrip('.')}. Check the address."
        else:
            status, message = _status_of(error), str(error)
        title = _TITLES.get(status, _TITLES[400])
        return problem(status, title, message, way_out=(home, "Back to the scopes"))

    routes = [
        Mount(ASSETS, StaticFiles(packages=[("stilltrue.ui", "static")])),
        Route(home, front),
        Route(home + "{scope}/{page}", page, methods=["GET", "POST"]),
    ]
    handlers = {HTTPException: failed, StilltrueError: failed}
    return Guard(Starlette(routes=routes, exception_handlers=handlers), token, home)


def _show(
    request: PageRequest,
    notice: actions.Notice | None,
    error: StilltrueError | None = None,
    draft: Mapping[str, str] | None = None,
) -> Response:
    shown = {
        "request": request,
        "counts": request.counts(),
        "notice": notice,
        "error": error,
        "draft": draft or {},
    }
    shown |= PAGES[request.page](request)
    return render(request.page, shown, _status_of(error) if error else 200)


def _submit(request: PageRequest, form: actions.Form, notices: actions.Notices) -> Response:
    try:
        return RedirectResponse(notices.attach(*actions.run(request, form)), 303)
    except (InputError, ModelError) as error:  # nothing has changed, so the form is shown again
        return _show(request, None, error, form)


def _status_of(error: Exception) -> int:
    if isinstance(error, NotFoundError):
        return 404
    return 400 if isinstance(error, InputError) else 503
