"""Plain emails that a gateway sends itself, to addresses that nobody has vouched for yet."""

import re

from actors.notifier.senders.mail import NO_SMTP, send_plain_email
from gateway.api.limits import Outage, limit_unless_outage
from gateway.api.operation import Problem
from gateway.server.service import Service
from lowtide.delivery.delivery_state import Fault
from lowtide.ids import digest
from lowtide.times import DAY

_EMAILS_PER_DAY = 3  # for one purpose, to one mailbox
_ATOM = r"[A-Za-z0-9#$&'*+/=?^_`{|}~-]+"  # no "%" or "!", by which old servers route onwards
_ADDRESS = re.compile(rf"(?!.*=\?){_ATOM}(\.{_ATOM})*@[a-z0-9-]+(\.[a-z0-9-]+)*")


def checked_address(text: str, field: str) -> str:
    """One bare address, with its domain in lower-case ASCII."""
    name, _, domain = text.strip().rpartition("@")
    try:
        address = f"{name}@{domain[:255].lower().encode('idna').decode()}"
    except UnicodeError:
        address = ""
    if len(address) > 254 or not _ADDRESS.fullmatch(address):
        raise Problem(422, f"`{field}` must be one email address, such as ada@example.org")
    return address


async def send_mail(
    service: Service,
    purpose: str,
    to: str,
    subject: str,
    text: str,
    *,
    a_day: int = _EMAILS_PER_DAY,
) -> None:
    """Raises a Problem if the mailbox has had enough for this purpose, or the email did not go."""
    smtp = service.settings.channels.smtp
    if smtp is None:
        raise Problem(422, NO_SMTP.problem)
    name, _, domain = to.lower().rpartition("@")
    mailbox = f"{name.partition('+')[0].replace('.', '')}@{domain}"  # often the same mailbox
    async with limit_unless_outage(service, f"mail:{purpose}:{digest(mailbox)}", a_day, DAY):
        if refusal := await send_plain_email(smtp, to, subject, text, service.clock.now()):
            raise (Outage if refusal.fault is Fault.OURS else Problem)(502, refusal.problem)
