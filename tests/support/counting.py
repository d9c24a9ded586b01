"""A database in memory that counts its reads, and the rows that they give, by table."""

from collections import Counter

from storage.adapters.memory import MemoryDatabase
from storage.ports import table_and_index


class CountingDatabase(MemoryDatabase):
    def __init__(self):
        super().__init__()
        self.reads, self.rows = Counter(), Counter()

    def _count(self, order, found, rows):
        name = table_and_index(order)[0].name
        self.reads[name] += 1
        self.rows[name] += rows
        return found

    async def get(self, table, keys):
        return self._count(table, found := await super().get(table, keys), len(found))

    async def scan(self, order, span, **how):
        return self._count(order, found := await super().scan(order, span, **how), len(found))

    async def entries(self, order, span, **how):
        return self._count(order, found := await super().entries(order, span, **how), len(found))

    async def entries_each(self, order, ranges, **how):
        found = await super().entries_each(order, ranges, **how)
        return self._count(order, found, sum(map(len, found)))
