"""Serves MCP at `/mcp` and the JSON API under `/v1`, both behind the guard."""

import logging
import socket
from collections.abc import Sequence

import uvicorn
from mcp.server.transport_security import TransportSecuritySettings
from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route

from stilltrue.errors import InputError, NotFoundError, StilltrueError
from stilltrue.memory import Memory
from stilltrue.scope import Scope
from stilltrue.server.api import OPERATIONS, openapi
from stilltrue.server.guard import BODY_BYTES, DOCUMENT, Guard, refusal
from stilltrue.server.tokens import Token
from stilltrue.server.tools import Call, mcp_server

LOOPBACK = ("127.0.0.1", "localhost", "::1")
_GRACE_SECONDS = 10
logger = logging.getLogger(__name__)


class Server:
    """Listens from the moment that it is made, so `url` can be printed before `run`."""

    def __init__(
        self,
        memory: Memory,
        tokens: Sequence[Token],
        *,
        host: str,
        port: int,
        other_hosts: Sequence[str],
        budget: int,
    ) -> None:
        hosts = {name.lower().strip("[]") for name in (*LOOPBACK, host, *other_hosts)}
        config = uvicorn.Config(
            Guard(_app(budget), memory, tokens, hosts),
            access_log=False,
            log_config=None,
            lifespan="on",
            ws="none",
            proxy_headers=False,
            server_header=False,
            timeout_graceful_shutdown=_GRACE_SECONDS,
        )
        self._server = uvicorn.Server(config)
        family, shown = (socket.AF_INET6, f"[{host}]") if ":" in host else (socket.AF_INET, host)
        try:
            self._socket = socket.create_server((host, port), family=family)
        except OSError as error:
            raise InputError(
                f"{shown}:{port} can't be used ({error.strerror}). Choose another --port or --host."
            ) from error
        self._socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self.url = f"http://{shown}:{self._socket.getsockname()[1]}"

    def run(self) -> None:
        """Serves until it is interrupted."""
        with self._socket:
            self._server.run([self._socket])


def _app(budget: int) -> Starlette:
    mcp = mcp_server(_scope_of, budget).streamable_http_app(
        json_response=True,
        stateless_http=True,  # so each call has the scope of its own token
        max_request_body_size=BODY_BYTES,
        # The guard has checked Host and Origin.
        transport_security=TransportSecuritySettings(enable_dns_rebinding_protection=False),
    )
    routes = [
        *mcp.routes,
        Route("/v1/{method}", _call, methods=["POST"]),
        Route(DOCUMENT, lambda request: JSONResponse(openapi())),
    ]
    handlers = dict.fromkeys([HTTPException, StilltrueError, Exception], _failed)
    return Starlette(
        routes=routes, exception_handlers=handlers, lifespan=mcp.router.lifespan_context
    )


def _scope_of(call: Call) -> Scope:
    assert call.request_context.request is not None
    scope: Scope = call.request_context.request.state.scope
    return scope


async def _call(request: Request) -> Response:
    if not (operation := OPERATIONS.get(request.path_params["method"])):
        raise HTTPException(404)
    result = await run_in_threadpool(operation, request.state.scope, await request.body())
    return Response(result, media_type="application/json")


def _failed(request: Request, error: Exception) -> Response:
    if isinstance(error, HTTPException):
        response = refusal(error.status_code, f"{error.detail}. {DOCUMENT} lists the routes.")
        response.headers.update(error.headers or {})
        return response
    if isinstance(error, InputError | NotFoundError):
        return refusal(400 if isinstance(error, InputError) else 404, str(error))
    if isinstance(error, StilltrueError):  # its message may name the database's host
        logger.warning("%s", error)
        return refusal(503, "The store or a model can't be reached. The server's log says why.")
    return refusal(500, f"The server failed ({type(error).__name__}). Its log says where.")
