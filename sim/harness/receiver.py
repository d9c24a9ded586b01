"""The users' end of their webhook channels."""

import asyncio
import base64
import hmac
import time
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime
from typing import Any, Self

import msgspec
from aiohttp import web

from sim.harness.client import Client, for_each

TOLERANCE_S = 300


@dataclass(frozen=True)
class Notification:
    id: str
    user: str
    alert_id: str
    cents: int
    seen_at: float


@dataclass(frozen=True)
class Delivery:
    at: float
    notification: Notification


def notification_from(user: str, body: Mapping[str, Any]) -> Notification:
    seen_at = datetime.fromisoformat(body["seen_at"]).timestamp()
    return Notification(body["notification_id"], user, body["alert_id"], body["cents"], seen_at)


def is_signed(secret: str, headers: Mapping[str, str], body: bytes) -> bool:
    """Checks a Standard Webhooks signature, apart from the code that makes them."""
    timestamp = headers["webhook-timestamp"]
    key = base64.b64decode(secret.removeprefix("whsec_"))
    digest = hmac.digest(key, f"{headers['webhook-id']}.{timestamp}.".encode() + body, "sha256")
    return (
        f"v1,{base64.b64encode(digest).decode()}" in headers["webhook-signature"].split()
        and abs(time.time() - int(timestamp)) <= TOLERANCE_S
    )


class Receiver:
    def __init__(self, *, takes_notices: bool = False, address: str = "127.0.0.1") -> None:
        """Notices, such as an admin gets about a shop, belong to no alert."""
        self._takes_notices, self._address = takes_notices, address
        self.secrets: dict[str, str] = {}
        self.deliveries: list[Delivery] = []
        self.refusals: list[str] = []
        self._newest_seen_at = 0.0

    async def __aenter__(self) -> Self:
        app = web.Application()
        app.router.add_post("/{user}", self._receive)
        self._runner = web.AppRunner(app, access_log=None)
        await self._runner.setup()
        await web.TCPSite(self._runner, self._address, 0).start()
        return self

    async def __aexit__(self, *_: object) -> None:
        await self._runner.cleanup()

    def url(self, user: str) -> str:
        return f"http://{self._address}:{self._runner.addresses[0][1]}/{user}"

    async def subscribe(self, client: Client, user: str) -> None:
        channel = await client.post("/channels", {"type": "webhook", "url": self.url(user)})
        self.secrets[user] = channel["secret"]

    async def enrol(self, admin: Client, count: int) -> dict[str, Client]:
        """Makes users through the API, each with a webhook that leads here."""
        clients = {}

        async def join(name: str) -> None:
            clients[name] = await admin.new_user(name)
            await self.subscribe(clients[name], name)

        await for_each((f"user{number}" for number in range(count)), join)
        return clients

    async def hears_of_a_price_after(self, moment: float) -> None:
        while self._newest_seen_at <= moment:
            await asyncio.sleep(0.02)

    async def _receive(self, request: web.Request) -> web.Response:
        user = request.match_info["user"]
        try:
            body = await request.read()
        except ConnectionError:
            # The sender was killed part way, and must try again.
            return web.Response(status=400)
        try:
            if not is_signed(self.secrets[user], request.headers, body):
                raise ValueError("wrong signature")
            content = msgspec.json.decode(body)
            if self._takes_notices and not content.get("alert_id"):
                return web.Response(status=204)
            notification = notification_from(user, content)
            if notification.id != request.headers["webhook-id"]:
                raise ValueError("webhook-id is not the notification's id")
        except (KeyError, TypeError, ValueError) as error:
            self.refusals.append(f"a webhook to {user} was refused: {error!r}")
            return web.Response(status=400)
        self.deliveries.append(Delivery(time.time(), notification))
        self._newest_seen_at = max(self._newest_seen_at, notification.seen_at)
        return web.Response(status=204)
