"""Mail servers that want TLS and a login."""

import pytest
from aiosmtpd.smtp import AuthResult
from msgspec.structs import replace

from actors.notifier.senders.mail import send_plain_email
from lowtide.delivery.channels import Email
from lowtide.delivery.delivery_state import Fault
from lowtide.settings.channels import Channels, Smtp
from tests.channels.parts import MailServer, Office, certified, text_of
from tests.channels.test_refusals import check_told_or_delivered

PASSWORD = "pässword with spaces"


async def send(server, security, password=PASSWORD):
    smtp = Smtp("127.0.0.1", "prices@lowtide.test", security, server.port, "prices", password)
    return await send_plain_email(smtp, "ada@example.test", "Subject", "Text", 0)


def recording(logins):
    def authenticate(server, session, envelope, mechanism, given):
        logins.append((given.login.decode(), given.password.decode()))
        return AuthResult(success=logins[-1] == ("prices", PASSWORD), handled=False)

    return authenticate


@pytest.mark.parametrize("security", ["starttls", "tls"])
async def test_it_logs_in_only_to_a_server_that_it_can_verify(security, tmp_path, monkeypatch):
    tls, logins = certified(path := tmp_path / "server.pem"), []
    options = {
        "starttls": {"tls_context": tls, "require_starttls": True, "auth_required": True},
        "tls": {"tls": tls, "auth_require_tls": False},  # which knows only of STARTTLS
    }
    async with MailServer(authenticator=recording(logins), **options[security]) as server:
        unverified = await send(server, security)
        assert "certificate" in unverified.problem
        assert logins == []

        monkeypatch.setenv("SSL_CERT_FILE", str(path))
        assert await send(server, security) is None
        assert logins == [("prices", PASSWORD)]
        wrong = await send(server, security, "wrong")
        assert "`username` and `password`" in wrong.problem
    assert unverified.fault is wrong.fault is Fault.OURS
    assert [text_of(message).strip() for message in server.messages] == ["Text"]


@pytest.mark.parametrize("security", ["starttls", "tls"])
async def test_it_never_falls_back_to_plain_text(security):
    logins = []
    async with MailServer(authenticator=recording(logins), auth_require_tls=False) as server:
        assert (await send(server, security)).fault is Fault.OURS
    assert logins == server.messages == []


@pytest.mark.parametrize(
    ("stage", "answer", "outcome"),
    [
        ("DATA", "554 5.7.1 Message rejected as spam", "refused"),
        ("DATA", "552 5.3.4 Message too big", "refused"),
        ("DATA", "550 5.4.5 Daily user sending limit exceeded", "ours"),
        ("DATA", "451 4.3.0 Try again later", "ours"),
        ("RCPT", "554 5.7.1 Relay access denied", "ours"),
        ("RCPT", "550 SMTP AUTH is required for message submission on port 587", "ours"),
        ("RCPT", "530 5.7.0 Authentication Required", "ours"),
        ("RCPT", "450 4.2.0 Greylisted", "later"),
        ("RCPT", "552 5.2.2 Mailbox full", "later"),
        ("RCPT", "550 5.1.1 No such user", "gone"),
        ("RCPT", "550 Unrouteable address", "gone"),
    ],
)
async def test_each_refusal_is_put_down_to_whoever_can_mend_it(
    office, receiver, tmp_path, monkeypatch, stage, answer, outcome
):
    tls = certified(path := tmp_path / "server.pem")
    monkeypatch.setenv("SSL_CERT_FILE", str(path))
    options = {"tls_context": tls, "require_starttls": True, "auth_required": True}
    async with MailServer(authenticator=recording([]), **options) as server:
        smtp = Smtp("127.0.0.1", "prices@lowtide.test", None, server.port, "prices", PASSWORD)
        settings = replace(office.context.settings, channels=Channels(smtp))
        office = Office(settings, office.db, office.context.web)
        server.refusals["DATA" if stage == "DATA" else "ada@example.test"] = answer
        target, words = Email("ada@example.test", confirmed=True), answer.split()[-1]
        await check_told_or_delivered(
            office, receiver, target, words, outcome, server.refusals.clear
        )


def test_port_465_means_tls_unless_told_otherwise():
    found = [Smtp("mail", "a@b.test", port=port).security_used for port in (465, 587, None)]
    assert found == ["tls", "starttls", "starttls"]
