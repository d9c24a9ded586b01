"""Tells what each amount is: the price, or a list price, a saving, an instalment and so on."""

import re
from itertools import islice, pairwise

from lowtide.reading.amounts import RANGE_WORDS, is_tax, tidy
from lowtide.reading.visible.mentions import Mention
from lowtide.reading.visible.related import in_cards, mark_related_sections
from lowtide.reading.visible.surroundings import BLOCKS, Element, Surroundings
from lowtide.reading.visible.text import Text
from lowtide.reading.words import AFTER, BEFORE, PAGE, fold

PROSE_LENGTH = 45  # an amount among more characters than this is part of a sentence

_STYLED_MAX = 12
_CLASS_WORDS = {
    "list": r"old|was|strike\w*|struck|crossed|line ?through|compare|rrp|msrp|uvp|mrp|previous"
    r"|before|barre|list ?price|price list|oldprice|wasprice|basis price|non sale|former"
    r"|price(?:old|was|before)|(?:market|strike|compare|prev) ?price|streich\w*|alter preis"
    r"|ancien|antigo|anterior|tachado|riscado|barrato|vecchio|stara|puvodni|eski|oude?"
    r"|omnibus",
    "regular": r"regular|original|orig|retail|standard|normal|base|full",
    "saving": r"sav(?:e|ed|ings?)|yousave|discount (?:amount|value)|economy|cashback|bonus|points",
    "instalment": r"instal+ments?|monthly|per month|financ\w+|klarna|afterpay|affirm"
    r"|parcel\w+|leasing",
    "member": r"members?|club|loyalty|subscription|subscribe",
    "unit": r"per (?:unit|kg|kilo|litre|liter)|unit price|price unit|ppu|grundpreis",
    "shipping": r"shipping|delivery|ecotax",
    "bulk": r"tier prices?|prices? tier",
    "extra": r"warranty|insurance|protection|gift ?wrap\w*|surcharge",
    "coupon": r"coupon|voucher",
    "used": r"used|refurbished|open box",
    "other": r"skeleton|shimmer",
    "pretax": r"(?:excl\w*|ex|exc) (?:tax|vat|gst)|netto|price net|net price",
}
_BY_CLASS = re.compile(
    r"\b(?:" + "|".join(f"(?P<{label}>{words})" for label, words in _CLASS_WORDS.items()) + r")\b"
)
_CURRENT_CLASS = re.compile(r"\b(?:current|now|final|special|sales?|actual|new|our|main|primary)\b")
_PER_UNIT = re.compile(
    r"(?:/|per |pro |par |por |al |le |au |je |za |за )\s?(?:1|10|100|1000)? ?"
    r"(?:k?g|kilo\w*|[mc]?l|lit\w+|(?:fl\.? ?)?oz|ounce|lbs?|count"
    r"|m[²2]?|sq\.? ?\w+|кг|л|wash|load)\b"
)
_BULK = re.compile(r"^(?:buy |any )?(?:[2-9]|\d\d+)(?:\+| or more(?: for)?| for| für| pour| voor)$")
_TIMES = re.compile(r"(?:\b\d{1,2} ?[x×](?: de| of| sans frais)?)$")
# Words that name what an amount is not: "Non-members", "Price (excl. delivery)".
_DENIED = re.compile(
    r"\bnon[- ]?members?\b|\((?:ex|in)[ck]l\S* (?:delivery|shipping|versand)\w*\)"
    r"|\b(?:without|ohne|sans|sin|senza|zonder|bez|без) (?!vat|mwst|iva|dph|ндс|ддс|пдв|p[dv])\S+"
)
_MODIFIED = re.compile(r"\b(?:has|with|no|show|text(?! strike| line)|font|w|h) \w+")
_PERCENT = re.compile(r"(\d{1,2})(?:[.,]\d+)? ?%")
_BADGE = re.compile(
    r"%|\d$|review|wish ?list|rate this|free|gratis|gratuit|kostenlos|darmow|zdarma|бесплатн|無料",
    re.IGNORECASE,
)
_ALSO_UNITS = {"r", "ft", "sr", "dt", "kd", "bd", "qr", "jd", "dh", "tk", "rm", "kn", "tl", "din"}
_ALSO_UNITS |= {"lek", "р"}
_SALE_CLASS = re.compile(r"\b(?:sales?|special|discounted|reduced|now|new|final|promo|offer)\b")


