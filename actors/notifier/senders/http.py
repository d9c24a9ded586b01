"""What the senders that use HTTP have in common."""

from collections.abc import Mapping

from actors.core.web import Busy, Web, WebError
from lowtide.delivery.delivery_state import Fault, Refusal

JSON = {"Content-Type": "application/json"}

Meanings = Mapping[int, tuple[str, Fault]]  # of the statuses that are more than a passing fault


async def post(
    web: Web, url: str, headers: Mapping[str, str], body: bytes, meanings: Meanings
) -> Refusal | None:
    try:
        status = await web.post(url, headers, body)
    except Busy as busy:
        return Refusal(str(busy), retry_after=busy.retry_after)
    except WebError as error:
        return Refusal(str(error))
    if 200 <= status < 300:
        return None
    problem = f"the receiver answered HTTP {status}"
    if status in meanings:
        meaning, fault = meanings[status]
        return Refusal(f"{problem}: {meaning}", fault)
    return Refusal(problem)
