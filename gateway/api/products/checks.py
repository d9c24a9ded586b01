"""Reads one page within its shop's limit, and shows where the price came from."""

from msgspec import Struct

from actors.budget.checks import CHECK_WAIT_S
from actors.core.context import Unreachable
from actors.core.roster import BUDGET
from gateway.api.limits import limit_fetches
from gateway.api.links import product_url
from gateway.api.operation import Call, Input, Problem, operation
from lowtide.observations import Cause, Failure
from lowtide.reading import Hints, Reading


class NewCheck(Input):
    url: str
    hints: Hints | None = None


class Checked(Struct):
    reading: Reading | None
    cause: Cause | None = None  # why there is no reading
    problem: str | None = None


@operation("POST", "/checks")
async def check_link(call: Call, body: NewCheck) -> Checked:
    """Fetch a link under its shop's limit and hints, and give the reading with every candidate.

    Nothing is stored. It may wait two minutes. An admin may send `hints` to try over the shop's.
    """
    if body.hints is not None and not call.user.admin:
        raise Problem(403, "only an admin may try other hints")
    url = await product_url(call.service, body.url, "url")
    await limit_fetches(call)
    try:
        found: Reading | Failure = await call.service.peers.call(
            BUDGET, "check", url, body.hints or Hints(), timeout_s=CHECK_WAIT_S + 5
        )
    except Unreachable:
        raise Problem(503, "Lowtide cannot read a page now; try again shortly") from None
    return (
        Checked(None, found.cause, found.reason) if isinstance(found, Failure) else Checked(found)
    )
