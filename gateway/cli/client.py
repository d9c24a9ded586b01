"""Calls the server for a client command. It uses the standard library, which loads fastest."""

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache, partial
from http.client import HTTPConnection, HTTPException, HTTPResponse, HTTPSConnection
from pathlib import Path
from typing import Any
from urllib.parse import quote, urlencode, urlsplit

from gateway.server.folder import Address, find_server
from lowtide.errors import UserError, explain

_TIMEOUT_S = 60


def _find(data: Path | None) -> Address:
    url, key = os.environ.get("LOWTIDE_URL"), os.environ.get("LOWTIDE_KEY")
    if url and not key:
        raise UserError("LOWTIDE_URL is set, so LOWTIDE_KEY must be too")
    found = Address(url, key or "") if url else find_server(data)
    return Address(found.url.rstrip("/"), key or found.key)


class Client:
    def __init__(self, data: Path | None) -> None:
        self.timeout_s = _TIMEOUT_S
        # Not before the first call, so that a mistyped option is reported even with no server.
        self.find_server = cache(partial(_find, data))

    def call(self, method: str, *path: str, body: object = None, **query: object) -> Any:
        with self.open(method, *path, body=body, **query) as response:
            return self.document(response)

    @contextmanager
    def open(
        self, method: str, *path: str, body: object = None, **query: object
    ) -> Iterator[HTTPResponse]:
        """For an answer that is read as it comes. `body` is JSON data, or an open binary file."""
        target = "".join(f"/{quote(part, safe='', errors='replace')}" for part in path)
        if given := {name: value for name, value in query.items() if value is not None}:
            target += f"?{urlencode(given, errors='replace')}"
        is_file = hasattr(body, "read")
        kind = "application/octet-stream" if is_file else "application/json"
        url, key = self.find_server()
        headers = {"Authorization": f"Bearer {key}", "Content-Type": kind}
        content: Any = body if is_file or body is None else json.dumps(body)
        try:
            server = urlsplit(url)
            if server.scheme not in ("http", "https"):
                raise ValueError("it must start with http:// or https://")
            connect = HTTPSConnection if server.scheme == "https" else HTTPConnection
            connection = connect(server.netloc, timeout=self.timeout_s, blocksize=1 << 16)
            connection.request(method, server.path + target, content, headers)
            response = connection.getresponse()
        except (OSError, HTTPException, ValueError) as error:
            raise UserError(f"cannot reach the server at {url}: {explain(error)}") from None
        try:
            with response:
                if response.status >= 300:
                    self.document(response)
                yield response
        except (ConnectionResetError, TimeoutError, HTTPException) as error:
            raise UserError(f"lost the server at {url}: {explain(error)}") from None

    def document(self, response: HTTPResponse) -> Any:
        try:
            document = json.loads(response.read() or b"null")
            if response.status >= 300:
                raise UserError(document["detail"])
        except (ValueError, TypeError, KeyError):
            url, status = self.find_server().url, response.status
            raise UserError(f"{url} answered HTTP {status}, and not as Lowtide does") from None
        return document

    def every(self, name: str, **query: object) -> Iterator[Any]:
        """All the entries of a paged list."""
        for page in self.pages("GET", name, limit=1000, **query):
            yield from page[name]

    def pages(self, method: str, *path: str, **query: Any) -> Iterator[Any]:
        cursor = None
        while True:
            yield (page := self.call(method, *path, cursor=cursor, **query))
            if not (cursor := page.get("next")):
                return
