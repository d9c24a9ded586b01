"""What a shop's robots.txt lets Lowtide fetch (RFC 9309)."""

import math
import re

from protego import Protego

AGENT = "Lowtide"
ROBOTS_BYTES_MAX = 500 * 1024

# Shops often copy the whole User-Agent header, with its version.
_OWN_GROUP = re.compile(rf"(agent[ \t:]+{AGENT})(?![\w-])[^\r\n]*", re.IGNORECASE)


def robots_text(status: int, body: bytes) -> str | None:
    """The rules in a final answer for /robots.txt. None means unreachable, which forbids all."""
    if 200 <= status < 300:
        if len(body) > ROBOTS_BYTES_MAX:
            # Half a line could turn a narrow Allow into a broad one.
            body = body[:ROBOTS_BYTES_MAX]
            body = body[: max(body.rfind(b"\n"), body.rfind(b"\r")) + 1]
        return body.decode("utf-8-sig", "replace")
    if 400 <= status < 500 and status != 429:
        return ""
    return None


class Robots:
    """One host's rules, as they apply to Lowtide."""

    def __init__(self, text: str) -> None:
        text, own_groups = _OWN_GROUP.subn(r"\1", text)
        self._rules = Protego.parse(text.removeprefix("\ufeff"))
        self._restricts = bool(text.strip())
        # Protego would also give us the group of any crawler whose name is a part of ours.
        self._agent = AGENT if own_groups else "*"
        delay = self._rules.crawl_delay(self._agent)
        self.crawl_delay_s: float | None = delay if delay and 0 < delay < math.inf else None
        self.sitemaps: list[str] = list(self._rules.sitemaps)

    def allows(self, url: str) -> bool:
        # A fragment is never sent, so no rule can be about it.
        return not self._restricts or self._rules.can_fetch(url.partition("#")[0], self._agent)
