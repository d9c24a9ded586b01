"""Finds the handler for a subject. Nothing else in the matcher looks at an id's kind."""

from collections.abc import Iterable

from actors.core.context import Context
from actors.core.turn import Turn
from actors.matcher.handler import Handler
from actors.matcher.items import Items
from actors.matcher.products import Products
from actors.matcher.symbols import Symbols
from lowtide.alerts.alert import Alert
from lowtide.alerts.notification import About
from lowtide.alerts.rules import Rule
from lowtide.alerts.transitions import Latest
from lowtide.changes import Change
from lowtide.ids import kind_of

_HANDLERS: dict[str, type[Handler]] = {"p": Products, "s": Symbols, "i": Items}


class Subjects:
    def __init__(self, turn: Turn, context: Context) -> None:
        self._handlers = {kind: handler(turn, context) for kind, handler in _HANDLERS.items()}
        self._described: dict[tuple[str, int, Rule | None], About] = {}

    def handler(self, id: str) -> Handler:
        return self._handlers[kind_of(id)]

    async def load(self, ids: Iterable[str]) -> None:
        ids = list(ids)
        for kind, handler in self._handlers.items():
            await handler.load([id for id in ids if kind_of(id) == kind])

    async def latest(self, alert: Alert) -> Latest:
        return await self.handler(alert.subject).latest(alert.subject, alert.rule.derived)

    async def describe(self, alert: Alert, change: Change) -> About:
        handler = self.handler(change.subject)
        key = change.subject, change.number, alert.rule if handler.words_depend_on_rule else None
        if change.unconfirmed:  # it has no number of its own to be remembered by
            return await handler.describe(alert.rule, change)
        if key not in self._described:
            self._described[key] = await handler.describe(alert.rule, change)
        return self._described[key]
