"""Words a message for its kind of channel, and makes one attempt to send it."""

import logging
from collections.abc import Sequence

from actors.core.context import Context
from actors.notifier.senders.chats import send_discord, send_ntfy, send_slack, send_telegram
from actors.notifier.senders.mail import NO_SMTP, UNSUBSCRIBE, send_email
from actors.notifier.senders.others import send_apprise
from actors.notifier.senders.webhook import Digest, send_webhook
from lowtide.alerts.notification import Notification, Since
from lowtide.alerts.payload import Payload, payload
from lowtide.delivery.channels import (
    Channel,
    Discord,
    Email,
    Ntfy,
    Push,
    Slack,
    Target,
    Telegram,
    Webhook,
)
from lowtide.delivery.delivery_state import Fault, Refusal
from lowtide.delivery.templates import with_template
from lowtide.delivery.wording import (
    BRIEF_DIGEST_MAX,
    Note,
    as_html,
    cut,
    digest_note,
    note_of,
    one_line,
)
from lowtide.signing import sign
from lowtide.times import DAY
from storage.ports import Unavailable
from storage.queries import find
from storage.tables.accounts import USERS
from storage.tables.server import LINKS, home_url, server_secret

logger = logging.getLogger(__name__)

_DIGEST_MAX = 200
_DISCORD_DIGEST_MAX = 4  # it takes 2,000 characters, escapes included
_PROBLEM_BYTES = 300
_UNSUBSCRIBE_WORKS_FOR = 3650 * DAY


def digest_size(target: Target) -> int:
    """A longer digest is sent as several messages."""
    if isinstance(target, Discord):
        return _DISCORD_DIGEST_MAX
    return _DIGEST_MAX if isinstance(target, Webhook | Email) else BRIEF_DIGEST_MAX


async def attempt(
    context: Context,
    channel: Channel,
    notifications: Sequence[tuple[Notification, Since | None]],
    *,
    digest: bool,
) -> Refusal | None:
    """Never raises, so that no channel can bring its notifier down."""
    try:
        payloads = [with_template(payload(*each), channel.template) for each in notifications]
        refusal = await _send(context, channel, payloads, digest=digest)
    except Unavailable:
        return Refusal("storage is unavailable", Fault.OURS)
    except Exception:
        logger.exception("sending to channel %s failed unexpectedly", channel.id)
        return Refusal("something unexpected happened; see the server's log", Fault.OURS)
    if refusal is None:
        return None
    # It may quote a stranger's answer, and has to be stored.
    text = refusal.problem.encode(errors="replace").decode()
    return refusal._replace(problem=cut(one_line(text), _PROBLEM_BYTES), reply=b"")


async def _send(
    context: Context, channel: Channel, payloads: Sequence[Payload], *, digest: bool
) -> Refusal | None:
    target, now = channel.target, context.clock.now()
    if isinstance(target, Webhook) and not digest:
        only = payloads[0]
        return await send_webhook(context.web, target, only.notification_id, only, now)
    brief = digest_size(target) <= BRIEF_DIGEST_MAX
    note = digest_note(payloads, brief=brief) if digest else note_of(payloads[0])
    match target:
        case Webhook():
            content = Digest(note.id, note.headline, list(payloads))
            return await send_webhook(context.web, target, note.id, content, now)
        case Email(address):
            return await _email(context, channel.id, address, note, payloads)
        case Push():
            return await _push(context, target, note)
        case Ntfy():
            return await send_ntfy(context.web, target, note)
        case Discord():
            return await send_discord(context.web, target, note)
        case Slack():
            return await send_slack(context.web, target, note)
        case Telegram():
            api = context.settings.channels.telegram_api
            return await send_telegram(context.web, api, target, note)
        case _:
            user = await find(context.db, USERS, channel.user)
            if user is None or not user.admin:
                return Refusal("only an admin may send through Apprise", Fault.GONE)
            return await send_apprise(target, note)


async def _home(context: Context) -> str:
    return (context.settings.public_url or await home_url(context.db) or "").rstrip("/")


async def _email(
    context: Context, channel: str, address: str, note: Note, payloads: Sequence[Payload]
) -> Refusal | None:
    if (smtp := context.settings.channels.smtp) is None:
        return NO_SMTP
    now, secret = context.clock.now(), await server_secret(context.db, LINKS)
    token = sign(secret, UNSUBSCRIBE, channel, now + _UNSUBSCRIBE_WORKS_FOR)
    link = f"{await _home(context)}/email/unsubscribe?token={token}"
    html = as_html([note_of(payload) for payload in payloads], link)
    return await send_email(smtp, address, note, html, link, now)


async def _push(context: Context, target: Push, note: Note) -> Refusal | None:
    from actors.notifier.senders.push import SECRET, contact_of, send_push

    contact = contact_of(context.settings.channels, await _home(context))
    secret = await server_secret(context.db, SECRET)
    return await send_push(context.web, secret, contact, target, note, context.clock.now())
