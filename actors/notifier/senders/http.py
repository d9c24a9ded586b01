"""What the senders that use HTTP have in common."""

from collections.abc import Mapping

from actors.core.web import Web, WebError
from lowtide.delivery.delivery_state import Fault, Refusal
from lowtide.delivery.wording import cut, one_line

JSON = {"Content-Type": "application/json"}

_QUOTED_BYTES = 160

Meanings = Mapping[int, tuple[str, Fault]]  # of the statuses that are more than a passing fault


async def post(
    web: Web, url: str, headers: Mapping[str, str], body: bytes, meanings: Meanings
) -> Refusal | None:
    try:
        reply = await web.post(url, headers, body)
    except WebError as error:
        return Refusal(str(error))
    if 200 <= reply.status < 300:
        return None
    problem, fault = f"the receiver answered HTTP {reply.status}", Fault.PASSING
    retry_after = reply.headers.get("retry-after") if reply.status in (429, 503) else None
    if retry_after:
        problem += " and asked for a wait"
    elif reply.status in meanings:
        meaning, fault = meanings[reply.status]
        problem += f": {meaning}"
    if quoted := _start_of(reply.body):
        problem += f' (it said "{quoted}")'
    return Refusal(problem, fault, retry_after, reply.body)


def _start_of(body: bytes) -> str:
    """Without control characters, since it is shown in terminals."""
    text = one_line(body[: 8 * _QUOTED_BYTES].decode(errors="replace"))
    return cut("".join(filter(str.isprintable, text)), _QUOTED_BYTES)
