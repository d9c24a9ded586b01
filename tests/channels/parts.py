"""The far ends of channels, and a real notifier whose clock a test can set."""

import asyncio
import hmac
import json
import re
import ssl
from contextlib import asynccontextmanager
from datetime import UTC, datetime, timedelta
from email import message_from_bytes, policy
from ipaddress import ip_address

from aiosmtpd.smtp import SMTP
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.ciphers.aead import AESGCM
from cryptography.hazmat.primitives.serialization import Encoding, PublicFormat

from actors.core.context import Clock, Context
from actors.core.messages import Deliver
from actors.notifier.notifier import Notifier
from actors.runtime.in_process import InProcess
from gateway.server.commands import CommandSender
from lowtide.alerts.notification import Notice, Notification
from lowtide.delivery import Channel
from lowtide.signing import to_base64url
from storage.ports import Commit, Span
from storage.tables.accounts import CHANNELS
from storage.tables.alerts import NOTIFICATIONS
from storage.tables.deliveries import DELIVERIES
from tests.support.fixtures import until

USER = "001uada"


def certified(path):
    """A server's TLS context for 127.0.0.1, whose self-signed certificate is left at `path`."""
    key, now = ec.generate_private_key(ec.SECP256R1()), datetime.now(UTC)
    name, day = x509.Name.from_rfc4514_string("CN=test"), timedelta(days=1)
    names = x509.SubjectAlternativeName([x509.IPAddress(ip_address("127.0.0.1"))])
    certificate = (
        x509.CertificateBuilder(name, name, key.public_key(), 1, now - day, now + day)
        .add_extension(names, critical=False)
        .sign(key, hashes.SHA256())
    )
    pem = Encoding.PEM
    private = key.private_bytes(
        pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
    )
    path.write_bytes(certificate.public_bytes(pem) + private)
    tls = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    tls.load_cert_chain(path)
    return tls


class MailServer:
    """`refusals` maps an address, or "DATA", to the answer that it gets."""

    def __init__(self, tls=None, **options):
        self._tls, self._options = tls, options
        self.raw, self.messages, self.refusals = [], [], {}

    async def __aenter__(self):
        loop = asyncio.get_running_loop()
        self._server = await loop.create_server(
            lambda: SMTP(self, hostname="mail", **self._options), "127.0.0.1", 0, ssl=self._tls
        )
        self.port = self._server.sockets[0].getsockname()[1]
        self.settings = (
            '[channels.smtp]\nhost = "127.0.0.1"\nsecurity = "none"\n'
            f"port = {self.port}\n"
            'sender = "Lowtide <prices@lowtide.test>"\n'
        )
        return self

    async def __aexit__(self, *_):
        self._server.close()

    async def handle_RCPT(self, server, session, envelope, address, options):
        envelope.rcpt_tos.append(address)
        return self.refusals.get(address, "250 OK")

    async def handle_DATA(self, server, session, envelope):
        if "DATA" in self.refusals:
            return self.refusals["DATA"]
        self.raw.append(envelope.content)
        self.messages.append(message_from_bytes(envelope.content, policy=policy.default))
        return "250 OK"

    async def number(self, count):
        await until(lambda: len(self.messages) >= count)
        return self.messages[count - 1]


def text_of(message, kind="plain"):
    return message.get_body((kind,)).get_content()


def link_in(message):
    return re.search(r"http\S+token=\S+", text_of(message))[0]


class Browser:
    """Decrypts by RFC 8291 itself, apart from the library that encrypts."""

    def __init__(self):
        self._key, self._auth = ec.generate_private_key(ec.SECP256R1()), bytes(range(16))
        self._public = self._key.public_key().public_bytes(
            Encoding.X962, PublicFormat.UncompressedPoint
        )
        self.keys = {"p256dh": to_base64url(self._public), "auth": to_base64url(self._auth)}

    def decrypt(self, body):
        def derive(salt, material, info, size):
            key = hmac.digest(salt, material, "sha256")
            return hmac.digest(key, info + b"\1", "sha256")[:size]

        salt, sender, sealed = body[:16], body[21:86], body[86:]
        point = ec.EllipticCurvePublicKey.from_encoded_point(ec.SECP256R1(), sender)
        shared = self._key.exchange(ec.ECDH(), point)
        material = derive(self._auth, shared, b"WebPush: info\0" + self._public + sender, 32)
        key = derive(salt, material, b"Content-Encoding: aes128gcm\0", 16)
        nonce = derive(salt, material, b"Content-Encoding: nonce\0", 12)
        return json.loads(AESGCM(key).decrypt(nonce, sealed, None).rstrip(b"\0")[:-1])


class SetClock(Clock):
    offset = 0

    def now(self):
        return super().now() + self.offset

    def set(self, time):
        self.offset = time - super().now()


class Office:
    """A notifier on a real database, with no gateway or matcher in front of it."""

    def __init__(self, settings, db, web):
        self.db, self.clock = db, SetClock()
        self.peers = InProcess(self.clock)
        self.context = Context(settings, db, None, self.peers, web, self.clock)
        self.command_sender = CommandSender(db, self.peers, self.context.roster, self.clock)

    @asynccontextmanager
    async def running(self):
        started = []

        def make(name):
            started.append(Notifier(name, self.context))
            return started[-1]

        async with self.peers.hosting(["notifier-0"], make):
            await until(lambda: started and not started[0].problem)
            yield
        assert len(started) == 1, "the notifier crashed"

    async def add(self, name, target, user=USER, **options):
        if "fallback" in options:
            options["fallback"] = f"{user}-{options['fallback']}"
        channel = Channel(f"{user}-{name}", user, 0, target, **options)
        await self.db.commit(Commit().put(CHANNELS, channel))

    async def notify(self, *names, user=USER, **options):
        commit = Commit()
        for name in names:
            notice = Notice(f"Title {name}", f"Text {name}")
            commit.put(NOTIFICATIONS, Notification(name, user, self.clock.now(), notice))
        await self.db.commit(commit)
        await self.command_sender.submit([Deliver(user, name, **options) for name in names])

    async def go_to(self, time):
        """Sets the clock, and lets the notifier come round a few times."""
        self.clock.set(time)
        for _ in range(3):
            await self.peers.call("notifier-0", "wake")
            await asyncio.sleep(0.03)

    async def deliveries(self, name):
        found = await self.db.scan(DELIVERIES, Span.prefix(f"{USER}-{name}|"), limit=10_000)
        return {delivery.notification: delivery for delivery in found}

    async def reaches(self, name, progress, count):
        async def check():
            found = (await self.deliveries(name)).values()
            return sum(delivery.progress == progress for delivery in found) == count

        await until(check)
