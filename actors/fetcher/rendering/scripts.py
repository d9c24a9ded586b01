"""Keeps a shop's scripts for as long as it allows, since each costs a token to fetch again."""

import re
from collections import OrderedDict

from actors.core.web import Response

_BYTES_MAX = 32 * 1024 * 1024
_ENTRY_BYTES = 8 * 1024  # allowed for its link and headers
_KEPT_FOR_S_MAX = 3600

Key = tuple[str, str]  # the shop and market that asked, and the script's link


class Scripts:
    def __init__(self) -> None:
        self._kept: OrderedDict[Key, tuple[float, Response]] = OrderedDict()
        self._bytes = 0

    def get(self, key: Key, now_s: float) -> Response | None:
        until_s, response = self._kept.get(key, (now_s, None))
        return response if now_s < until_s else None

    def put(self, key: Key, response: Response, now_s: float) -> None:
        control = response.headers.get("cache-control", "").lower()
        age = re.search(r"\bmax-age=(\d{1,10})\b", control)
        if age is None or "no-cache" in control or "no-store" in control:
            return
        if key in self._kept:
            self._drop(key)
        self._kept[key] = now_s + min(int(age[1]), _KEPT_FOR_S_MAX), response
        self._bytes += len(response.body) + _ENTRY_BYTES
        while self._bytes > _BYTES_MAX:
            self._drop(next(iter(self._kept)))

    def _drop(self, key: Key) -> None:
        self._bytes -= len(self._kept.pop(key)[1].body) + _ENTRY_BYTES
