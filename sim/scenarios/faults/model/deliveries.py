"""Each channel gets a notification at least once, and again only after a fault that explains it."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from sim.scenarios.faults.model.checker import Checker
from sim.scenarios.faults.model.events import (
    Committed,
    Event,
    Received,
    Started,
    Subscribed,
    suffix_of,
)

Key = tuple[str, str]  # a channel and a notification


class Deliveries(Checker):
    name = "deliveries"

    def begin(self) -> None:
        self._channels: dict[str, list[str]] = defaultdict(list)  # by user
        self._wanted: dict[str, list[str]] = {}  # channels, by alert
        self._deleted: set[str] = set()
        self._owed: dict[Key, Any] = {}  # the notification
        self._received: set[Key] = set()
        self._acknowledged: set[tuple[Key, str]] = set()  # with the process that heard so
        self._unrecorded: dict[Key, None] = {}
        self._recorded_s: dict[Key, float] = {}
        self._started_s: dict[str, float] = {}

    def see(self, event: Event) -> None:
        if isinstance(event, Subscribed):
            self._channels[event.user].append(event.channel)
        elif isinstance(event, Started):
            self._started_s[event.process] = self.now_s
        elif isinstance(event, Received):
            self._check(event)
        super().see(event)

    def outstanding(self) -> Iterator[str]:
        for key, notification in self._owed.items():
            if (
                key not in self._received
                and suffix_of(notification.alert_id or "") not in self._deleted
            ):
                yield f"{key[0]} never got {key[1]}"
        for channel, id in self._unrecorded:
            yield f"the delivery of {id} to {channel} never ended"

    def see_commit(self, commit: Committed) -> None:
        for message in commit.messages("Create"):
            alert = message["alert"]
            everywhere = self._channels[alert["user"]]
            self._wanted[alert["id"]] = alert.get("channels") or everywhere
        self._deleted.update(
            suffix_of(message["alert_id"]) for message in commit.messages("Delete")
        )
        for id, notification in commit.table("notifications").items():
            if notification:
                everywhere = self._channels[notification.user]
                for channel in self._wanted.get(notification.alert_id, everywhere):
                    self._owed[channel, id] = notification
        for delivery in filter(None, commit.table("deliveries").values()):
            key = delivery.channel, delivery.notification
            if delivery.progress == "waiting":
                self._unrecorded[key] = None
            else:
                self._unrecorded.pop(key, None)
                self._recorded_s.setdefault(key, self.now_s)

    def _check(self, got: Received) -> None:
        key = got.channel, got.notification
        self.checked["repeated deliveries" if key in self._received else "deliveries"] += 1
        self._received.add(key)
        owed = self._owed.get(key)
        if owed is None:
            self.fail(f"{got} is in no inbox of that channel")
        elif owed.alert_id and (got.alert, got.cents) != (
            owed.alert_id,
            getattr(owed.about, "value", None),
        ):
            self.fail(f"{got} differs from the inbox")
        # Another process means a crash or a takeover. That excuses only what was not yet recorded.
        if (key, got.process) in self._acknowledged:
            self.fail(f"{got} repeats a delivery with no crash, takeover or lost reply")
        elif self._recorded_s.get(key, self.now_s) < self._started_s[got.process]:
            self.fail(f"{got} had ended before its sender started")
        if not got.reply_lost:
            self._acknowledged.add((key, got.process))
