"""A rule on a product in words that follow "when it is", for the app, extension and commands."""

from lowtide.alerts.rules import Below, Low, Move, Priced, Rise, Rule, SoldOut, Stock


def rule_words(rule: Rule, *, has_rung: bool = False) -> str | None:
    """Amounts stay as `{target_cents}` and `{rung_cents}`, for each reader's own number format."""
    target = _target(rule) if isinstance(rule, Priced) else None
    match rule:
        case Below(percent=percent) if percent and not target:
            return f"down {percent.normalize():f}%"
        case Below() if has_rung:
            return f"{{rung_cents}} or less (target {target})"
        case Below():
            return f"{target} or less"
        case Rise():
            return f"over {target}"
        case Stock():
            return f"in stock at {target} or less" if target else "in stock"
        case SoldOut():
            return "sold out"
        case Move(direction=direction, percent=percent):
            way = "up or down" if direction == "any" else direction
            return f"{way} by {percent.normalize():f}% or more" if percent else f"{way} at all"
        case Low(days=days):
            return f"under its {days}-day low" if days else "at a new all-time low"
    return None


def _target(rule: Priced) -> str | None:
    if rule.amount is None:
        return None if rule.target is None else "{target_cents}"
    code = f" {rule.currencies[0]}" if len(rule.currencies) == 1 else ""
    return f"{rule.amount.normalize():f}{code}"
