"""Simulated people: they set alerts through the API, and read back what it tells them."""

import asyncio
import random
import time
from dataclasses import replace
from datetime import datetime

import aiohttp

from lowtide.errors import UserError
from lowtide.history import LEAD_SOURCES
from sim.harness.client import Client, Refused, for_each
from sim.harness.receiver import Notification, Receiver, notification_from
from sim.scenarios.load.model import BACKLOG_S, Alert, Claims
from sim.shop import ShopProcess

URLS_PER_CALL = 1000
ALREADY_TRUE = 0.02
"""The share of alerts whose target is at or over the usual price."""


class Users:
    def __init__(self, admin: Client, shop: ShopProcess, receiver: Receiver, seed: int) -> None:
        self.alerts: dict[str, Alert] = {}
        self.unanswered: list[Alert] = []
        self._admin = admin
        self._shop = shop
        self._receiver = receiver
        self._random = random.Random(seed)
        self._clients: dict[str, Client] = {}
        self._product_ids: dict[int, str] = {}

    async def sign_up(self, count: int) -> None:
        self._clients = await self._receiver.enrol(self._admin, count)

    async def track_everything(self) -> list[str]:
        """Returns the products' ids."""
        ids = []
        urls = [self._shop.url(product.number) for product in self._shop.catalog.products]
        for start in range(0, len(urls), URLS_PER_CALL):
            added = await self._admin.post(
                "/products", {"urls": urls[start : start + URLS_PER_CALL]}
            )
            ids += [product["product_id"] for product in added["products"]]
        return ids

    async def set_alert(self, product: int) -> None:
        await self._ask(self._wish(product))

    async def keep_setting_alerts(self, pause_s: float) -> None:
        """Carries on through outages. A request that got no answer may still have worked."""
        watched = list(self._product_ids)
        while True:
            await asyncio.sleep(pause_s)
            wish = self._wish(self._random.choice(watched))
            self.unanswered.append(wish)
            try:
                await self._ask(wish)
            except (aiohttp.ClientError, TimeoutError):
                continue
            except Refused as refusal:
                if refusal.status != 503:
                    raise
            else:
                self.unanswered.pop()

    async def all_armed(self) -> bool:
        """Whether no alert is pending. If so, none may start from a later price."""
        if "pending" in (await self._states()).values():
            return False
        now = time.time()
        self.alerts = {id: replace(alert, armed_by=now) for id, alert in self.alerts.items()}
        return True

    async def claims(self, *, with_histories: bool) -> Claims:
        inbox: list[Notification] = []
        histories = {}
        hearsay: set[tuple[int, int]] = set()

        async def read_inbox(user: str) -> None:
            entries = await self._clients[user].all("notifications")
            inbox.extend(notification_from(user, entry) for entry in entries)

        async def read_history(product: int) -> None:
            path = f"/products/{self._product_ids[product]}/history?range=all"
            history = await self._admin.get(path)
            if history["resolution"] != "segment":
                raise UserError("A product's history is too long to check. Use more --products.")
            histories[product] = [
                (datetime.fromisoformat(segment["from"]).timestamp(), segment["cents"])
                for segment in history["segments"]
            ]
            hearsay.update(
                (product, each["cents"])
                for each in history["segments"]
                if each["source"] in LEAD_SOURCES
            )

        if with_histories:
            await for_each(self._product_ids, read_history)
        await for_each(self._clients, read_inbox)
        return Claims(await self._states(), inbox, histories if with_histories else None, hearsay)

    def _wish(self, product: int) -> Alert:
        low, high = (1.0, 1.02) if self._random.random() < ALREADY_TRUE else (0.90, 0.97)
        usual = self._shop.catalog.products[product].usual_cents
        target = round(usual * self._random.uniform(low, high))
        user = f"user{self._random.randrange(len(self._clients))}"
        now = time.time()
        return Alert("", user, product, target, asked_at=now, armed_by=now + BACKLOG_S)

    async def _ask(self, wish: Alert) -> None:
        body = {"product_url": self._shop.url(wish.product), "target_cents": wish.target_cents}
        status, answer = await self._clients[wish.user].call("POST", "/alerts", body)
        if status >= 400:
            raise Refused("POST /alerts", status, str(answer))
        armed_by = time.time() + (0 if status == 201 else BACKLOG_S)
        id = answer["alert_id"]
        self.alerts.setdefault(id, replace(wish, id=id, armed_by=armed_by))

    async def _states(self) -> dict[str, str]:
        """Lists everyone's alerts, and on the way learns the ids that answers did not give."""
        states = {}
        doubtful = {
            (wish.user, self._product_ids[wish.product], wish.target_cents): wish
            for wish in self.unanswered
        }

        async def read(user: str) -> None:
            for entry in await self._clients[user].all("alerts"):
                id, product_id = entry["alert_id"], entry["product_id"]
                states[id] = entry["state"]
                if id in self.alerts:
                    self._product_ids[self.alerts[id].product] = product_id
                elif wish := doubtful.pop((user, product_id, entry["target_cents"]), None):
                    self.alerts[id] = replace(wish, id=id)
                    self.unanswered.remove(wish)

        await for_each(self._clients, read)
        return states
