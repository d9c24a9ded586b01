"""Email through the operator's SMTP server, which is trusted and so not under the guard."""

import asyncio
import secrets
from contextlib import closing, suppress
from email.message import EmailMessage
from email.policy import SMTP
from email.utils import format_datetime

from lowtide.delivery.delivery_state import Fault, Refusal
from lowtide.delivery.mail_refusals import fault_of
from lowtide.delivery.wording import Note, cut, one_line
from lowtide.errors import explain
from lowtide.settings.channels import Smtp
from lowtide.times import to_datetime

UNSUBSCRIBE = "unsubscribe"  # the purpose of the token in every email's link
NO_SMTP = Refusal("this server sends no email: its settings have no [channels.smtp]", Fault.OURS)

_DEADLINE_S = 12
_SUBJECT_BYTES = 250


class _Policy(type(SMTP)):  # type: ignore[misc]
    def fold_binary(self, name: str, value: object) -> bytes:
        # Python would fold a long link or id into encoded words, which no mail program follows.
        if name in ("List-Unsubscribe", "Message-ID"):
            return f"{name}: {value}\r\n".encode()
        folded: bytes = super().fold_binary(name, value)
        return folded


_POLICY = _Policy(linesep="\r\n", cte_type="7bit")


async def send_plain_email(
    smtp: Smtp | None, to: str, subject: str, text: str, now: int
) -> Refusal | None:
    """One message, tried once, such as a link to confirm. The caller limits how often."""
    if smtp is None:
        return NO_SMTP
    return await _send(smtp, to, _compose(smtp, to, Note(secrets.token_hex(), subject, text), now))


async def send_email(
    smtp: Smtp, to: str, note: Note, html: str, unsubscribe_url: str, now: int
) -> Refusal | None:
    text = f"{note.text}\n\n-- \nUnsubscribe: {unsubscribe_url}\n"
    message = _compose(smtp, to, note._replace(text=text), now)
    message["List-Unsubscribe"] = f"<{unsubscribe_url}>"
    message["List-Unsubscribe-Post"] = "List-Unsubscribe=One-Click"
    message.add_alternative(html, subtype="html")
    return await _send(smtp, to, message)


def _compose(smtp: Smtp, to: str, note: Note, now: int) -> EmailMessage:
    message = EmailMessage(_POLICY)
    message["From"], message["To"] = smtp.sender, to
    # Python would decode a shop's "=?utf-8?q?...?=", line breaks and all.
    message["Subject"] = cut(one_line(note.headline), _SUBJECT_BYTES).replace("=?", "= ?")
    message["Date"] = format_datetime(to_datetime(now))
    message["Message-ID"] = f"<{note.id}@{smtp.address.rpartition('@')[2]}>"
    message["Auto-Submitted"] = "auto-generated"
    message.set_content(note.text)
    return message


async def _send(smtp: Smtp, to: str, message: EmailMessage) -> Refusal | None:
    import aiosmtplib

    client = aiosmtplib.SMTP(
        hostname=smtp.host,
        port=smtp.port or smtp.usual_port,
        username=smtp.username,
        password=smtp.password,
        use_tls=smtp.security_used == "tls",
        start_tls=smtp.security_used == "starttls",
        local_hostname=smtp.address.rpartition("@")[2],
    )
    with closing(client):
        try:
            async with asyncio.timeout(_DEADLINE_S):
                await client.connect()
                await client.sendmail(smtp.address, [to], message.as_bytes())
        except aiosmtplib.SMTPRecipientsRefused as error:
            code, text = error.recipients[0].code, error.recipients[0].message
            fault = fault_of(code, text, at_recipient=True)
            return Refusal(f"the mail server refused the address: {code} {text}", fault)
        except aiosmtplib.SMTPAuthenticationError as error:
            problem = f"the mail server refused the `username` and `password`: {error.message}"
            return Refusal(problem, Fault.OURS)
        except aiosmtplib.SMTPDataError as error:
            fault = fault_of(error.code, error.message, at_recipient=False)
            return Refusal(f"the mail server refused it: {error.code} {error.message}", fault)
        except TimeoutError:
            problem = f"the mail server took over {_DEADLINE_S} seconds"
            if client.last_ehlo_response is None:
                problem += (
                    f', as it does if `security = "{smtp.security_used}"` is wrong for its port'
                )
            return Refusal(problem, Fault.OURS)
        except (aiosmtplib.SMTPException, OSError) as error:
            return Refusal(f"the mail server could not be used: {explain(error)}", Fault.OURS)
        with suppress(aiosmtplib.SMTPException, OSError):  # the message is already taken
            await client.quit(timeout=1)
    return None
