"""On a kind of page that the reader does not know, no price is better than a wrong one."""

import tomllib
from decimal import Decimal
from pathlib import Path

import pytest

from lowtide.reading import extract


@pytest.mark.parametrize("file", ["unfamiliar.toml", "unfamiliar_second.toml"])
def test_at_most_one_unfamiliar_page_in_ten_is_misread(file):
    pages = tomllib.loads(Path(__file__).with_name(file).read_text("utf-8"))
    right, wrong, unanswered = [], [], []
    for kind, (price, box) in pages.items():
        button = "" if "<button" in box else "<button>Add to cart</button>"
        html = f"<title>Item 7</title><main><h1>Item 7</h1><div>{box}{button}</div></main>"
        read = extract(html, "https://shop.example/p/7").price
        is_right = read == (Decimal(price) if price else None)
        (right if is_right else unanswered if read is None else wrong).append(f"{kind}: {read}")
    print(f"{len(right)} right, unanswered {unanswered}, wrong {wrong}")
    assert len(wrong) <= len(pages) // 10, wrong
    assert len(right) >= len(pages) // 2
