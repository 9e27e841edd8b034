"""Admits only the browser that was given the token, and only from the inspector's own pages."""

import re
import secrets

from starlette.datastructures import MutableHeaders
from starlette.requests import Request
from starlette.responses import RedirectResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from stilltrue.ui.templating import problem

ASSETS = "/static"
_COOKIE = "stilltrue"
# Any port, so that an SSH tunnel works. A name that an outsider can point here is refused.
_OWN_HOST = re.compile(r"(?:127\.0\.0\.1|localhost)(?::[0-9]{1,5})?")
_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; style-src 'self'; img-src 'self'; form-action 'self'; "
        "base-uri 'none'; frame-ancestors 'none'"
    ),
    "Cache-Control": "no-store",  # what is forgotten mustn't live on in the browser's cache
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",  # with no-referrer, forms send "Origin: null"
    "X-Content-Type-Options": "nosniff",
}


class Guard:
    """Cookies ignore ports, so this one is tied to `home`, a path that other servers don't know."""

    def __init__(self, app: ASGIApp, token: str, home: str) -> None:
        self._app = app
        self._token = token
        self._home = home
        self._pass = secrets.token_urlsafe(24)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_hardened(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_HEADERS)
            await send(message)

        await (self._intercept(Request(scope)) or self._app)(scope, receive, send_hardened)

    def _intercept(self, request: Request) -> Response | None:
        host, origin = request.headers.get("host", ""), request.headers.get("origin")
        if not _OWN_HOST.fullmatch(host):
            return problem(403, "Wrong address", "Open the inspector at 127.0.0.1 or localhost.")
        only_reads = request.method in ("GET", "HEAD")
        if origin != f"http://{host}" and not (only_reads and origin is None):
            return problem(403, "Refused", "That request didn't come from the inspector's pages.")
        if request.scope["path"].startswith(f"{ASSETS}/"):
            return None
        if only_reads and _same(request.query_params.get("token", ""), self._token):
            response = RedirectResponse(self._home, 303)
            response.set_cookie(
                _COOKIE, self._pass, path=self._home, httponly=True, samesite="strict"
            )
            return response
        if _same(request.cookies.get(_COOKIE, ""), self._pass):
            return None
        # After a link on another site, the browser holds a strict cookie back until a click here.
        return problem(
            403,
            "This inspector is locked",
            "Open the link that 'stilltrue ui' printed. It changes each time the command starts.",
            way_out=("", "I have: try again"),
        )


def _same(given: str, expected: str) -> bool:
    return secrets.compare_digest(given.encode(errors="replace"), expected.encode())
