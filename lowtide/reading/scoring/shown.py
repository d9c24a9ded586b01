"""The features of an amount as the page shows it: its place, markup, words and neighbours."""

import re

from lowtide.reading.amounts import is_tax
from lowtide.reading.parsing.page import Page
from lowtide.reading.scoring.captions import AMOUNT, CaptionModel, caption_of
from lowtide.reading.scoring.unfamiliar import Standing, may_stand, unexplained
from lowtide.reading.visible.labels import states_cut
from lowtide.reading.visible.mentions import Mention
from lowtide.reading.visible.surroundings import Element
from lowtide.reading.visible.view import View
from lowtide.reading.words import PAGE, fold

Features = dict[str, float]

_PRICE_LABELS = ("current", "from")
_NEAR = 8  # pieces of text
_OPTION_CLASS = re.compile(r"\b(?:options?|services?|badge|total|promo|banner|note|hint|bundle)\b")
_MAIN_CLASS = re.compile(
    r"\b(?:current|now|final|special|sales?|actual|our|main|primary|product|large|big|xl)\b"
)
_CHOSEN_CLASS = re.compile(r"(?<!not )(?<!un )\b(?:active|selected|checked|chosen)\b")
_STATES = ("aria-checked", "aria-selected", "aria-pressed", "aria-current")
_EMPHASIS = ("b", "strong", "big", "ins", "h2", "h3")


