"""A user's time zone, digest hour and quiet hours."""

from datetime import datetime, time
from typing import Annotated

from msgspec import UNSET, Meta, Struct, UnsetType
from msgspec.structs import replace

from actors.notifier.protocol import Reconsider
from gateway.api.operation import Call, Input, Label, Problem, operation, refusing
from lowtide.delivery.hours import Preferences, QuietHours, digests_around
from lowtide.times import to_datetime
from lowtide.zones import zone_name
from storage.ports import Commit
from storage.queries import find
from storage.tables.accounts import PREFERENCES


class Hours(Input):
    """Local times such as "22:00" and "07:30"."""

    start: Label
    end: Label


class PreferencesChange(Input):
    time_zone: Label | UnsetType = UNSET
    digest_hour: Annotated[int, Meta(ge=0, le=23)] | UnsetType = UNSET
    quiet_hours: Hours | UnsetType | None = UNSET


class PreferencesView(Struct):
    time_zone: str
    digest_hour: int
    quiet_hours: Hours | None
    next_digest_at: datetime


@operation("GET", "/preferences")
async def get_preferences(call: Call) -> PreferencesView:
    """Your time zone, the hour of your daily digest, and your quiet hours."""
    stored = await find(call.service.db, PREFERENCES, call.user.id)
    return _view(call, stored or Preferences(call.user.id))


@operation("PATCH", "/preferences")
async def change_preferences(call: Call, body: PreferencesChange) -> PreferencesView:
    """Change the fields given. Deliveries that are waiting follow the new hours."""
    service, user = call.service, call.user.id
    old = await find(service.db, PREFERENCES, user)
    new = replace(old, version=old.version + 1) if old else Preferences(user)
    if body.time_zone is not UNSET:
        new = replace(new, time_zone=_zone(body.time_zone))
    if body.digest_hour is not UNSET:
        new = replace(new, digest_hour=body.digest_hour)
    if body.quiet_hours is not UNSET:
        new = replace(new, quiet_hours=_quiet(body.quiet_hours) if body.quiet_hours else None)
    await service.db.commit(
        Commit().swap(PREFERENCES, user, old.version, new)
        if old
        else Commit().insert(PREFERENCES, new)
    )
    await service.command_sender.submit([Reconsider(user)])
    return _view(call, new)


def _zone(text: str) -> str:
    with refusing("`time_zone`"):
        return zone_name(text)


def _quiet(hours: Hours) -> QuietHours:
    quiet = QuietHours(_time(hours.start), _time(hours.end))
    if quiet.start == quiet.end:
        raise Problem(422, "`quiet_hours` must start and end at different times")
    return quiet


def _time(text: str) -> time:
    hour, _, minute = text.strip().partition(":")
    try:
        return time(int(hour), int(minute or 0))
    except (ValueError, OverflowError):
        raise Problem(422, f"`quiet_hours`: {text!r} is not a time from 00:00 to 23:59") from None


def _view(call: Call, chosen: Preferences) -> PreferencesView:
    quiet = chosen.quiet_hours
    return PreferencesView(
        chosen.time_zone,
        chosen.digest_hour,
        Hours(f"{quiet.start:%H:%M}", f"{quiet.end:%H:%M}") if quiet else None,
        to_datetime(digests_around(chosen, call.service.clock.now())[1]),
    )
