"""Ticks become changes, and a shard derives the right values of the series that alerts need."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import Any

from sim.oracle.alert_path import LIVE
from sim.oracle.series import UNIT
from sim.scenarios.faults.model.checker import Checker
from sim.scenarios.faults.model.events import Appended, Committed, Event, Quoted, Wiped

Tick = tuple[int, int]  # time and price


class Ticks(Checker):
    """Each logged tick is one change, unless it is late, wild or in a split's quarantine."""

    name = "ticks"

    def begin(self) -> None:
        self._quoted: dict[Tick, Quoted] = {}
        self._owed: dict[Tick, None] = {}
        self._logged_at = 0
        self._last: Tick = (0, 0)
        self._number = 0
        self._split = False

    def see(self, event: Event) -> None:
        if isinstance(event, Quoted):
            self._quoted[event.at, event.price] = event
        elif isinstance(event, Wiped):
            self._owed.clear()
        elif isinstance(event, Appended):
            for tick in ((m["at"], m["price"]) for m in event.messages if m["type"] == "Ticked"):
                quoted = self._quoted[tick]
                if tick[0] > self._logged_at and not quoted.wild and quoted.split == self._split:
                    self._owed[tick] = None
                self._logged_at = max(self._logged_at, tick[0])
        elif isinstance(event, Committed):
            for message in event.messages("Changed"):
                if self.subjects[message["subject"]].is_symbol:
                    self._check(message["change"])

    def outstanding(self) -> Iterator[str]:
        return (f"the tick {tick} never became a change" for tick in self._owed)

    def _check(self, change: dict[str, Any]) -> None:
        tick = change["at"], change["values"]["price"]
        if change["number"] != self._number + 1:
            self.fail(f"change {change['number']} of the symbol follows {self._number}")
        if "rescale" in change:
            self.checked["splits"] += 1
            if self._split:
                self.fail("the split was applied twice")
            self._split = True
        elif tick != self._last:
            self.checked["ticks"] += 1
            quoted = self._quoted.get(tick)
            if quoted is None or quoted.wild or quoted.split != self._split:
                self.fail(f"{quoted or tick} was believed")
            elif tick[0] <= self._last[0]:
                self.fail(f"the late {quoted} replaced {self._last}")
            self._owed.pop(tick, None)
        self._number, self._last = change["number"], tick


class Series(Checker):
    name = "series"

    def begin(self) -> None:
        self._alerts: dict[str, Any] = {}
        self._derived: dict[str, set[str]] = defaultdict(set)  # as its shard has stored them
        self._watchers: dict[str, int] = {}

    def see_commit(self, commit: Committed) -> None:
        self._alerts.update(commit.table("alerts"))
        told = {id: set(symbol.past.series) for id, symbol in commit.table("symbols").items()}
        for id, product in commit.table("products").items():
            told[id], self._watchers[id] = set(product.watch.series), product.watch.watchers
        for change in (message["change"] for message in commit.messages("Changed")):
            id = change["subject"]
            self._check(change, self._derived[id] & told.get(id, self._derived[id]))
        self._derived.update(told)

    def outstanding(self) -> Iterator[str]:
        live = [alert for alert in self._alerts.values() if alert and alert.state in LIVE]
        watchers = Counter(alert.subject for alert in live)
        needed: dict[str, set[str]] = defaultdict(set)
        for alert in live:
            needed[alert.subject].update(filter(None, [alert.rule.derived]))
        for id, series in self._derived.items():
            if series != needed[id]:
                yield f"{id} derives {sorted(series)}, but alerts need {sorted(needed[id])}"
        for id, count in self._watchers.items():
            if count != watchers[id]:
                yield f"{id} counts {count} alerts, but has {watchers[id]}"

    def _check(self, said: dict[str, Any], wanted: set[str]) -> None:
        subject, values = self.subjects[said["subject"]], said["values"]
        change = subject.changes[min(said["number"], len(subject.changes) - 1)]
        if not (subject.is_symbol or change.moved):
            wanted = set(change.derived or ())
        for series in sorted((wanted | set(values)) - {"price", "stock", "time"}):
            self.checked["derived values"] += 1
            true, value = change.derive(series), values.get(series)
            if true is not None and not subject.is_symbol:
                true *= UNIT
            if (true is None) != (value is None) or (true is not None and abs(true - value) > 1):
                self.fail(f"{series} is {true and round(true)}, not as in {said}")