class Shown:
    """What the amounts that may be the product's own have in common, worked out once."""

    def __init__(self, view: View, caption_model: CaptionModel) -> None:
        self._view = view
        self.own = [m for m in view.mentions if m.label != "related" and not m.element.region]
        self.own = [m for m in self.own if m.amount]
        self._taken = taken = {index for m in view.mentions for index in range(m.first, m.last + 1)}
        taken.update(view.titles, view.signs.buttons)
        self.captions = {m: caption_of(m, view, taken, caption_model) for m in self.own}
        self._choices = {m: _choice_of(m.element, view.around.page) for m in self.own}
        self._formers = {m: self._former(m) for m in self.own}
        self._standings = {
            m: Standing(m, self.captions[m], self._choices[m], bool(self._formers[m]))
            for m in self.own
        }
        start = min(view.titles, default=0) - 2
        # Those that nothing speaks against.
        self.plain = [
            m
            for m in self.own
            if m.label in _PRICE_LABELS and not m.element.hidden and self._choices[m] >= 0
            if self.captions[m].doubt < (0.3 if self.captions[m].is_own else 0.6)
        ]
        self.plain = [m for m in self.plain if m.mark] or self.plain
        under_title = [m for m in self.plain if m.index >= start]
        self.first = next((m for m in under_title if not m.element.in_picker), None)
        self.first = self.first or next(iter(under_title or self.plain[-1:]), None)
        buttons = view.signs.live_buttons
        self._box_end = next((i for i in buttons if self.first and i > self.first.index), None)

    def features(self, mention: Mention) -> Features:
        if mention not in self.captions:
            return {"elsewhere on the page": 1}
        rivals = [m for m in self.plain if m.amount != mention.amount]
        return (
            self._place(mention)
            | self._markup(mention, rivals)
            | self._words(mention, rivals)
            | self._neighbours(mention, rivals)
            | self._unexplained(mention, rivals)
        )

    def _place(self, mention: Mention) -> Features:
        view, index = self._view, mention.index
        gaps = [index - title for title in view.titles]
        steps = min((mention.element.steps_to(view.element_at(t)) for t in view.titles), default=99)
        to_buttons = [button - index for button in view.signs.buttons]
        by_button = max((1 / (1 + max(g / 20, -g / 4)) for g in to_buttons), default=0)
        is_first = self.first is not None and mention.amount == self.first.amount
        notices = view.signs.sold_out
        notices = [] if notices and view.signs_near(mention).buttons else notices
        return {
            "shown": 1,
            "close to the title": max((1 / (1 + max(g / 30, -g / 8)) for g in gaps), default=0),
            "above the title": bool(gaps) and max(gaps) < 0,
            "in the title's box": steps <= 6,
            "close to a buy button": by_button,
            "close to a buy button, with no title": by_button * (not gaps),
            "first plain amount": is_first and mention in self.plain,
            "well after the first plain amount": self.first is not None
            and not is_first
            and index > self.first.index + _NEAR,
            "after the buy box": bool(self._box_end and index > self._box_end and not is_first),
            "well after a sold-out notice": bool(notices) and index > notices[0] + 3,
            "under another name, after a sold-out notice": self._is_offered_instead(mention),
        }

    def _is_offered_instead(self, mention: Mention) -> bool:
        """Whether a notice comes first, and then a box that names something and gives its price."""
        view, first = self._view, mention.first
        notice = next(iter(view.signs.sold_out), first)
        if notice >= first - 1 or first - 1 in self._taken or mention.caption.endswith(":"):
            return False
        name, depth = view.element_at(first - 1), mention.element.shared_depth
        is_name = " " in view.text.pieces[first - 1].strip() and mention.label == "current"
        is_name &= not (name.hidden or PAGE["price"].search(fold(view.text.pieces[first - 1][:99])))
        is_boxed = depth(name) > depth(view.element_at(notice))
        return is_name and is_boxed and notice > min(view.titles, default=0)

    def _markup(self, mention: Mention, rivals: list[Mention]) -> Features:
        element, choice = mention.element, self._choices[mention]
        lineage, is_named = element.lineage(3), mention.in_price_element
        names = " ".join(each.words for each in lineage)
        return {
            "in a price element": is_named,
            "only rivals are in price elements": not is_named
            and any(m.in_price_element for m in rivals),
            "class of a main price": is_named and bool(_MAIN_CLASS.search(names)),
            "class of an option": bool(_OPTION_CLASS.search(names)),
            "emphasised": any(e.tag in _EMPHASIS for e in lineage),
            "small print": any(e.tag == "small" for e in lineage),
            "no currency mark": not mention.mark,
            "no mark, unlike a rival": not mention.mark and any(m.mark for m in rivals),
            "hidden": element.hidden,
            "hidden, unlike a rival": element.hidden and bool(rivals),
            "in a picker": element.in_picker and choice <= 0,
            "checked": choice > 0,
            "not checked": choice < 0 or (not choice and self._is_passed_over(mention)),
        }

    def _is_passed_over(self, mention: Mention) -> bool:
        return any(
            choice > 0 and other.amount != mention.amount and _are_alike(mention, other)
            for other, choice in self._choices.items()
        )

    def _words(self, mention: Mention, rivals: list[Mention]) -> Features:
        words, is_own, doubt, _ = self.captions[mention]
        where = "on its line" if is_own else "nearby"
        is_bare_rival = any(
            not self.captions[m].is_own or self.captions[m].doubt < -0.5 for m in rivals
        )
        # A remark may follow the price, but no other amount stands beside a former price.
        doubt = min(doubt, 0) if self._formers[mention] and words.startswith(AMOUNT) else doubt
        features: Features = {
            f"words {where} speak against it": max(doubt, 0),
            f"words {where} name a price": max(-doubt, 0),
            "words speak against it, and not a rival": max(doubt, 0) * bool(rivals),
            "unknown words, unlike a rival": is_own * is_bare_rival * min(1 + doubt, 1),
            "in a sentence": is_own * min(len(words) / 60, 1),
            "words name a price, with no title": max(-doubt, 0) * (not self._view.titles),
            "said to include tax": mention.taxed,
        }
        if mention.label == "from":
            features["low end of a range"] = 1
        elif mention.label != "current":
            features |= {
                "labelled as not the price": 1,
                f"labelled {mention.label}": 1,
                f"labelled by {mention.labelled_by or 'its neighbours'}": 1,
                "label may be wrong": mention.doubtful,
                "labelled, but the only price": may_stand(mention) and self._stands_alone(mention),
            }
        return features

    def _stands_alone(self, mention: Mention) -> bool:
        shown = [m for m in self.own if not m.element.hidden and m.label != "shipping"]
        rivals = [m for m in self.plain if m.amount != mention.amount]
        return not rivals and all(m.amount == mention.amount for m in shown[:1])

    def _neighbours(self, mention: Mention, rivals: list[Mention]) -> Features:
        amount = mention.amount
        near = [m for m in self.own if abs(m.index - mention.index) <= _NEAR and m is not mention]
        higher = [m for m in near if m.label == "list" and m.amount > amount]
        former = self._formers[mention]
        savings = {m.amount for m in near if m.label == "saving"}
        close = [m for m in rivals if m in near and m.currency == mention.currency]
        if self._box_end and mention.index < self._box_end:
            close = [m for m in close if m.index < self._box_end]
        twins = {m.amount for m in rivals if _are_alike(mention, m)}
        is_tied = any(self._ties(mention, m) for m in close)
        return {
            "beside a former price": bool(former),
            "a stated cut leads to it": any(states_cut(self._view.text, mention, m) for m in former)
            or any(m.amount - amount in savings for m in higher),
            "undercuts its neighbour": self.undercuts(mention),
            "undercut by its neighbour": any(
                self.undercuts(m) and m.amount < amount for m in close
            ),
            "a neighbour plus tax": any(
                m.label == "pre-tax" and is_tax(m.amount, amount) for m in near
            ),
            "a fraction of a neighbour": any(m.amount > 4 * amount for m in close),
            "shown twice": any(m.amount == amount and m is not mention for m in self.plain),
            "one of many alike": min(max(len(twins) - 1, 0) / 3, 1),
            "first of equals": is_tied and mention is self.first,
            "has an equal": is_tied,
        }

    def _unexplained(self, mention: Mention, rivals: list[Mention]) -> Features:
        start, end = min(self._view.titles, default=0) - 2, self._box_end or 0
        near = (m for m in self.own if abs(m.index - mention.index) <= _NEAR)
        higher = [m for m in near if m.amount > mention.amount and not m.element.hidden]
        # Slight doubt about unknown words is chance, and rules no higher amount out.
        doubted = (m for m in higher if m.label == "current" and self.captions[m].is_guessed)
        in_box = [
            self._standings[m]
            for m in (*rivals, *doubted)
            if m.currency == mention.currency
            if start <= m.index < end or (not end and abs(m.index - mention.index) <= _NEAR)
        ]
        return unexplained(self._standings[mention], in_box, higher, self._view)

    def undercuts(self, mention: Mention) -> bool:
        """Whether it stands right beside a higher amount, with no words to say why."""
        return mention.undercuts and not self.captions[mention].is_own

    def _former(self, mention: Mention) -> list[Mention]:
        near = (m for m in self.own if abs(m.index - mention.index) <= 3)
        return [m for m in near if m.label == "list" and 1 < m.amount / mention.amount < 5]

    def _ties(self, one: Mention, other: Mention) -> bool:
        """Whether nothing but their order tells two amounts apart."""
        return (
            one in self.plain
            and not (self.undercuts(one) or self.undercuts(other))
            and self._choices[one] == self._choices[other]
            and one.in_price_element == other.in_price_element
            and (_are_alike(one, other) or not one.in_price_element)
            and self.captions[one].is_own == self.captions[other].is_own
            and abs(self.captions[one].doubt - self.captions[other].doubt) < 0.5
        )


def _are_alike(one: Mention, other: Mention) -> bool:
    a, b = one.element, other.element
    return (a.depth, a.tag, a.classes) == (b.depth, b.tag, b.classes)


def _choice_of(element: Element, page: Page) -> int:
    """1 in a checked or selected option, -1 in one that is not, and 0 outside any."""
    for box in element.lineage(4):
        attributes = box.node.attributes
        if state := next(filter(None, map(attributes.get, _STATES)), None):
            return -1 if state == "false" else 1
        if _CHOSEN_CLASS.search(box.words):
            return 1
        if box.tag == "label":
            target = attributes.get("for")
            if target and any(node.id == target for node in page.checked):
                return 1
            control = box.node.css_first("input") or box.node.prev
            if control is not None and control.is_text_node:
                control = control.prev
            if control is not None and control.tag == "input":
                if control.attrs.get("type") == "checkbox":
                    return -1  # an extra
                return int("checked" in control.attrs and target in (None, control.id))
    return 0
