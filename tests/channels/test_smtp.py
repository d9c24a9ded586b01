"""Mail servers that want TLS and a login."""

import pytest
from aiosmtpd.smtp import AuthResult

from actors.notifier.senders.mail import send_plain_email
from lowtide.delivery.delivery_state import Fault
from lowtide.settings.channels import Smtp
from tests.channels.parts import MailServer, certified, text_of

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
