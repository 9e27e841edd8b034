"""Admits a request by its Host, Origin, token and size, and gives it its scope."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from stilltrue.errors import InputError
from stilltrue.memory import Memory
from stilltrue.server.tokens import EVERY_SCOPE, Token, token_with

BODY_BYTES = 16 * 2**20
DOCUMENT = "/openapi.json"
CODES = {
    400: "bad_input",
    401: "bad_token",
    403: "forbidden",
    404: "not_found",
    405: "wrong_method",
    413: "too_large",
    421: "wrong_host",
    500: "internal",
    503: "unavailable",
}


def refusal(status: int, message: str) -> JSONResponse:
    headers = {401: {"WWW-Authenticate": "Bearer"}}.get(status)
    return JSONResponse({"error": {"code": CODES[status], "message": message}}, status, headers)


@dataclass(frozen=True)
class Guard:
    """What it lets through finds its `Scope` in `request.state.scope`."""

    app: ASGIApp
    memory: Memory
    tokens: Sequence[Token]
    hosts: Collection[str]

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self.app(scope, receive, send)
        request = Request(scope, receive)
        try:
            self._check_address(request)
            token = self._token(request)
            if scope["path"] != DOCUMENT:
                request.state.scope = self.memory.scope(*_scopes(request, token))
            unread = [await _body(request)]
        except HTTPException as error:
            return await refusal(error.status_code, error.detail)(scope, receive, send)
        except InputError as error:
            return await refusal(400, str(error))(scope, receive, send)
        except ClientDisconnect:
            return None  # nobody is left to answer

        async def replay() -> Message:
            return {"type": "http.request", "body": unread.pop()} if unread else await receive()

        return await self.app(scope, replay, send)

    def _check_address(self, request: Request) -> None:
        host = request.headers.get("host", "").lower()
        name, _, port = host.rpartition(":")
        if (name if port.isdigit() else host).strip("[]") not in self.hosts:
            raise HTTPException(421, "That Host is not this server's. Add it with --allow-host.")
        origin = request.headers.get("origin")
        if origin is not None and origin.lower() not in (f"http://{host}", f"https://{host}"):
            raise HTTPException(403, "Requests from a page of another Origin are refused.")

    def _token(self, request: Request) -> Token:
        scheme, _, secret = request.headers.get("authorization", "").partition(" ")
        if scheme.lower() != "bearer":
            raise HTTPException(401, "Send a token, as 'Authorization: Bearer TOKEN'.")
        if not (token := token_with(secret.strip(), self.tokens)):
            raise HTTPException(401, "That token is not one of this server's.")
        return token


def _scopes(request: Request, token: Token) -> tuple[str, list[str]]:
    query = request.query_params
    if unknown := query.keys() - {"scope", "shared"}:
        raise InputError(f"The query takes `scope` and `shared`. Put {min(unknown)!r} in the body.")
    named = query.getlist("scope") or [each for each in token.scopes if not _is_open(token)]
    if len(named) != 1:
        raise InputError("Name one scope, as in ?scope=ana.")
    shared = [each for each in query.getlist("shared") if each not in token.shared]
    for name in (*named, *shared):
        if not token.covers(name):
            raise HTTPException(403, f"This token is not for the scope {name!r}.")
    return named[0], [*token.shared, *shared]


def _is_open(token: Token) -> bool:
    return EVERY_SCOPE in token.scopes


async def _body(request: Request) -> bytes:
    too_large = HTTPException(413, f"The body is over {BODY_BYTES:,} bytes. Send it in parts.")
    if int(request.headers.get("content-length", 0)) > BODY_BYTES:
        raise too_large
    body = bytearray()
    async for chunk in request.stream():
        body += chunk
        if len(body) > BODY_BYTES:
            raise too_large
    return bytes(body)
