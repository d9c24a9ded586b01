"""One writer at a time, and every input applied exactly once."""

from collections import defaultdict, deque
from collections.abc import Iterator
from typing import Any

from sim.scenarios.faults.model.checker import Checker
from sim.scenarios.faults.model.events import Appended, Committed, Event, Failed, Message, Wiped

# Fetching never ends, so the log is never empty for long; but no entry may stay in it.
_LOG_LAG_S = 1.0


def _process_of(owner: str) -> str:
    return "budget-0" if owner == "poller-0" else owner


class Fence(Checker):
    name = "fence"

    def begin(self) -> None:
        self._holders: dict[str, tuple[int, str]] = {}  # by name: the epoch, and who took it

    def see_commit(self, commit: Committed) -> None:
        if commit.process.startswith("world"):
            return
        self.checked["commits"] += 1
        actor = commit.process.partition("#")[0]
        own = [each for name, each in commit.table("owners").items() if _process_of(name) == actor]
        if len(own) != 1:
            self.fail(f"{commit.process} committed without writing its epoch record")
            return
        name, epoch_record = own[0].name, own[0]
        epoch, holder = self._holders.get(name, (0, ""))
        if epoch_record.epoch > epoch:
            self._holders[name] = epoch_record.epoch, commit.process
        elif commit.process != holder:
            self.fail(f"{commit.process} wrote after {holder} took its place")


class Soundness(Checker):
    """All input in a fault run is well formed, so nothing may be refused."""

    name = "soundness"

    def see(self, event: Event) -> None:
        if isinstance(event, Failed):
            self.fail(event.text)
        elif isinstance(event, Committed):
            for record in filter(None, event.table("set_aside").values()):
                self.fail(f"{event.process} set aside {record.input}: {record.reason}")


class HandOffs(Checker):
    name = "hand-offs"

    def begin(self) -> None:
        self._posted: set[str] = set()
        self._waiting: dict[str, None] = {}

    def see_commit(self, commit: Committed) -> None:
        for key in commit.consumed:
            self.checked["hand-offs"] += 1
            if key not in self._waiting:
                self.fail(f"{commit.process} applied {key} again")
            elif _process_of(key.partition("|")[0]) != commit.process.partition("#")[0]:
                self.fail(f"{commit.process} took {key}, which is another's")
            self._waiting.pop(key, None)
        for key in commit.posted:
            if key in self._posted:
                self.fail(f"{commit.process} posted {key} again")
            self._posted.add(key)
            self._waiting[key] = None

    def outstanding(self) -> Iterator[str]:
        return (f"{key} was never applied" for key in self._waiting)


class LogEntries(Checker):
    """A commit holds the effects of just the entries that it moves its position past."""

    name = "log"

    def begin(self) -> None:
        self._unread: dict[tuple[str, str], deque[tuple[float, Appended]]] = defaultdict(deque)
        self._wiped: set[str] = set()
        self._merged: set[str] = set()  # they take no more outcomes
        self._positions: dict[str, Any] = {}
        self._orders: dict[str, int] = defaultdict(int)  # by product, the last that was taken

    def see(self, event: Event) -> None:
        if isinstance(event, Appended):
            self._unread[event.reader, event.log].append((self.now_s, event))
        elif isinstance(event, Wiped):
            self._wiped.update(log for _, log in self._unread)
        super().see(event)

    def outstanding(self) -> Iterator[str]:
        for (reader, log), entries in self._unread.items():
            if entries and log not in self._wiped and entries[0][0] < self.now_s - _LOG_LAG_S:
                yield f"{reader} never read entry {entries[0][1].offset}"

    def see_commit(self, commit: Committed) -> None:
        due: dict[str, int] = {}
        for outcome in self._passed(commit):
            subject = outcome["subject"]
            if outcome.get("order", 0) > due.get(subject, self._orders[subject]):
                due[subject] = outcome["order"]
        written = {id: each.schedule.order for id, each in commit.table("products").items() if each}
        self._merged.update(id for id, p in commit.table("products").items() if p and p.merged_into)
        for subject in [subject for subject in due | written if subject not in self._merged]:
            before = self._orders[subject]
            expected, self._orders[subject] = due.get(subject, before), written.get(subject, before)
            if self._orders[subject] != expected:
                self.fail(
                    f"{commit.process} left {subject} at order {self._orders[subject]},"
                    f" but its position says {expected}"
                )

    def _passed(self, commit: Committed) -> Iterator[Message]:
        for name, epoch_record in commit.table("owners").items():
            position = epoch_record.position
            if position is None or position == self._positions.get(name):
                continue
            self._positions[name] = position
            unread = self._unread[name, position.log]
            offsets = [entry.offset for _, entry in unread]
            if position.offset not in offsets:
                self.fail(f"{commit.process} went back to entry {position.offset}")
                continue
            for _ in range(offsets.index(position.offset) + 1):
                self.checked["log entries"] += 1
                yield from unread.popleft()[1].messages
