"""When a shop's "304 Not Modified" may be believed.

Each kind of validator earns belief at each shop by proofs. One proof has three steps on one page:
the validator holds still while the price does, it moves when the price moves, and a request that
carries the outdated value is answered in full. That request costs nothing at an honest shop, and
it is the only way to catch a cache that answers 304 to everything.
"""

from collections.abc import Mapping
from contextlib import suppress
from email.utils import parsedate_to_datetime
from enum import StrEnum
from typing import NamedTuple

from msgspec import Struct
from msgspec.structs import replace

PROOFS_NEEDED = 3
SKIPS_MAX = 8  # answers of 304 in a row, for one page

_DOUBLINGS_MAX = 5
_VALUE_MAX = 200


class Kind(StrEnum):
    """In order of preference. Each is named as its header is."""

    ETAG = "etag"
    LAST_MODIFIED = "last-modified"


class Stamps(Struct, frozen=True, omit_defaults=True):
    """One page's validators, and what it has shown of them."""

    at: int = 0  # when its body was last seen
    values: dict[Kind, str] = {}
    skipped: int = 0  # answers of 304 since then
    steady: tuple[Kind, ...] = ()  # seen to hold still at this price
    outdated: dict[Kind, str] = {}  # from before the price moved, and still to be tried


class Record(Struct, frozen=True, omit_defaults=True):
    """How one kind of validator has done at one shop."""

    proofs: int = 0  # since the last suspension
    suspensions: int = 0

    @property
    def believed(self) -> bool:
        # A shop that is right about most pages would otherwise be believed again at once.
        return self.proofs >= PROOFS_NEEDED << min(self.suspensions, _DOUBLINGS_MAX)


class Finding(Struct, frozen=True):
    kind: Kind
    right: bool


class Terms(Struct, frozen=True):
    """What a shop's record and settings allow."""

    believed: tuple[Kind, ...] = ()
    tracked_interval: int = 0


class Condition(NamedTuple):
    kind: Kind
    value: str
    is_trial: bool = False  # the value is outdated, so 304 is a wrong answer

    @property
    def headers(self) -> dict[str, str]:
        return {"If-None-Match" if self.kind is Kind.ETAG else "If-Modified-Since": self.value}


def believed(records: Mapping[Kind, Record]) -> tuple[Kind, ...]:
    return tuple(kind for kind in Kind if records.get(kind, Record()).believed)


def weighed(records: Mapping[Kind, Record], finding: Finding) -> dict[Kind, Record]:
    record = records.get(finding.kind, Record())
    if not finding.right:
        record = suspended(record)
    elif not record.believed:
        record = replace(record, proofs=record.proofs + 1)
    return {**records, finding.kind: record}


def suspended(record: Record) -> Record:
    """One fault shows on many pages at once, and counts as one suspension."""
    return Record(0, record.suspensions + record.believed)


def is_audit_due(stamps: Stamps, terms: Terms, now: int) -> bool:
    """At half the interval, because the next check may be as far off as the last one was."""
    return stamps.skipped >= SKIPS_MAX or not 0 <= now - stamps.at < terms.tracked_interval / 2


def condition_for(stamps: Stamps, terms: Terms, now: int) -> Condition | None:
    for kind, value in stamps.outdated.items():
        return Condition(kind, value, is_trial=True)
    if is_audit_due(stamps, terms, now):
        return None
    usable = (kind for kind in terms.believed if kind in stamps.values)
    return next((Condition(kind, stamps.values[kind]) for kind in usable), None)


def values_in(headers: Mapping[str, str]) -> dict[Kind, str]:
    values = {
        kind: value
        for kind in Kind
        if (value := headers.get(kind.value, ""))
        and len(value) <= _VALUE_MAX
        and value.isascii()
        and value.isprintable()
    }
    # A page modified in the second it was served can change again under the same date.
    if values.get(Kind.LAST_MODIFIED) == headers.get("date"):
        values.pop(Kind.LAST_MODIFIED, None)
    return values


def after_skip(stamps: Stamps, kind: Kind) -> Stamps:
    steady = stamps.steady if kind in stamps.steady else (*stamps.steady, kind)
    return replace(stamps, skipped=stamps.skipped + 1, steady=steady)


class Trial(NamedTuple):
    condition: Condition
    answered_in_full: bool


def after_body(
    stamps: Stamps, values: dict[Kind, str], now: int, *, moved: bool, trial: Trial | None
) -> tuple[Stamps, list[Finding]]:
    """`moved`: the page's prices or stock differ from those that `stamps` came with."""
    findings, outdated = [], dict(stamps.outdated)
    if trial is not None:
        kind, value, _ = trial.condition
        del outdated[kind]
        # A page that has gone back to its old price may rightly have its old value again.
        if kind in values and not _matches(kind, value, values[kind]):
            findings.append(Finding(kind, trial.answered_in_full))
    both = [kind for kind in Kind if kind in values and kind in stamps.values]
    held = tuple(kind for kind in both if _matches(kind, stamps.values[kind], values[kind]))
    if not moved:
        return Stamps(now, values, 0, held, outdated), findings
    findings += [Finding(kind, right=False) for kind in held]
    # A value that differs at every request proves nothing by differing once more.
    outdated = {k: stamps.values[k] for k in both if k in stamps.steady and k not in held}
    return Stamps(now, values, 0, (), outdated), findings


def _matches(kind: Kind, sent: str, current: str) -> bool:
    """Whether a server would answer 304 (RFC 9110, 13.1.2 and 13.1.3)."""
    if kind is Kind.ETAG:
        return sent.removeprefix("W/") == current.removeprefix("W/")
    with suppress(ValueError, TypeError, OverflowError):
        return parsedate_to_datetime(current) <= parsedate_to_datetime(sent)
    return sent == current
