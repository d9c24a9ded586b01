"""A user's notifications as a private Atom feed (RFC 4287)."""

from xml.etree.ElementTree import Element, SubElement, tostring

from aiohttp import web
from msgspec import Struct

from gateway.api.limits import limit_rate
from gateway.api.operation import Access, Label, Problem, operation
from gateway.server.service import Service
from gateway.server.sessions import caller_with_key
from lowtide.alerts.payload import Payload, payload
from lowtide.times import MINUTE, to_datetime
from storage.ports import Span
from storage.tables.alerts import NOTIFICATIONS_BY_USER

_ENTRIES = 50
_READS_PER_MINUTE = 60


class FeedKey(Struct):
    """Unlike other input it may have more fields, since feed readers add their own."""

    key: Label = ""


@operation("GET", "/feed.atom", access=Access.ANYONE, gives="application/atom+xml")
async def read_feed(service: Service, query: FeedKey) -> web.Response:
    """Your latest notifications, for a key whose scope is `feed`."""
    caller = await caller_with_key(service, query.key)
    if caller is None or caller.scope != "feed":
        raise Problem(404, "there is no such feed, or its key has been revoked")
    user = caller.user
    await limit_rate(service, f"feed:{user.id}", _READS_PER_MINUTE, MINUTE)
    own = Span.under(user.id)
    found = await service.db.scan(NOTIFICATIONS_BY_USER, own, reverse=True, limit=_ENTRIES)
    inbox, updated = f"{service.url}/app/inbox", (found[0] if found else user).created_at
    feed = Element("feed", xmlns="http://www.w3.org/2005/Atom")
    _add(
        feed, id=f"urn:lowtide:{user.id}", title="Lowtide", updated=to_datetime(updated).isoformat()
    )
    _add(SubElement(feed, "author"), name="Lowtide")
    SubElement(feed, "link", href=inbox)
    feed.extend(_entry(payload(each), inbox) for each in found)
    return web.Response(
        body=tostring(feed, "utf-8", xml_declaration=True),
        content_type="application/atom+xml",
        headers={"Cache-Control": "private, no-cache"},
    )


def _entry(told: Payload, inbox: str) -> Element:
    entry, id = Element("entry"), f"urn:lowtide:{told.notification_id}"
    _add(
        entry, id=id, title=told.headline, updated=told.created_at.isoformat(), content=told.message
    )
    SubElement(entry, "link", href=told.url or inbox)
    return entry


def _add(parent: Element, **texts: str) -> None:
    for name, text in texts.items():
        # XML has no way to write most control characters.
        kept = (each for each in text if each >= " " or each == "\n")
        SubElement(parent, name).text = "".join(kept).replace("\ufffe", "").replace("\uffff", "")
