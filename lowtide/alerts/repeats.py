"""Whether a new alert only repeats one that its user already has."""

from msgspec.structs import replace

from lowtide.alerts.alert import Alert, State
from lowtide.alerts.rules import Below, Move, Priced, Rule
from lowtide.changes import Change
from lowtide.times import MINUTE

_RETRY_WITHIN = 5 * MINUTE


def repeats(new: Alert, old: Alert, latest: Change | None) -> bool:
    """It would fire with `old`, to the same channels, and brings no note or tag of its own."""
    # One that fires only once may be done before a lost answer is asked for again.
    just_done = old.state is State.DONE and new.created_at - old.created_at < _RETRY_WITHIN
    wanted, held = new.options, old.options
    return (
        (old.watching or just_done)
        and _same_rule(new.rule, old.rule, latest)
        and set(new.channels) == set(old.channels)
        and wanted.note in ("", held.note)
        and set(wanted.tags) <= set(held.tags)
        and replace(wanted, note=held.note, tags=held.tags) == held
    )


def _same_rule(new: Rule, old: Rule, latest: Change | None) -> bool:
    if new == old or latest is None:
        return new == old
    if isinstance(new, Priced) and new.currencies and latest.currency not in new.currencies:
        return False
    return _fixed(new, latest) == _fixed(old, latest)


def _fixed(rule: Rule, latest: Change) -> Rule:
    """In numbers, however it was asked for."""
    if isinstance(rule, Move):
        return rule.without_base()
    fixed = rule.resolve(latest) or rule
    return replace(fixed, percent=None) if isinstance(fixed, Below) and fixed.target else fixed