def label_mentions(mentions: list[Mention], text: Text, around: Surroundings) -> None:
    """Labels mentions, which must be in the page's order."""
    used = {index for mention in mentions for index in range(mention.first, mention.last + 1)}
    cards = in_cards(mentions, around)
    own = [m for m in mentions if not (m.element.region or m in cards)]
    # Style sheets matter only where they may tell two amounts apart.
    for mention in own[:_STYLED_MAX] if len({m.amount for m in own}) > 1 else ():
        around.apply_styles(mention.element)
    for mention in mentions:
        element = mention.element
        if element.region or mention in cards:
            mention.label = "other" if element.region == "chrome" else "related"
        elif element.struck:
            mention.label, mention.labelled_by = "list", "markup"
        else:
            before, after = words_beside(mention, text, around, used)
            before = _column_heading(element) or before
            mention.caption = before
            mention.taxed = bool(PAGE["taxed"].search(f"{before[-12:]} {after[:25]}"))
            worded, classed = by_words(mention, before, after), by_class(element)
            mention.label = worded or classed or "current"
            mention.labelled_by = "words" if worded else "class" if classed else ""
            if worded and not classed and not by_words(mention, "", after):
                mention.doubtful = _is_doubtful(mention, text, around)
    mark_lookalikes(mentions)
    _mark_conversions(mentions, text)
    mark_ranges(mentions, text)
    compare_neighbours(mentions, text)
    mark_taxed(mentions)
    _mark_explained(mentions)
    mark_related_sections(mentions)


def _is_doubtful(mention: Mention, text: Text, around: Surroundings) -> bool:
    """Whether the words before an amount may be a badge of their own, or just name the price."""
    if mention.label == "list" and PAGE["nominal"].search(mention.caption):
        return True
    if mention.before or not mention.caption or leads_on(mention.caption):
        return False
    apart = around.of(text.nodes[mention.first - 1]).lineage(2)
    is_line = any(e.tag in BLOCKS and e not in mention.element.lineage(4) for e in apart)
    return is_line and mention.label in ("list", "saving", "shipping", "extra")


def words_beside(
    mention: Mention, text: Text, around: Surroundings, used: set[int]
) -> tuple[str, str]:
    """The words on each side: in its own text, or else in a close piece that is only a caption."""

    def steps(index: int) -> int:
        if not 0 <= index < len(text.pieces):
            return 99
        return mention.element.steps_to(around.of(text.nodes[index]))

    def is_tail(words: Element, following: int) -> bool:
        """Whether words between two amounts go with the first."""
        own, other = mention.element, around.of(text.nodes[following])
        return words.depth > own.depth or words.shared_depth(own) > words.shared_depth(other)

    def caption(index: int, beyond: int) -> str:
        if index in used or steps(index) > 4 or len(words := tidy(text.pieces[index][:999])) > 80:
            return ""
        element = around.of(text.nodes[index])
        if element.holds_title or element.tag == "h1" or element.hidden != mention.element.hidden:
            return words if element is mention.element and element.tag != "h1" else ""
        if element.in_control and not mention.element.in_control:
            return ""
        if beyond in used and element.steps_to(around.of(text.nodes[beyond])) < steps(index):
            return ""  # it is the caption of the amount on its other side
        if index < mention.first:
            # A badge such as "Save 20%" or "Free delivery" is complete without the amount.
            if _BADGE.search(words) and not leads_on(words):
                return ""
            return words if len(words) < 30 or words.endswith(":") or steps(index) <= 1 else ""
        if words.startswith("/") or AFTER["pre-tax"].begins(fold(words).lstrip("(")):
            return words
        if element is mention.element.parent and AFTER["other"].begins(fold(words)):
            return words  # the rest of a sentence
        if words.endswith(":") or (beyond in used and not is_tail(element, beyond)):
            return ""
        inline = element.tag not in BLOCKS or element is mention.element.parent
        per = _PER_UNIT.match(fold(words)) or AFTER["instalment"].begins(fold(words))
        is_close = inline and steps(index) <= 2
        is_close &= "%" not in words or PAGE["taxed"].begins(fold(words))
        # "$5 shipping" is a caption; "Shipping is added at checkout" is a remark.
        is_remark = words.count(" ") > 2 and any(
            AFTER[label].begins(fold(words)) for label in ("shipping", "saving")
        )
        return words if per or (is_close and not is_remark) else ""

    before = mention.before.strip("(") or caption(mention.first - 1, mention.first - 2)
    after = mention.after.strip("*") or caption(mention.last + 1, mention.last + 2)
    if after == "/":
        after += tidy("".join(text.pieces[mention.last + 1 + (not mention.after) :][:1]))
    return fold(before), fold(after).lstrip("*( ")


