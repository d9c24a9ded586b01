"""A user's part in catalogs: to hand it over, and to end it."""

from collections.abc import AsyncIterator

from msgspec.structs import replace

from actors.core.messages import Delete
from actors.shard.catalogs.messages import Tend
from gateway.api.catalogs.editing import catalogs_of, save
from gateway.server.service import Service
from lowtide.catalog.model import Catalog, Role, items_prefix
from storage.ports import Commit, Span
from storage.queries import pages
from storage.tables.alerts import ALERTS_BY_USER
from storage.tables.catalogs import ITEMS, MEMBERS, OBSERVED, PAST_ITEMS, RUNS, Member
from storage.tables.changes import CATALOG_RULES, read_rules


async def export_catalogs(service: Service, user: str) -> AsyncIterator[tuple[str, object]]:
    """The kind and the content of each record in the catalogs that the user owns."""
    for catalog in await catalogs_of(service.db, user):
        if rules := await read_rules(service.db, catalog.id, user):
            yield "catalog_rules", rules
        if catalog.owner != user:
            yield "catalog_membership", {"name": catalog.name, "role": catalog.role_of(user)}
            continue
        yield "catalog", catalog
        own, items = Span.prefix(catalog.id), Span.prefix(items_prefix(catalog.id))
        for kind, found in (
            ("items", pages(service.db, ITEMS, items)),
            ("past_items", pages(service.db, PAST_ITEMS, items)),
            ("runs", pages(service.db, RUNS, own)),
            ("observations", pages(service.db, OBSERVED, own)),
        ):
            async for page in found:
                yield kind, page


async def erase_catalogs(service: Service, user: str) -> None:
    """Deletes the user's catalogs, and takes the user out of other people's."""
    for catalog in await catalogs_of(service.db, user):
        if catalog.owner == user:
            await delete(service, catalog)
        else:
            await set_member(service, catalog, user, None)


async def delete(service: Service, catalog: Catalog) -> None:
    commit = Commit()
    for user in (catalog.owner, *catalog.members):
        await _delete_alerts(service, catalog, user)
        commit.delete(MEMBERS, MEMBERS.key(Member(user, catalog.id)))
    await save(service, commit, replace(catalog, deleted=True), Tend(catalog.id))


async def set_member(service: Service, catalog: Catalog, user: str, role: Role | None) -> Catalog:
    members, commit = dict(catalog.members), Commit()
    if role is None:
        await _delete_alerts(service, catalog, user)
        for rule in await read_rules(service.db, catalog.id, user):
            commit.delete(CATALOG_RULES, rule.id)
        members.pop(user, None)
        commit.delete(MEMBERS, MEMBERS.key(Member(user, catalog.id)))
    else:
        members[user] = role
        commit.put(MEMBERS, Member(user, catalog.id))
    return await save(service, commit, replace(catalog, members=members), Tend(catalog.id))


async def _delete_alerts(service: Service, catalog: Catalog, user: str) -> None:
    prefix = items_prefix(catalog.id)
    async for alerts in pages(service.db, ALERTS_BY_USER, Span.under(user)):
        if gone := [Delete(a.subject, a.id) for a in alerts if a.subject.startswith(prefix)]:
            await service.command_sender.submit(gone)
