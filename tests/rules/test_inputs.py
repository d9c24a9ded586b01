import io

import pytest

from gateway.cli.user.terms import rule_body
from lowtide import settings
from lowtide.errors import UserError
from lowtide.importing.entries import Hints, Rejected
from lowtide.importing.tables import read_table

A, B = "https://shop.example/a", "https://shop.example/b"


def entries(content, **hints):
    data = content.encode() if isinstance(content, str) else content
    return list(read_table(io.BytesIO(data), Hints(**hints)))


@pytest.mark.parametrize(
    ("text", "links"),
    [
        (f"Look at {A}. Or this ({B})!", [A, B]),
        (f"```\n- [{A}]({A}), [mug]({B})\n```", [A, B]),
        (f"{A},{B}", [A, B]),
        (f"{A}_(red)", [f"{A}_(red)"]),
        (f"{A},12,34.html", [f"{A},12,34.html"]),
        (f"{A}?from={B}", [f"{A}?from={B}"]),
        (f'<a href="{A}?id=1&amp;variant=2">kettle</a>', [f"{A}?id=1&variant=2"]),
        (f"Hello, you\nsee {A}, please", [A]),
    ],
)
def test_links_are_taken_without_the_text_around_them(text, links):
    assert [entry.link for entry in entries(text)] == links


@pytest.mark.parametrize("row", [f"{A},65", f"{A},64.99,gift", f"{A}\t65\tgift", f"{A};15%;gift"])
def test_targets_with_no_header_are_not_dropped_in_silence(row):
    (entry,) = entries(row)
    assert isinstance(entry, Rejected) and "url,target" in entry.reason


@pytest.mark.parametrize(
    ("content", "hints", "cause"),
    [
        (f"url\ttarget\tnote\n{A}\t65\tZoë".encode("cp1252"), {}, "name its encoding"),
        (f"Lien;Nom\n{A};bouilloire", {}, "head it `url`"),
        (f"url,target\n{A},65", {"encoding": "nope"}, "not a text encoding"),
    ],
)
def test_a_sheet_that_cannot_be_read_is_not_taken_for_a_list(content, hints, cause):
    with pytest.raises(UserError, match=cause):
        entries(content, **hints)


def test_a_sign_names_every_currency_that_is_written_so():
    rows = entries(f"url,target\n{A},€65\n{A},$65\n{A},¥65\n{A},65 JPY")
    euro, dollar, yen, code = (wish.rule.currencies for wish in rows)
    assert (euro, yen, code) == (("EUR",), ("JPY", "CNY"), ("JPY",))
    assert {"USD", "CAD"} < set(dollar) and "EUR" not in dollar
    (clash,) = entries(f"url,target ($)\n{A},€65")
    assert clash.reason == "'€65' is not in $"


def test_a_drop_that_could_be_a_fraction_is_refused():
    none = dict.fromkeys(
        ("below", "above", "in_stock", "low", "further", "change", "by", "sold_out")
    )
    assert rule_body(none | {"drop": "0.5%"}) == {"drop_percent": 0.5}
    with pytest.raises(UserError, match="fraction"):
        rule_body(none | {"drop": "0.15"})


@pytest.mark.parametrize("line", ["rate = 1", 'min_interval = "soon"', 'hosts = ["a b"]'])
def test_a_mistake_in_the_settings_names_its_shop(line):
    with pytest.raises(ValueError, match="second"):
        settings.parse(f"[shops.first]\n[shops.second]\n{line}")


def test_a_host_listed_with_its_default_port_keeps_its_limit():
    parsed = settings.parse('[shops.a]\nhosts = ["a.example:80", "b.example:443"]')
    assert {parsed.shop_for(url).name for url in ("http://a.example", "https://b.example")} == {"a"}
