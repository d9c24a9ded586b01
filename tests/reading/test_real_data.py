"""Other people's pages, price strings and robots.txt files, when they are beside the checkout."""

import json
import re
from decimal import Decimal
from pathlib import Path

import pytest

from lowtide.reading.amounts import read_price
from lowtide.reading.currencies import Market
from lowtide.sources.robots import Robots, robots_text
from sim.reading_edits import check
from sim.reading_score import labelled_pages, score

DATA = Path(__file__).parents[3] / "shared" / "data"
pytestmark = pytest.mark.skipif(not DATA.is_dir(), reason="needs ../shared/data")

PRICE_PARSER_READS = 1166  # of the 1,185 strings, with its currency and separator hints


def test_the_tuning_pages() -> None:
    result = score(DATA / "pages", "tuning")
    assert result.f1 >= 0.97, result.mistakes
    assert result.stock_right >= 0.95 * result.stock_labelled
    assert [line for line in result.mistakes if line.startswith(("trap-", "np-"))] == []


def test_price_strings() -> None:
    right = 0
    for line in (DATA / "prices" / "price-parser.jsonl").read_text("utf-8").splitlines():
        row = json.loads(line)
        written = read_price(row["text"] or "", Market(decimal_mark=row.get("decimal_separator")))
        right += (written and written.amount) == (row["amount"] and Decimal(row["amount"]))
    assert right >= PRICE_PARSER_READS


@pytest.mark.slow
def test_the_shortcut_hides_no_change_that_a_full_reading_finds() -> None:
    sample = list(labelled_pages(DATA / "pages", "tuning"))[::6]
    tally = check(((page.file, page.url, body) for page, body in sample), edits=20, seed=0)
    assert tally.hidden == []
    assert tally.changes >= 20
    assert min(tally.skipped.values()) >= 0.75 * tally.pages


def rules_for_everyone(text: str) -> list[tuple[bool, str]]:
    rules, agents, in_header = [], set(), False
    for line in text.splitlines():
        field, _, value = (part.strip() for part in line.partition("#")[0].partition(":"))
        if field.lower() == "user-agent":
            agents, in_header = (agents if in_header else set()) | {value}, True
        elif field.lower() in ("allow", "disallow"):
            in_header = False
            if "*" in agents and value.startswith(("/", "*")):
                rules.append((field.lower() == "allow", value))
    return rules


def test_every_robots_file_is_obeyed() -> None:
    """Checks a path made from each rule against RFC 9309's longest match, worked out here."""
    for file in (DATA / "robots").glob("*.txt"):
        text = robots_text(200, file.read_bytes()) or ""
        robots, rules = Robots(text), rules_for_everyone(text)
        patterns = [
            (len(rule), allow, re.compile(re.escape(rule).replace(r"\*", ".*").replace(r"\$", "$")))
            for allow, rule in rules
        ]
        for _, rule in rules:
            path = "/" + rule.replace("*", "x").removesuffix("$").removeprefix("/")
            verdicts = [(length, allow) for length, allow, each in patterns if each.match(path)]
            expected = max(verdicts, default=(0, True))[1]
            assert robots.allows(f"https://shop.example{path}") == expected, (file.name, path)