def leads_on(words: str) -> bool:
    last = fold(words).rpartition(" ")[2]
    return words.endswith(":") or bool(_TIMES.search(words)) or PAGE["leads_on"].fills(last)


def _column_heading(element: Element) -> str:
    """In a table with a row of headings, the words beside an amount are another column's."""
    cell = next((each for each in element.lineage(3) if each.tag == "td"), None)
    if cell is None or cell.parent is None or cell.parent.parent is None:
        return ""
    table = cell.parent.parent.node.parent
    top = table.css_first("tr") if table is not None and table.tag == "table" else None
    headings = list(islice(top.iter(), 12)) if top is not None else []
    cells = [node.mem_id for node in islice(cell.parent.node.iter(), 12)]
    if len(headings) != len(cells) or any(node.tag != "th" for node in headings):
        return ""
    by_cell = dict(zip(cells, headings, strict=True))
    heading = by_cell.get(cell.node.mem_id)
    return fold(tidy(heading.text()[:80])) if heading is not None else ""


def by_words(mention: Mention, before: str, after: str) -> str | None:
    if label := by_phrases(before, after, mention.before, followed=mention.followed):
        return label
    is_prose = len(mention.before) + len(mention.after) > PROSE_LENGTH
    return "other" if is_prose and (mention.before or not mention.in_price_element) else None


def by_phrases(before: str, after: str, own_before: str, *, followed: bool) -> str | None:
    """`own_before` is what precedes the amount in its own text."""
    if _PER_UNIT.match(after):
        return "unit"
    if _TIMES.search(before) or re.match(r"[x×] ?(?!1\b)\d", after):
        return "instalment"
    if own_before.endswith(("-", "−")) and own_before == before and len(before) == 1:
        return "saving"
    if _BULK.search(before):
        return "bulk"
    if own_before.endswith("+"):
        return "extra"
    # In "$30 was $40", the word is the second amount's.
    if after and not (followed and _only_introduces(after)):
        for label, phrases in AFTER.items():
            anywhere = label in ("member", "coupon") and len(after) < 70
            if phrases.search(_DENIED.sub("", after)[:30]) if anywhere else phrases.begins(after):
                return label
    if before:
        # The phrase nearest to the amount describes it: "Was $20, now $15".
        near = _DENIED.sub("", before[-45:])
        found = [(m.end(), m[0], label) for label, of in BEFORE.items() if (m := of.search(near))]
        # Alone, "de" names a former price; in "12 cuotas de" it only joins.
        if found := [each for each in found if not PAGE["leads_on"].fills(each[1])] or found:
            label = max(found, key=lambda each: (each[0], len(each[1]), each[2]))[2]
            others = [other for *_, other in found if other in ("member", "used", "coupon")]
            return others[0] if others else label
    return None


def _only_introduces(words: str) -> bool:
    labels = ("list", "member", "used")
    return words.endswith(":") or any(BEFORE[label].fills(words.strip("() ")) for label in labels)


def by_class(element: Element) -> str | None:
    """The nearest element that says anything decides, since a wrapper may hold several prices."""
    for level, each in enumerate(element.lineage(4)):
        words = _MODIFIED.sub("", each.words)
        found = {match.lastgroup for match in _BY_CLASS.finditer(words)}
        if level > 1 and "list" in found and len(each.node.text(strip=True)) > 30:
            found.remove("list")
        if definite := sorted(str(label) for label in found - {"regular"}):
            return definite[0].replace("pretax", "pre-tax")
        if _CURRENT_CLASS.search(words):
            return None
        if found:
            return "regular"
    return None


def mark_lookalikes(mentions: list[Mention]) -> None:
    """Beside real money, "10 ft" is not forints and "R5" is not rand."""
    current = [mention for mention in mentions if mention.label == "current" and mention.mark]
    doubtful = [m for m in current if (m.mark or "").lower() in _ALSO_UNITS]
    if len(doubtful) < len(current):
        for mention in doubtful:
            if not mention.in_price_element:
                mention.label = "other"


def _mark_conversions(mentions: list[Mention], text: Text) -> None:
    """An amount in another currency, in brackets or after a slash, repeats the one before it."""
    for earlier, later in pairwise(mentions):
        between = "".join(text.pieces[earlier.last + 1 : later.first]).strip() + later.before
        is_pair = earlier.mark and later.mark and earlier.currency != later.currency
        if (
            is_pair
            and later.label == "current"
            and between in ("(", "/", "|", "≈", "(≈", "~", "(~")
        ):
            later.label = "other"


