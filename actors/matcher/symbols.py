"""What a matcher needs to know about a symbol."""

from actors.core.context import Context
from actors.core.turn import Turn
from actors.matcher.handler import Handler
from lowtide.alerts.notification import Statement
from lowtide.alerts.rules import Compare, Rule
from lowtide.alerts.transitions import Latest
from lowtide.changes import Change
from lowtide.quotes.indicators import Past
from lowtide.quotes.rules import statement
from storage.tables.symbols import SYMBOLS, Quoted, read_quoted, read_with_closes


class Symbols(Handler):
    streams = True

    def __init__(self, turn: Turn, context: Context) -> None:
        super().__init__(turn, context)
        self._quoted: dict[str, Quoted] = {}
        self._closes: dict[str, list[int]] = {}
        self._latest: dict[tuple[str, str | None], Latest] = {}

    async def load(self, ids: list[str]) -> None:
        self._quoted |= await read_quoted(self.turn.db, set(ids) - self._quoted.keys())

    async def latest(self, id: str, series: str | None) -> Latest:
        """A series that the shard does not derive yet is worked out here from the bars."""
        if (id, series) not in self._latest:
            await self.load([id])
            past = self._quoted[id].symbol.past
            if series is not None and series not in past.series:
                if id not in self._closes:
                    self._quoted[id], self._closes[id] = await read_with_closes(self.turn.db, id)
                past = Past.build([series], self._closes[id])
            symbol, quote = self._quoted[id]
            fresh, splits = quote.is_fresh(self.turn.now), symbol.split_changes()
            self._latest[id, series] = Latest(
                quote.change(past), fresh, fetchable=False, splits=splits
            )
        return self._latest[id, series]

    async def describe(self, rule: Rule, change: Change) -> Statement:
        symbol = await self.turn.get(SYMBOLS, change.subject)
        assert symbol is not None and isinstance(rule, Compare)
        return statement(symbol, rule, change)
