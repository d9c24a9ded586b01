"""Hands input that was set aside back to its owners. What fails again is set aside again."""

from contextlib import suppress

from actors.core.roster import Roster, role_of
from actors.core.routing import readdress, separate
from storage.ports import Commit, Conflict, Database, Span
from storage.tables.owners import HAND_OFFS, REPLAYED, SET_ASIDE, HandOff, SetAside

_RECORDS_MAX = 100_000  # a record that fails again goes to the back, so all get their turn
_RECORDS_PER_COMMIT = 64


def is_replayable(record: SetAside) -> bool:
    return bool(separate(record.input))


async def replay(db: Database, roster: Roster, role: str | None = None) -> int:
    """Oldest first. Returns how many records were handed back. Any number may run at once."""
    # The keys are read first, or this could chase the records that it causes.
    keys = await db.entries(SET_ASIDE, Span(), limit=_RECORDS_MAX)
    count = 0
    for start in range(0, len(keys), _RECORDS_PER_COMMIT):
        page = keys[start : start + _RECORDS_PER_COMMIT]
        while True:
            with suppress(Conflict):
                count += await _hand_back(db, roster, role, page)
                break
    return count


async def _hand_back(db: Database, roster: Roster, role: str | None, keys: list[str]) -> int:
    commit = Commit()
    for record in (await db.get(SET_ASIDE, keys)).values():
        if role in (None, role_of(record.owner)) and is_replayable(record):
            commit.swap(SET_ASIDE, record.id, 0, None)  # so only one replay takes it
            for receiver, messages in readdress(roster, role_of(record.owner), record.input):
                commit.put(HAND_OFFS, HandOff(receiver, REPLAYED, record.id, messages))
    if commit:
        await db.commit(commit)
    return len(commit.swaps)
