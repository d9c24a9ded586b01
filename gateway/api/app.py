"""Serves the declared operations: keys, rate limits, decoding, and errors as problem documents."""

import asyncio
import logging
import pkgutil
from contextlib import suppress
from http import HTTPStatus
from importlib import import_module
from typing import Any

import msgspec
from aiohttp import web
from aiohttp.http import HttpProcessingError
from aiohttp.typedefs import Handler

from gateway import api
from gateway.api.limits import limit_rate
from gateway.api.operation import (
    ID_PATTERN,
    OPERATIONS,
    STOPPING,
    Access,
    Call,
    Operation,
    Problem,
    Reply,
)
from gateway.server.service import Service
from gateway.server.sessions import caller_with_key, caller_with_ticket
from gateway.web.files import add_routes
from gateway.web.protection import host_check, require_own_page, safe_headers, session_secret
from lowtide.errors import explain, explain_invalid
from lowtide.times import MINUTE
from storage.ports import Conflict, Unavailable

logger = logging.getLogger(__name__)

BODY_BYTES_MAX = 4 * 1024 * 1024  # 1,000 URLs of the greatest length fit twice


def make_app(service: Service) -> web.Application:
    check_host, headers = host_check(service), safe_headers(service)

    @web.middleware
    async def known_hosts(request: web.Request, handler: Handler) -> web.StreamResponse:
        if request.path != "/healthz":
            check_host(request.host)
        return await handler(request)

    async def add_headers(_: web.Request, response: web.StreamResponse) -> None:
        for name, value in headers.items():
            response.headers.setdefault(name, value)

    async def announce_stop(app: web.Application) -> None:
        app[STOPPING].set()

    app = web.Application(middlewares=[_as_problems, known_hosts], client_max_size=BODY_BYTES_MAX)
    app.on_response_prepare.append(add_headers)
    app[STOPPING] = asyncio.Event()
    app.on_shutdown.append(announce_stop)
    logging.getLogger("aiohttp.server").addFilter(_is_our_fault)
    add_routes(app)
    for module in pkgutil.walk_packages(api.__path__, f"{api.__name__}."):
        import_module(module.name)  # which declares its operations
    for declared in OPERATIONS:
        path = declared.path.replace("{id}", f"{{id:{ID_PATTERN}}}")
        app.router.add_route(declared.method, path, _handler(service, declared))
    return app


def _is_our_fault(record: logging.LogRecord) -> bool:
    """A malformed request, or a client that hangs up, must not be able to fill the log."""
    error = record.exc_info[1] if record.exc_info else None
    return not isinstance(error, HttpProcessingError | ConnectionResetError)


def _handler(service: Service, declared: Operation) -> Handler:
    async def handle(request: web.Request) -> web.StreamResponse:
        caller = (
            service
            if declared.access is Access.ANYONE
            else await admit(service, request, declared.access, metered=declared.metered)
        )
        result = await declared.function(caller, **await _arguments(request, declared))
        if isinstance(result, web.StreamResponse):
            return result
        code, body = result if isinstance(result, Reply) else (declared.statuses[0], result)
        if body is None:
            return web.Response(status=code)
        return web.Response(
            status=code, body=msgspec.json.encode(body), content_type="application/json"
        )

    return handle


async def admit(
    service: Service, request: web.Request, access: Access, *, metered: bool = True
) -> Call:
    """The call of whoever holds the request's key or session cookie."""
    scheme, _, secret = request.headers.get("Authorization", "").partition(" ")
    caller = None
    if scheme.lower() == "bearer":
        caller = await caller_with_key(service, secret.strip())
    elif session := session_secret(service, request):
        require_own_page(request)
        caller = await caller_with_ticket(service, session)
    if caller is None:
        detail = "this needs a valid key, as `Authorization: Bearer KEY`"
        raise Problem(401, detail, {"WWW-Authenticate": "Bearer"})
    if caller.scope == "feed" or (caller.scope == "read" and request.method not in ("GET", "HEAD")):
        raise Problem(403, "this key may only read" + " its feed" * (caller.scope == "feed"))
    user = caller.user
    if access is Access.ADMIN and not user.admin:
        raise Problem(403, "only an admin may do this")
    if metered and not user.admin:
        limit = service.settings.quotas.requests_per_minute
        # The database can still answer a known user while the log, which counts, is down.
        with suppress(Unavailable):
            await limit_rate(service, f"requests:{user.id}", limit, MINUTE)
    return Call(service, user, request, caller.key)


async def _arguments(request: web.Request, declared: Operation) -> dict[str, Any]:
    arguments: dict[str, Any] = dict(request.match_info)
    if "request" in declared.types:
        arguments["request"] = request
    try:
        if "query" in declared.types:
            query = dict(request.query)
            arguments["query"] = msgspec.convert(query, declared.types["query"], strict=False)
        if "body" in declared.types:
            body = await request.read() or b"{}"
            arguments["body"] = msgspec.json.decode(body, type=declared.types["body"])
    except msgspec.ValidationError as error:
        raise Problem(422, explain_invalid(error)) from None
    except (msgspec.DecodeError, UnicodeError, RecursionError, web.RequestPayloadError) as error:
        raise Problem(400, f"the body is not valid JSON: {explain(error)}") from None
    return arguments


@web.middleware
async def _as_problems(request: web.Request, handler: Handler) -> web.StreamResponse:
    try:
        return await handler(request)
    except Problem as raised:
        problem = raised
    except web.HTTPError as error:
        allowed = {"Allow": error.headers["Allow"]} if "Allow" in error.headers else None
        problem = Problem(error.status, error.text or error.reason, allowed)
    except Conflict:
        problem = Problem(409, "this was changed at the same moment by another request; try again")
    except Unavailable as error:
        logger.warning("storage is unavailable: %s", error)
        problem = Problem(503, "storage is unavailable; try again shortly", {"Retry-After": "5"})
    document = {
        "type": "about:blank",
        "title": HTTPStatus(problem.status).phrase,
        "status": problem.status,
        "detail": problem.detail.encode(errors="replace").decode(),
    }
    return web.Response(
        status=problem.status,
        body=msgspec.json.encode(document),
        content_type="application/problem+json",
        headers=problem.headers,
    )
