import gzip
import json
from pathlib import Path

import pytest
from click.testing import CliRunner

from gateway.cli.user.check import check
from lowtide.errors import UserError

PAGE = b'<h1>Kettle</h1><p class="price"><del>$40</del> $30</p><button>Add to cart</button>'


def test_shows_every_candidate(tmp_path: Path) -> None:
    (file := tmp_path / "page.html.gz").write_bytes(gzip.compress(PAGE))
    output = CliRunner().invoke(check, [str(file)]).output
    assert "Price     30 USD" in output
    assert "lost: a list or former price" in output


def test_json_and_a_shops_hints(tmp_path: Path) -> None:
    (file := tmp_path / "page.html").write_bytes(PAGE)
    settings = '[shops.s]\nhosts = ["s.example"]\nhints = { currency = "CAD" }'
    (config := tmp_path / "lowtide.toml").write_text(settings)
    arguments = [str(file), "--url", "https://s.example/p", "--config", str(config), "--json"]
    reading = json.loads(CliRunner().invoke(check, arguments).output)
    assert (reading["price"], reading["currency"], reading["sku"]) == ("30", "CAD", None)


@pytest.mark.parametrize("name", ["missing.html", "broken.gz", "empty.html", "."])
def test_mistakes(tmp_path: Path, name: str) -> None:
    (tmp_path / "broken.gz").write_bytes(PAGE)
    (tmp_path / "empty.html").touch()
    assert isinstance(CliRunner().invoke(check, [str(tmp_path / name)]).exception, UserError)
