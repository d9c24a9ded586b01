"""One alert that nobody edits and that meets every change in time, so it has only one path."""

from sim.oracle.alert_path import AlertPath, Options
from sim.oracle.changes import Change, Spans
from sim.oracle.rules import Rule

_USUAL_SPANS, _USUAL_OPTIONS = Spans(), Options()


class Follower:
    def __init__(
        self,
        rule: Rule,
        set_on: Change,
        options: Options = _USUAL_OPTIONS,
        fresh_for: int | None = None,
    ) -> None:
        """`set_on` is too old to fire it. Later values are fresh for `fresh_for`, or for ever."""
        self.path = AlertPath(_USUAL_SPANS, rule, options).arm(set_on)
        self.told: list[Change] = []
        self._latest = set_on
        self._fresh_for = fresh_for
        self._rests_until: int | None = None

    def meet(self, change: Change) -> None:
        self.wait(change.at)
        self._latest = change
        self._take(self.path.meet(change))

    def wait(self, until: int) -> None:
        """A condition that holds when a wait ends fires then, if the value is fresh."""
        while (end := self._rests_until) is not None and end <= until:
            latest = self._latest._replace(moved=False)
            woken = self.path.wake(latest)
            fresh = self._fresh_for is None or end - latest.at <= self._fresh_for
            self._take(woken.meet(latest) if fresh else woken)

    def _take(self, path: AlertPath) -> None:
        if path is self.path:
            return
        if len(path.notifications) > len(self.path.notifications):
            self.told.append(self._latest)
        self.path, self._rests_until = path, path.rests_until
