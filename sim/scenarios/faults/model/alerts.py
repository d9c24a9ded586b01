"""The inbox holds just the notifications of a path that the rules allow."""

from collections import defaultdict
from collections.abc import Iterator
from fractions import Fraction
from typing import Any

from sim.oracle.alert_path import LIVE, AlertPath
from sim.oracle.possible_paths import Command, possible_paths
from sim.oracle.series import UNIT
from sim.scenarios.faults.model.checker import Checker
from sim.scenarios.faults.model.events import START, Committed, Message, suffix_of
from sim.scenarios.faults.model.subjects import Subject

_COMMANDS = ("Create", "Rearm", "Edit", "Delete")
_SOON_S = 30  # a run waits for cooldowns and expiries that are due within this


class Alerts(Checker):
    name = "alerts"

    def begin(self) -> None:
        self._posted: dict[str, list[Message]] = {}
        self._commands: dict[str, list[Command]] = defaultdict(list)
        self._stored: dict[str, Any] = {}
        self._inbox: dict[str, dict[str, int]] = defaultdict(dict)  # by alert: id and price
        self._merged: set[str] = set()
        self._paths: dict[str, tuple[tuple[int, int], list[AlertPath]]] = {}  # a cache

    def see_commit(self, commit: Committed) -> None:
        self._note_input(commit)
        self._note_output(commit)

    def outstanding(self) -> Iterator[str]:
        for id, subject in self.subjects.items():
            if subject.parked:
                yield f"a change of {id} is still parked"
        for id, commands in self._commands.items():
            if problem := self._problem(id, commands):
                yield f"alert {id} {problem}"
        for id, inbox in self._inbox.items():
            if inbox and id not in self._commands:
                yield f"alert {id} fired, though nobody set it"

    def _problem(self, id: str, commands: list[Command]) -> str | None:
        subject, stored = self.subjects[_subject_of(id)], self._stored.get(id)
        if stored is None:
            return "was lost"
        if stored.state in LIVE and stored.subject in self._merged:
            return "was left behind by a merge"
        inputs = len(commands), len(subject.changes)
        if id not in self._paths or self._paths[id][0] != inputs:
            early_by = round(2000 * self.skew_s) + 1
            self._paths[id] = (
                inputs,
                possible_paths(commands, subject, self.subjects.spans, early_by),
            )
        first_id = commands[0].message.get("alert", {}).get("first_id", id)
        allowed = [
            (
                self._state(path, subject),
                [(f"{first_id}-{arming}", price) for arming, price in path.notifications],
            )
            for path in self._paths[id][1]
        ]
        if (stored.state, inbox := list(self._inbox[id].items())) in allowed:
            return None
        allowed = [each for n, each in enumerate(allowed) if each not in allowed[:n]]
        return f"is {stored.state} with {inbox}, but the rules allow only {allowed}"

    def _state(self, path: AlertPath, subject: Subject) -> str:
        if path.state in LIVE:
            soon = START + (self.now_s + _SOON_S) * 1000
            if any(at and at < soon for at in (path.rests_until, path.options.expires_at)):
                return "waiting for a wake-up"
            closed = subject.page is not None and subject.page.members_only
            held = subject.stored is not None and subject.stored.hold is not None
            if path.awaits >= len(subject.changes) and not (closed or held):
                return "waiting for a fetch"
        return path.state

    def _note_input(self, commit: Committed) -> None:
        taken = [message for key in commit.consumed for message in self._posted.pop(key, ())]
        self._posted.update(commit.posted)
        if not commit.process.startswith("matcher"):
            return
        for id, alert in commit.table("alerts").items():
            if alert and (old := self._stored.get(id)) and old.wake_at is not None:
                self._apply(commit, id, {"type": "Wake"})
        for message in _applied(taken, commit):
            if message["type"] in _COMMANDS:
                self.checked[f"{message['type'].lower()} commands"] += 1
                self._apply(commit, id := _alert_of(message), message)
                if (alert := commit.table("alerts").get(id)) and alert.options.expires_at:
                    self._apply(commit, id, {"type": "Wake"})
            elif message["type"] == "NotRead":
                for id in [id for id in self._commands if _subject_of(id) == message["subject"]]:
                    self._apply(commit, id, message)
        for message in commit.messages("Create"):
            if message.get("moved"):
                self.checked["moved alerts"] += 1
                self._apply(commit, message["alert"]["first_id"], message | {"type": "Moved"})
        for message in taken:
            if message["type"] == "Changed":
                self.subjects[message["subject"]].handed = message["change"]["number"]

    def _apply(self, commit: Committed, id: str, message: Message) -> None:
        subject = self.subjects[_subject_of(id)]
        looks = list(dict.fromkeys(subject.looks_of(commit)))
        command = Command(message, commit.at, subject.matched, looks, len(self._inbox[id]))
        self._commands[id].append(command)

    def _note_output(self, commit: Committed) -> None:
        self.checked["parked changes"] += any(commit.table("parked").values())
        self._merged.update(id for id, p in commit.table("products").items() if p and p.merged_into)
        alerts = commit.table("alerts")
        for id, notification in commit.table("notifications").items():
            if notification and notification.alert_id:
                about = notification.about
                alert = f"{about.subject}-{suffix_of(notification.alert_id)}"
                self.checked["notifications"] += 1
                self.checked[f"{type(notification.rule).__name__.lower()} notifications"] += 1
                if id in self._inbox[alert]:
                    self.fail(f"{id} was put in the inbox again")
                self._inbox[alert][id] = _price_in(about)
                if self._had_expired(alert, commit):
                    self.fail(f"{id} came after its alert's expiry")
        for id, alert in alerts.items():
            if alert and (old := self._stored.get(id)) and old.state != alert.state:
                self.checked[f"alerts {alert.state}"] += 1
            if alert and (old := self._stored.get(id)) and old.further:
                self.checked["further drops"] += alert.fired_at != old.fired_at
        self._stored.update(alerts)

    def _had_expired(self, id: str, commit: Committed) -> bool:
        """Under all the expiries that it had during this commit."""
        known = self._stored.get(id), commit.table("alerts").get(id)
        asked = [each.message for each in self._commands.get(id, ()) if each.at == commit.at]
        edits = [each["options"] for each in asked if each["type"] == "Edit"]
        times = [alert.options.expires_at for alert in known if alert]
        times += [options["expires_at"] for options in edits if "expires_at" in options]
        return all(at is not None and at <= commit.at for at in times)


def _applied(taken: list[Message], commit: Committed) -> list[Message]:
    """Leaves out commands that were passed on, after a merge, or put off, during a split."""
    left = taken[::-1]
    for passed in (message for kind in _COMMANDS for message in commit.messages(kind)):
        for message in left:
            if message["type"] == passed["type"] and _gist(message) == _gist(passed):
                left.remove(message)
                break
    return left[::-1]


def _price_in(about: Any) -> int:
    """Of a product, an item or a symbol."""
    cents: int | None = getattr(about, "value", None) or about.facts.get("cents")
    return cents or int(Fraction(about.facts["price"]) * UNIT)


def _gist(command: Message) -> Message:
    return command | {"subject": "", "alert_id": suffix_of(_alert_of(command))}


def _alert_of(command: Message) -> str:
    id: str = command.get("alert_id") or command["alert"]["id"]
    return id


def _subject_of(alert: str) -> str:
    return alert.rpartition("-")[0]
