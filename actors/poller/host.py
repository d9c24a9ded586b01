"""Runs the poller in the budget's process, since a Ray process of its own would cost memory.

Each has its own loop, epoch and commits, so work on polls never delays the budget's lease.
They start, stop and fail together.
"""

import asyncio

from msgspec.structs import replace

from actors.budget.budget import Budget
from actors.budget.granting import FetcherState
from actors.budget.protocol import Report
from actors.core.actor import Health
from actors.core.context import Context
from actors.core.roster import POLLER
from actors.poller.poller import Poller


class BudgetWithPoller(Budget):
    def __init__(self, name: str, context: Context) -> None:
        super().__init__(name, context)
        self._poller = Poller(POLLER, context, self.budget_for)

    async def run(self) -> None:
        async with asyncio.TaskGroup() as group:
            group.create_task(self._poller.run())
            await super().run()

    async def drain(self) -> bool:
        return await super().drain() | await self._poller.drain()

    def take_report(self, report: Report, fetcher_state: FetcherState, called_s: float) -> None:
        super().take_report(report, fetcher_state, called_s)
        self._poller.receive(report.polled)

    async def wake(self) -> None:
        await super().wake()
        await self._poller.wake()

    async def stop(self) -> None:
        await super().stop()
        await self._poller.stop()

    async def health(self) -> Health:
        own, poller = await super().health(), await self._poller.health()
        return replace(
            own,
            problem=own.problem or poller.problem,
            quiet_s=max(own.quiet_s, poller.quiet_s),
            failing_chores=own.failing_chores + poller.failing_chores,
        )
