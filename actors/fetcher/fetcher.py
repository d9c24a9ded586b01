"""Takes jobs from the budget and puts their outcomes in the log. It stores nothing itself."""

import asyncio
import logging

import msgspec

from actors.budget.protocol import Grants, Job, Order
from actors.core.actor import Actor
from actors.core.appending import append
from actors.core.context import Context, Unreachable
from actors.core.messages import Outcome, ToShard
from actors.core.roster import BUDGET
from actors.core.waiting import Wakeup
from actors.fetcher.checking import check_page
from actors.fetcher.intake import Intake
from actors.fetcher.polling import PollReader
from actors.fetcher.reading import Shortcut, hints_of, read, usable_validators
from actors.fetcher.rendering.renderer import Renderer, needs_browser
from actors.fetcher.revalidation import Revalidation
from actors.fetcher.signing import RequestSigner
from actors.fetcher.tiles import TileReader
from actors.fetcher.tokens import Permit, TokenClient
from actors.fetcher.visit import Page, Visit
from lowtide.observations import Cause, Failure, Observation, Unchanged
from lowtide.scheduling.conditional import values_in
from storage.ports import Unavailable

logger = logging.getLogger(__name__)

_JOBS_MAX = 1000  # counted until the outcome is logged, so fetching pauses when the log does
_BATCH_S = 0.1
_IDLE_WAIT_S = 2.0
_AUDIT_SHARE = 0.02
_PICTURES = {"Accept": "image/webp,image/jpeg,image/png,image/avif,image/gif"}


class Fetcher(Actor):
    def __init__(self, name: str, context: Context) -> None:
        super().__init__(name, context)
        self._signer = RequestSigner(context)
        self._tokens = TokenClient(context.clock)
        self._intake = Intake(context.clock)
        self._tiles = TileReader(context)
        self._polls = PollReader(context, self._tiles)
        self.renderer = Renderer(context)
        self._jobs = 0
        self._outcomes: list[tuple[int, list[ToShard]]] = []
        self._outcome_ready = Wakeup()
        self._log_problem: str | None = None

    async def run(self) -> None:
        async with asyncio.TaskGroup() as group:
            tasks: set[asyncio.Task[None]] = {group.create_task(self._keep_logging())}
            alias = self._new_alias()
            while not self.stopping:
                taken = 0
                report = self._tokens.report()
                report.fetcher = alias
                report.room = min(_JOBS_MAX - self._jobs, self._intake.room)
                report.wait_s = 0 if self._jobs or self.problem else _IDLE_WAIT_S
                try:
                    grants: Grants = await self.context.peers.call(BUDGET, "exchange", report)
                except Unreachable as error:
                    self.beat(f"the budget does not answer: {error}")
                    self._tokens.lost(report)
                    alias = self._new_alias()
                else:
                    self.beat(self._log_problem)
                    self._tokens.receive(grants)
                    taken = len(grants.jobs)
                    self._jobs += taken
                    for job in grants.jobs:
                        task = group.create_task(self._work(job, self._tokens.permit(job.token)))
                        tasks.add(task)
                        task.add_done_callback(tasks.discard)
                await self._intake.pause(taken)
            for task in tasks:
                task.cancel()

    async def picture(self, page_url: str, url: str, bytes_max: int) -> bytes | Failure:
        """Called by a gateway, which keeps pictures to a small share of the shop's limit."""
        self._jobs += 1  # so that its tokens are asked for without delay
        try:
            visit = Visit(self.context, self._tokens, self._signer, self._intake, None)
            found = await visit.named_by(page_url, url, _PICTURES, bytes_max)
        finally:
            self._jobs -= 1
        return found if isinstance(found, Failure) else found.response.body

    def _new_alias(self) -> str:
        return f"{self.name}.{self.context.random.getrandbits(48):x}"

    async def _work(self, job: Job, permit: Permit | Failure) -> None:
        visit = Visit(self.context, self._tokens, self._signer, self._intake, permit)
        order, tokens = job.order, self._tokens
        if order is None:
            tokens.next_report.robots[job.url] = await visit.robots(job.url)
        elif order.poll:
            tokens.next_report.polled[order.product] = await self._polls.poll(visit, order.poll)
        elif order.check is not None:
            checked = await check_page(visit, job, order.check, self.renderer)
            tokens.next_report.checked[order.product] = checked
        else:
            await self._fetch_product(visit, job, order)
            return  # it is finished only once its outcome is logged
        self._finish([job.id])

    async def _fetch_product(self, visit: Visit, job: Job, order: Order) -> None:
        try:
            seen = await self.observe(visit, job, order)
            msgspec.json.encode(seen)  # fails here, rather than with its whole batch at every retry
        except Exception:
            # One strange page must not take every other request down with the actor.
            logger.exception("could not process %s", job.url)
            seen = Failure(Cause.UNREADABLE, "the page could not be processed")
        now = self.context.clock.now()
        lists, tiles = None, list[ToShard]()
        if visit.last_page and not isinstance(seen, Failure):
            lists, tiles = await self._tiles.beside_product(visit.last_page, order, job.hints)
        outcome = Outcome(order.product, order.number, now, seen, job.fetch_generation, lists=lists)
        self._outcomes.append((job.id, [outcome, *tiles]))
        self._outcome_ready.set()

    async def observe(
        self, visit: Visit, job: Job, order: Order
    ) -> Observation | Unchanged | Failure:
        hints = hints_of(order, job.hints)
        known = usable_validators(order, hints)
        audit = self.context.random.random() < _AUDIT_SHARE or job.in_full
        check = Revalidation(job, known, self.context.clock.now())
        page = await check.ask(visit, order, audit=audit)
        if isinstance(page, Unchanged):
            self._tokens.next_report.answered.add(job.shop)
        if not isinstance(page, Page):
            return page
        shortcut = Shortcut.of(job, known, audit=audit)
        result, missed_layout = await read(page, order, known, hints, shortcut, self._intake)
        if missed_layout is not None:
            self._tokens.next_report.shortcut_failed.add((job.shop, missed_layout))
        if isinstance(result, Failure) and result.cause is Cause.BLOCKED:
            visit.pushed_back(page)
        else:
            self._tokens.next_report.answered.add(job.shop)
        if not isinstance(result, Failure):
            # Another shop's validators, after a redirect, are no part of this one's record.
            is_own = self.context.settings.shop_for(page.url).name == job.shop
            result = check.stamp(result, values_in(page.response.headers) if is_own else {})
            self._tokens.next_report.findings += [(job.shop, each) for each in check.findings]
        if not needs_browser(job, result):
            return result
        drawn = await self.renderer.render(visit, page, hints)
        if isinstance(drawn, Failure):
            return drawn
        # The plain page can stay the same while the price that it loads moves.
        result, _ = await read(drawn, order, None, hints, Shortcut.OFF, self._intake)
        return result

    def _finish(self, jobs: list[int]) -> None:
        self._tokens.next_report.finished += jobs
        self._jobs -= len(jobs)

    async def _keep_logging(self) -> None:
        while True:
            if not self._outcomes:
                await self._outcome_ready.wait(60)
                continue
            batch, context = self._outcomes[:], self.context
            outcomes = [each for _, messages in batch for each in messages]
            try:
                await append(context.log, context.roster, context.peers, outcomes)
            except Unavailable as error:
                self._log_problem = str(error)
            else:
                self._log_problem = None
                del self._outcomes[: len(batch)]
                self._finish([job for job, _ in batch])
            await asyncio.sleep(_BATCH_S)
            await self._intake.catch_up()
