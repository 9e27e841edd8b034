"""Routes requests: GET shows a page, and POST to the same address runs one of its forms."""

import secrets
from collections.abc import Mapping

from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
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
from stilltrue.ui.pages import PAGES, scopes
from stilltrue.ui.templating import problem, render

_TITLES = {400: "That can't be done", 404: "Not found", 503: "The store can't answer"}


def make_app(memory: Memory, token: str) -> ASGIApp:
    home, catalogs = f"/{secrets.token_hex(6)}/", Catalogs(memory._parts.ledger)

    def front(http: Request) -> Response:
        request = PageRequest(memory, catalogs, "", "./", http.query_params)
        return render("scopes", {"request": request, **scopes.scopes(request)})

    async def page(http: Request) -> Response:
        if (name := http.path_params["page"]) not in PAGES:
            raise HTTPException(404)
        scope = scope_in(http.path_params["scope"])
        request = PageRequest(memory, catalogs, scope, name, http.query_params)
        if http.method != "POST":
            return await run_in_threadpool(_show, request)
        async with http.form(max_files=0) as form:
            fields = {field: str(value) for field, value in form.items()}
        return await run_in_threadpool(_submit, request, fields)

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
    error: StilltrueError | None = None,
    draft: Mapping[str, str] | None = None,
) -> Response:
    shown = {
        "request": request,
        "counts": request.counts(),
        "notice": None if error else actions.NOTICES.get(request.text("done")),
        "error": error,
        "draft": draft or {},
    }
    shown |= PAGES[request.page](request)
    return render(request.page, shown, _status_of(error) if error else 200)


def _submit(request: PageRequest, form: Mapping[str, str]) -> Response:
    try:
        return RedirectResponse(actions.run(request, form), 303)
    except (InputError, ModelError) as error:  # nothing has changed, so the form is shown again
        return _show(request, error, form)


def _status_of(error: Exception) -> int:
    if isinstance(error, NotFoundError):
        return 404
    return 400 if isinstance(error, InputError) else 503
