"""What keeps a browser safe: the Host check, the session cookie, CSRF checks and the headers."""

import socket
from collections.abc import Callable
from functools import lru_cache
from ipaddress import ip_address
from urllib.parse import urlsplit

from aiohttp import web

from gateway.api.operation import Problem
from gateway.server.service import Service
from gateway.server.sessions import SESSION_LIFETIME
from lowtide.times import SECOND

CSRF_HEADER = "X-Requested-With"

_POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
    "manifest-src 'self'; worker-src 'self'; form-action 'self'; base-uri 'none'; "
    "frame-ancestors 'none'; require-trusted-types-for 'script'; trusted-types worker"
)
_HEADERS = {
    "Content-Security-Policy": _POLICY,
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Cache-Control": "no-store",
}
_SECURE_PREFIX = "__Host-"  # a browser lets no other host, and no plain HTTP, set such a cookie


def safe_headers(service: Service) -> dict[str, str]:
    """For every response that does not set them itself."""
    tls = service.url.startswith("https:")
    return _HEADERS | ({"Strict-Transport-Security": "max-age=15552000"} if tls else {})


def host_check(service: Service) -> Callable[[str], None]:
    """Refuses a name that someone else could point at this server to get at it from their page.

    An IP address cannot be pointed elsewhere, so any will do. Behind NAT or in a container, the
    server could not know its own anyway.
    """
    machine = socket.gethostname().lower()
    names = {urlsplit(service.url).hostname, "localhost", machine, f"{machine}.local"}

    @lru_cache(maxsize=64)  # only hosts that pass are remembered
    def check(host: str) -> None:
        try:
            name = (urlsplit(f"//{host}").hostname or "").removesuffix(".")
            if name not in names:
                ip_address(name)
        except ValueError:
            detail = f"this server does not answer to the name {host!r}; set `public_url` to use it"
            raise Problem(421, detail) from None

    return check


def require_own_page(request: web.Request) -> None:
    """Another site can send the header only with leave from CORS, which is never given."""
    if request.method in ("GET", "HEAD"):
        return
    elsewhere = request.headers.get("Sec-Fetch-Site", "same-origin") != "same-origin"
    if elsewhere or CSRF_HEADER not in request.headers:
        raise Problem(403, f"this must come from Lowtide's own pages, with `{CSRF_HEADER}`")


def session_secret(service: Service, request: web.Request) -> str | None:
    name = _cookie_name(service)
    return request.cookies.get(_SECURE_PREFIX + name) or request.cookies.get(name)


def with_session(service: Service, request: web.Request, secret: str | None) -> web.Response:
    """An empty response that sets the cookie, or with None clears it."""
    # Only the browser knows for certain whether it speaks TLS to a proxy.
    secure = request.headers.get("Origin", service.url).startswith("https:")
    response = web.Response(status=204)
    response.set_cookie(
        _SECURE_PREFIX * secure + _cookie_name(service),
        secret or "",
        max_age=SESSION_LIFETIME // SECOND if secret else 0,
        httponly=True,
        secure=secure,
        samesite="Lax",
    )
    return response


def _cookie_name(service: Service) -> str:
    # Cookies ignore ports, so a demo would otherwise sign its user out of their real server.
    port = urlsplit(service.url).port
    return f"lowtide-{port}" if port else "lowtide"
