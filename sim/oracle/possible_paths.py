"""Every path that the alert rules allow one alert, given its commands and its subject's changes.

A command or a wake-up races with the changes around it, so there can be more than one. Two things
are open: how far the alert had got through the changes by then, and which value the matcher read
for it. The run bounds both, and between commands there is no choice at all.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple, Protocol

from sim.oracle.alert_path import LIVE, AlertPath, options_of
from sim.oracle.changes import Change, Look, Message, Spans
from sim.oracle.rules import Below, Rule, rule_of


class Subject(Protocol):
    changes: list[Change]  # by number

    @property
    def is_symbol(self) -> bool: ...

    def read(self, look: Look) -> Change: ...


class Command(NamedTuple):
    message: Message
    at: int  # by the matcher's clock
    matched: range  # the last change that may have been matched when it was applied
    looks: list[Look]
    notified: int  # how many notifications the alert had by then


def possible_paths(
    commands: Sequence[Command], subject: Subject, spans: Spans, early_by: int
) -> list[AlertPath]:
    """`early_by` is how much too soon clocks that disagree can end a wait."""
    possible = [AlertPath(spans)]
    for command in commands:
        before = dict.fromkeys(
            path.through(subject.changes, number) for path in possible for number in command.matched
        )
        possible = [
            after
            for path in before
            if len(path.notifications) >= command.notified
            for look in command.looks
            for after in _obey(path, command, subject, look, early_by)
        ]
    last = len(subject.changes) - 1
    return list(dict.fromkeys(path.through(subject.changes, last) for path in possible))


def _obey(
    path: AlertPath, command: Command, subject: Subject, look: Look, early_by: int
) -> Iterator[AlertPath]:
    message, state, at = command.message, path.state, command.at
    reading = _Reading(subject, look, at)
    match message["type"]:
        case "Create" if state == "absent":
            alert = message["alert"]
            options = options_of(path.options, alert.get("options", {}))
            created = path._replace(options=options, arming=alert.get("arming", 0))
            yield reading.start(created, rule_of(alert["rule"]))
        case _ if state in ("absent", "deleted", "moved"):
            yield path
        case "Delete":
            yield path._replace(state="deleted")
        case "NotRead" if state == "pending":
            yield path._replace(state="failed")
        case "Moved":
            alert = message["alert"]
            options = options_of(AlertPath(path.spans).options, alert.get("options", {}))
            if (rule_of(alert["rule"]), options) == (path.rule, path.options):
                yield path._replace(state="moved")
        case "Rearm" if path.arming == message["arming"] and (
            state in ("cooling", "done") or path.has_told or path.is_quiet
        ):
            yield reading.arm(path._replace(further=None, day=()))
        case "Edit":
            yield reading.edit(path, message)
        case "Wake":  # a timer may or may not have run at this point
            yield path
            if state in LIVE and path.options.has_expired(at):
                yield path._replace(state="expired")
            elif path.rests_until is not None and path.rests_until - early_by <= at:
                yield reading.wake(path)
        case _:
            yield path


class _Reading:
    """What follows when the matcher reads the value and its change number together."""

    def __init__(self, subject: Subject, look: Look, at: int) -> None:
        self._subject, self._look, self._at = subject, look, at
        self._change = subject.read(look)

    def start(self, path: AlertPath, rule: Rule) -> AlertPath:
        if rule == Rule():
            return path._replace(rule=rule, state="armed")
        path = self._skip(path)._replace(rule=rule, set_at=self._change.price)
        path = path._replace(further=None, day=())
        if self._look.fresh or self._subject.is_symbol:
            return self.arm(path)
        return self._judge(path._replace(state="pending"))

    def arm(self, path: AlertPath) -> AlertPath:
        return self._judge(self._skip(path).arm(self._change))

    def wake(self, path: AlertPath) -> AlertPath:
        return self._judge(self._skip(path).wake(self._change))

    def edit(self, before: AlertPath, message: Message) -> AlertPath:
        path = before._replace(options=options_of(before.options, message["options"]))
        options, change = path.options, self._change
        if "rule" in message and (rule := rule_of(message["rule"])).armed_on(change) != path.rule:
            new, old = rule.armed_on(change), path.rule
            if not (isinstance(new, Below) and isinstance(old, Below) and new.target == old.target):
                return self.start(path, rule)
            # Only the ladder is switched, and the drop that was told stays told.
            if new.further != old.further:
                path = path._replace(rule=replace(old, further=new.further))
                path = path._replace(state="fired", further=None) if path.has_told else path
        if path.state == "expired" and not options.has_expired(self._at):
            return self.start(path, self._skip(path).rule)
        if path.state not in LIVE:
            return path
        if path.margin != before.margin and self._skip(path).has_recovered(change):
            return self._skip(path).recover(change)
        return self._resume(path) if before.options.paused and not options.paused else path

    def _resume(self, path: AlertPath) -> AlertPath:
        skipped = self._skip(path)
        if path.state in ("armed", "cooling"):  # "equal" takes the side that it is now on
            skipped = skipped._replace(rule=skipped.rule.armed_on(self._change) or skipped.rule)
        judged = self._judge(skipped)
        if path.has_told and (judged.state, judged.arming) == (path.state, path.arming):
            return path._replace(awaits=judged.awaits)  # a recovery may yet be on its way
        return judged

    def _skip(self, path: AlertPath) -> AlertPath:
        """Changes up to the one that was read are ignored, but a split is never missed."""
        for change in self._subject.changes[path.seen + 1 : self._look.number + 1]:
            if change.split:
                path = path.meet(change)
        return path._replace(seen=self._look.number)

    def _judge(self, path: AlertPath) -> AlertPath:
        if not self._look.fresh:
            matters = path.state == "pending" or not path.options.paused
            fetched = matters and not self._subject.is_symbol
            return path._replace(awaits=self._look.number + 1) if fetched else path
        return path if path.options.has_expired(self._at) else path.meet(self._change)