def mark_ranges(mentions: list[Mention], text: Text) -> None:
    for earlier, later in pairwise(mentions):
        between = "".join(text.pieces[earlier.last + 1 : later.first]).strip() or later.before
        rises = earlier.amount < later.amount and later.first - earlier.last <= 2
        if rises and between in RANGE_WORDS and earlier.label in ("current", "regular"):
            earlier.label, later.label = "from", "other"


def compare_neighbours(mentions: list[Mention], text: Text) -> None:
    """Settles what only a second amount can: a "regular" price is the price unless undercut."""
    prices = [m for m in mentions if m.label in ("current", "regular") and m.amount]
    for earlier, later in pairwise([m for m in prices if not m.element.hidden]):
        low, high = sorted((earlier, later), key=lambda mention: mention.amount)
        if low.amount == high.amount or low.currency != high.currency or not low.mark:
            continue
        if later.first - earlier.last > 4 or low.element.steps_to(high.element) > 5:
            continue
        cut = 100 * (1 - low.amount / high.amount)
        stated = states_cut(text, low, high)
        lone_pair = later.first - earlier.last <= 1 and not (low.before or low.after or high.after)
        # A former price is set apart by its markup. Two like lines are two offers.
        a, b = low.element, high.element
        are_lines = a is not b and a.tag in BLOCKS and (a.tag, a.classes) == (b.tag, b.classes)
        if lone_pair and 2 < cut < 75 and not are_lines and not _are_controls(a, b):
            low.undercuts = True
            stated |= _is_named_sale(low) and not _is_named_sale(high)
        if stated or (high.label == "regular" and low.label == "current" and cut < 85):
            for twin in prices:
                if twin.amount == high.amount and abs(twin.first - high.first) <= 4:
                    twin.label = "list"
    for mention in mentions:
        if mention.label == "regular":
            mention.label = "current"


def _are_controls(one: Element, other: Element) -> bool:
    """Whether each amount is on a button of its own."""
    shared = one.shared_depth(other)
    return all(
        any(box.tag == "button" and box.depth > shared for box in each.lineage(3))
        for each in (one, other)
    )


def mark_taxed(mentions: list[Mention]) -> None:
    """Two amounts that differ by a rate of tax, of which the higher is said to include it."""
    prices = [m for m in mentions if m.label in ("current", "pre-tax", "unit") and m.mark]
    for earlier, later in pairwise(m for m in prices if not m.element.hidden):
        low, high = sorted((earlier, later), key=lambda mention: mention.amount)
        if later.first - earlier.last > 4 or low.element.steps_to(high.element) > 4:
            continue
        # In one text, the words between them are taken for those of both.
        is_net = low.label != "unit" and (not low.taxed or low.index == high.index)
        if is_net and high.taxed and low.amount and is_tax(low.amount, high.amount):
            low.label = "pre-tax"
            high.label = high.label if _PER_UNIT.match(fold(high.after)) else "current"


def _mark_explained(mentions: list[Mention]) -> None:
    """Of two likely prices, one may be explained by the other's words or by a stated saving."""
    prices = [m for m in mentions if m.label == "current" and m.mark and not m.element.hidden]
    savings = {mention.amount for mention in mentions if mention.label == "saving"}
    for earlier, later in pairwise(prices):
        low, high = sorted((earlier, later), key=lambda mention: mention.amount)
        if not 0 < low.amount < high.amount or low.currency != high.currency:
            continue
        if later.first - earlier.last > 4 or low.element.steps_to(high.element) > 4:
            continue
        named = BEFORE["current"].search(low.caption)
        replaces = low is later and named and named[0] == low.caption.rstrip(": ") and not low.after
        if high.amount - low.amount in savings or (
            replaces and not BEFORE["current"].search(high.caption) and low.amount > high.amount / 5
        ):
            high.label = "list"


def states_cut(text: Text, low: Mention, high: Mention) -> bool:
    """Whether a percentage nearby is just what separates two amounts."""
    start, end = min(low.first, high.first), max(low.last, high.last)
    nearby = " ".join(text.pieces[max(start - 2, 0) : end + 4])[:500]
    cut = 100 * (1 - low.amount / high.amount)
    return any(abs(int(percent) - cut) <= 1 for percent in _PERCENT.findall(nearby))


def _is_named_sale(mention: Mention) -> bool:
    return any(_SALE_CLASS.search(element.words) for element in mention.element.lineage(2))
