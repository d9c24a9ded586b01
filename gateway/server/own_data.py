"""Everything that is stored about one user: to hand it over, and to erase it."""

from collections.abc import AsyncIterator
from typing import Any

from actors.core.messages import Delete
from actors.shard.products.corrections import Erase
from gateway.api.accounts.keys import Whose, list_keys
from gateway.api.alerts.views import views
from gateway.api.catalogs.own_data import erase_catalogs, export_catalogs
from gateway.api.channels.operations import list_channels
from gateway.api.operation import Call
from gateway.api.products.operations import view
from gateway.server.accounts import name_alias
from gateway.server.service import Service
from lowtide.accounts import User
from lowtide.alerts.alert import Options
from lowtide.alerts.payload import payload
from lowtide.alerts.rules import Follow
from lowtide.ids import kind_of
from lowtide.times import to_datetime
from storage.ports import Commit, Order, Span, table_and_index
from storage.queries import pages, read_all
from storage.tables.accounts import ALIASES, CHANNELS, KEYS_BY_USER, PREFERENCES, USERS
from storage.tables.alerts import ALERTS_BY_USER, NOTIFICATIONS_BY_USER
from storage.tables.deliveries import CHANNEL_HEALTH
from storage.tables.history import every_segment
from storage.tables.installs import INSTALLS_BY_USER
from storage.tables.products import PRODUCTS, PRODUCTS_BY_OWNER
from storage.tables.sessions import TICKETS_BY_USER

# Records whose key, or entry in that index, starts with their user's id.
_OWN: list[Order[Any]] = [
    KEYS_BY_USER,
    TICKETS_BY_USER,
    INSTALLS_BY_USER,
    CHANNELS,
    CHANNEL_HEALTH,
    PREFERENCES,
    NOTIFICATIONS_BY_USER,
]


def _line(kind: str, record: object) -> dict[str, Any]:
    return {"kind": kind, "data": record}


async def export(call: Call) -> AsyncIterator[object]:
    service, user = call.service, call.user
    db, own = service.db, Span.prefix(user.id)
    yield _line("user", {"name": user.name, "created_at": to_datetime(user.created_at)})
    subjects: set[str] = set()
    followed: dict[str, Options] = {}
    async for alerts in pages(db, ALERTS_BY_USER, own):
        subjects.update(alert.subject for alert in alerts if kind_of(alert.subject) == "p")
        for follow in (alert for alert in alerts if isinstance(alert.rule, Follow)):
            followed[follow.subject] = follow.options
            subjects.update(each.product for each in follow.options.former)
        for shown in await views(service, [a for a in alerts if not isinstance(a.rule, Follow)]):
            yield _line("alert", shown)
        for each in (alert for alert in alerts if isinstance(alert.rule, Follow)):
            own_words = {"note": each.options.note, "tags": each.options.tags}
            yield _line("tracking", {"product_id": each.subject, **own_words})
    async for private in pages(db, PRODUCTS_BY_OWNER, own):
        subjects.update(product.id for product in private)
    for subject in sorted(subjects):
        for product in (await db.get(PRODUCTS, [subject])).values():
            yield _line("product", view(product, service.settings, followed.get(subject)))
            async for segments in every_segment(db, product.shown):
                yield _line("segments", segments)
            if product.shown is None:
                yield _line("segments", [])
    async for notifications in pages(db, NOTIFICATIONS_BY_USER, own):
        for notification in notifications:
            yield _line("notification", payload(notification))
    for channel in (await list_channels(call)).channels:
        yield _line("channel", channel)
    for key in (await list_keys(call, Whose())).keys:
        yield _line("key", key)
    for preferences in (await db.get(PREFERENCES, [user.id])).values():
        yield _line("preferences", preferences)
    for install in await read_all(db, INSTALLS_BY_USER, own):
        yield _line("install", install)
    async for kind, content in export_catalogs(service, user.id):
        yield _line(kind, content)
    yield {"end": True}


async def erase(service: Service, user: User) -> None:
    """If it is interrupted the user's record is still there, so an admin can ask again."""
    db, own = service.db, Span.prefix(user.id)
    await erase_catalogs(service, user.id)
    async for alerts in pages(db, ALERTS_BY_USER, own):
        await service.command_sender.submit([Delete(alert.subject, alert.id) for alert in alerts])
    async for private in pages(db, PRODUCTS_BY_OWNER, own):
        await service.command_sender.submit([Erase(product.id) for product in private])
    for order in _OWN:
        table, _ = table_and_index(order)
        async for records in pages(db, order, own):
            commit = Commit()
            for record in records:
                commit.delete(table, table.key(record))
            await db.commit(commit)
    await db.commit(Commit().delete(USERS, user.id).delete(ALIASES, name_alias(user.name)))
