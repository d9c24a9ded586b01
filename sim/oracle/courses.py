"""Every course that rules 17 to 21 allow one alert, given its commands and its subject's changes.

A command or a wake-up races with the changes around it, so there can be more than one. Two things
are open: how far the alert had got through the changes by then, and which value the matcher read
for it. The run bounds both, and between commands there is no choice at all.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple, Protocol

from sim.oracle.changes import Change, Look, Message, Spans
from sim.oracle.course import LIVE, Course, options_of
from sim.oracle.rules import Rule, rule_of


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


def courses(
    commands: Sequence[Command], subject: Subject, spans: Spans, early_by: int
) -> list[Course]:
    """`early_by` is how much too soon clocks that disagree can end a wait."""
    possible = [Course(spans)]
    for command in commands:
        before = dict.fromkeys(
            course.through(subject.changes, number)
            for course in possible
            for number in command.matched
        )
        possible = [
            after
            for course in before
            if len(course.notifications) >= command.notified
            for look in command.looks
            for after in _obey(course, command, subject, look, early_by)
        ]
    last = len(subject.changes) - 1
    return list(dict.fromkeys(course.through(subject.changes, last) for course in possible))


def _obey(
    course: Course, command: Command, subject: Subject, look: Look, early_by: int
) -> Iterator[Course]:
    message, state, at = command.message, course.state, command.at
    reading = _Reading(subject, look, at)
    match message["type"]:
        case "Create" if state == "absent":
            alert = message["alert"]
            options = options_of(course.options, alert.get("options", {}))
            created = course._replace(options=options, arming=alert.get("arming", 0))
            yield reading.start(created, rule_of(alert["rule"]))
        case _ if state in ("absent", "deleted", "moved"):
            yield course
        case "Delete":
            yield course._replace(state="deleted")
        case "NotRead" if state == "pending":
            yield course._replace(state="failed")
        case "Moved":
            alert = message["alert"]
            options = options_of(Course(course.spans).options, alert.get("options", {}))
            if (rule_of(alert["rule"]), options) == (course.rule, course.options):
                yield course._replace(state="moved")
        case "Rearm" if course.arming == message["arming"] and (
            state in ("cooling", "done") or course.has_told or course.is_quiet
        ):
            yield reading.arm(course._replace(further=None, day=()))
        case "Edit":
            yield reading.edit(course, message)
        case "Wake":  # which only may have happened here
            yield course
            if state in LIVE and course.options.has_expired(at):
                yield course._replace(state="expired")
            elif course.rests_until is not None and course.rests_until - early_by <= at:
                yield reading.wake(course)
        case _:
            yield course


class _Reading:
    """Rule 19: what follows when the matcher reads the value and its change number together."""

    def __init__(self, subject: Subject, look: Look, at: int) -> None:
        self._subject, self._look, self._at = subject, look, at
        self._change = subject.read(look)

    def start(self, course: Course, rule: Rule) -> Course:
        if rule == Rule():
            return course._replace(rule=rule, state="armed")
        course = self._skip(course)._replace(rule=rule, set_at=self._change.price)
        course = course._replace(further=None, day=())
        if self._look.fresh or self._subject.is_symbol:
            return self.arm(course)
        return self._judge(course._replace(state="pending"))

    def arm(self, course: Course) -> Course:
        return self._judge(self._skip(course).arm(self._change))

    def wake(self, course: Course) -> Course:
        return self._judge(self._skip(course).wake(self._change))

    def edit(self, before: Course, message: Message) -> Course:
        course = before._replace(options=options_of(before.options, message["options"]))
        options, change = course.options, self._change
        if "rule" in message and (rule := rule_of(message["rule"])).armed_on(change) != course.rule:
            return self.start(course, rule)
        if course.state == "expired" and not options.has_expired(self._at):
            return self.start(course, self._skip(course).rule)
        if course.state not in LIVE:
            return course
        if course.margin != before.margin and self._skip(course).has_recovered(change):
            return self._skip(course).recover(change)
        return self._resume(course) if before.options.paused and not options.paused else course

    def _resume(self, course: Course) -> Course:
        skipped = self._skip(course)
        if course.state in ("armed", "cooling"):  # "equal" takes the side that it is now on
            skipped = skipped._replace(rule=skipped.rule.armed_on(self._change) or skipped.rule)
        judged = self._judge(skipped)
        if course.has_told and (judged.state, judged.arming) == (course.state, course.arming):
            return course._replace(awaits=judged.awaits)  # a recovery may yet be on its way
        return judged

    def _skip(self, course: Course) -> Course:
        """Changes up to the one that was read are ignored, but a split is never missed."""
        for change in self._subject.changes[course.seen + 1 : self._look.number + 1]:
            if change.split:
                course = course.meet(change)
        return course._replace(seen=self._look.number)

    def _judge(self, course: Course) -> Course:
        if not self._look.fresh:
            matters = course.state == "pending" or not course.options.paused
            fetched = matters and not self._subject.is_symbol
            return course._replace(awaits=self._look.number + 1) if fetched else course
        return course if course.options.has_expired(self._at) else course.meet(self._change)
