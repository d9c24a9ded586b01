"""An admin's review of input that an actor could not process."""

from datetime import datetime

from msgspec import Struct

from actors.core.inputs.set_aside import is_replayable, replay
from gateway.api.operation import Access, Call, Problem, Reply, operation
from gateway.api.paging import Paging
from lowtide.times import to_datetime
from storage.ports import Commit, Span
from storage.queries import find
from storage.tables.owners import SET_ASIDE

_INPUT_SHOWN = 2000


class SetAsideRecord(Struct):
    record_id: str
    actor: str
    set_aside_at: datetime
    reason: str
    input: str  # its first 2,000 characters
    replayable: bool


class SetAsidePage(Struct, rename="kebab"):  # a list is named as its path is
    set_aside: list[SetAsideRecord]
    next: str | None


class Replayed(Struct):
    replayed: int


@operation("GET", "/set-aside", access=Access.ADMIN)
async def list_set_aside(call: Call, query: Paging) -> SetAsidePage:
    """Input that an actor could not process, newest first."""
    span = Span().before(query.cursor)
    found = await call.service.db.scan(SET_ASIDE, span, reverse=True, limit=query.limit + 1)
    records = [
        SetAsideRecord(
            each.id,
            each.owner,
            to_datetime(each.at),
            each.reason,
            each.input[:_INPUT_SHOWN],
            is_replayable(each),
        )
        for each in found[: query.limit]
    ]
    return SetAsidePage(records, records[-1].record_id if len(found) > query.limit else None)


@operation("POST", "/set-aside/replay", 202, access=Access.ADMIN)
async def replay_set_aside(call: Call) -> Replayed:
    """Hand it all back to the actors. What fails again is set aside again, under a new id."""
    return Replayed(await replay(call.service.db, call.service.roster))


@operation("DELETE", "/set-aside/{id}", 204, access=Access.ADMIN)
async def discard_set_aside(call: Call, id: str) -> Reply[None]:
    """Discard a record, so that it is never replayed."""
    if await find(call.service.db, SET_ASIDE, id) is None:
        raise Problem(404, f"no record {id} is set aside")
    await call.service.db.commit(Commit().delete(SET_ASIDE, id))
    return Reply(204, None)
