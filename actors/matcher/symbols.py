"""What a matcher needs to know about a symbol."""

from actors.core.context import Context
from actors.core.turn import Turn
from lowtide.alerts.notification import Statement
from lowtide.alerts.rules import Compare, Rule
from lowtide.alerts.transitions import Latest
from lowtide.changes import Change
from lowtide.quotes.indicators import Past
from lowtide.quotes.rules import statement
from storage.tables.symbols import SYMBOLS, Quoted, read_quoted, read_with_closes


class Quotes:
    """One turn's view of symbols."""

    def __init__(self, turn: Turn, _: Context) -> None:
        self._turn = turn
        self._quoted: dict[str, Quoted] = {}
        self._closes: dict[str, list[int]] = {}
        self._latest: dict[tuple[str, str | None], Latest] = {}

    async def load(self, ids: list[str]) -> None:
        self._quoted |= await read_quoted(self._turn.db, set(ids) - self._quoted.keys())

    async def latest(self, id: str, series: str | None) -> Latest:
        """A series that the shard has yet to hear of is worked out here, this once."""
        if (id, series) not in self._latest:
            await self.load([id])
            past = self._quoted[id].symbol.past
            if series is not None and series not in past.series:
                if id not in self._closes:
                    self._quoted[id], self._closes[id] = await read_with_closes(self._turn.db, id)
                past = Past.build([series], self._closes[id])
            symbol, quote = self._quoted[id]
            fresh, splits = quote.is_fresh(self._turn.now), symbol.split_changes()
            self._latest[id, series] = Latest(
                quote.change(past), fresh, fetchable=False, splits=splits
            )
        return self._latest[id, series]


async def describe_symbol(turn: Turn, _: Context, rule: Rule, change: Change) -> Statement:
    symbol = await turn.get(SYMBOLS, change.subject)
    assert symbol is not None and isinstance(rule, Compare)
    return statement(symbol, rule, change)
