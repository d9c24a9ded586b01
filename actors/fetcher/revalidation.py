"""One check of a page, made conditional where the shop's validators are believed."""

from msgspec.structs import replace

from actors.budget.protocol import Job, Order, Purpose
from actors.fetcher.visit import Page, Visit
from lowtide.observations import Cause, Failure, Observation, Unchanged, Validators
from lowtide.scheduling import conditional
from lowtide.scheduling.conditional import Condition, Finding, Stamps, Trial


async def fetch(visit: Visit, job: Job, condition: Condition | None = None) -> Page | Failure:
    """The product's page, or the answer of the shop's endpoint under that page's address."""
    headers = condition.headers if condition else {}
    worked = job.order is not None and job.order.worked
    if job.endpoint:
        headers["Accept"] = "application/json"
        page = await visit.page(job.endpoint, headers, purpose=Purpose.SUPPORT, worked=worked)
    else:
        page = await visit.page(job.url, headers, worked=worked)
    if isinstance(page, Failure):
        return page
    if page.response.status == 304 and condition is None:
        return Failure(Cause.UNREACHABLE, "the shop answered HTTP 304 unasked")
    if not job.endpoint:
        return page
    if page.response.body.lstrip().startswith(b"<"):
        return Failure(Cause.UNREADABLE, "the shop's endpoint answered with a page, not JSON")
    return Page(job.url, page.response)


class Revalidation:
    def __init__(self, job: Job, known: Validators | None, now: int) -> None:
        self._job, self._known, self._now = job, known, now
        self._trial: Trial | None = None
        self.findings: list[Finding] = []

    async def ask(self, visit: Visit, order: Order, *, audit: bool) -> Page | Unchanged | Failure:
        """A page with its body, unless a believed validator says that none is needed."""
        known, condition = self._known, None
        if known and not (audit or order.unconditional):
            condition = conditional.condition_for(known.stamps, self._job.terms, self._now)
        page = await fetch(visit, self._job, condition)
        if isinstance(page, Failure) or known is None or condition is None:
            return page
        in_full = page.response.status != 304
        if condition.is_trial:
            self._trial = Trial(condition, in_full)
            return page if in_full else await fetch(visit, self._job)
        if in_full:
            return page
        return Unchanged(known.order, conditional.after_skip(known.stamps, condition.kind))

    def stamp(
        self, result: Observation | Unchanged, values: dict[conditional.Kind, str]
    ) -> Observation | Unchanged:
        """Adds the validators that came with a body, and notes what they proved."""
        known = self._known
        new = result.validators if isinstance(result, Observation) else None
        stamps, self.findings = conditional.after_body(
            known.stamps if known else Stamps(),
            values,
            self._now,
            moved=bool(known and new and known.says != new.says),
            trial=self._trial,
        )
        if isinstance(result, Unchanged):
            return replace(result, stamps=stamps)
        return replace(result, validators=new and replace(new, stamps=stamps))
