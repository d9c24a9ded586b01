"""What people are told holds no regular expression, errno, type's name or command to run."""

import re
import socket
from graphlib import TopologicalSorter
from pathlib import Path

import msgspec
import pytest

from gateway.api.alerts.operations import NewAlert
from lowtide import settings
from lowtide.errors import UserError, explain, explain_invalid

ROOT = Path(__file__).parents[2]


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ({"target": "6,5"}, '`target` must be an amount such as "64.99"'),
        ({"target_cents": "5"}, "`target_cents` must be a whole number or null"),
        ({"target_cents": 0}, "`target_cents` must be at least 1"),
        ({"drop_percent": 100}, "`drop_percent` must be at most 99.9"),
        ({"note": "x" * 1001}, "`note` must have at most 1,000 characters"),
        ({"tags": ["a"] * 21}, "`tags` must have at most 20 entries"),
        ({"tags": ["a,b"]}, "`tags[0]` must be 1 to 40 characters on one line, with no comma"),
        ({"rule": "under"}, "`rule` cannot be 'under'"),
        ({"expires_at": "soon"}, "`expires_at` must be a time such as 2027-01-31T09:00:00Z"),
        (
            {"expires_at": "2030-01-01T00:00:00"},
            "`expires_at` must have a time zone, as in 2027-01-31T09:00:00Z",
        ),
        ({"traget": 1}, "`traget` is not a known name"),
        ({"cooldown": "2y"}, "`cooldown` may be a year at most"),
        ([], "it must be a set of named fields"),
    ],
)
def test_a_bad_body_is_refused_in_plain_words(body, message):
    with pytest.raises(msgspec.ValidationError) as raised:
        msgspec.json.decode(msgspec.json.encode(body), type=NewAlert)
    assert explain_invalid(raised.value) == message


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (
            b"[shops.a]\nrequests_per_second = 0",
            "[shops.a]: `requests_per_second` must be at least 0.00001",
        ),
        (b'database = "x"', "`database` must be a mongodb:// address"),
        (b"[actors]\nshard = 1", "`actors.shard` is not a known name"),
        (b"# caf\xe9\n", "it is not UTF-8 text"),
        (None, "No such file or directory"),
    ],
)
def test_a_bad_settings_file_is_refused_in_plain_words(tmp_path, content, message):
    path = tmp_path / "lowtide.toml"
    if content:
        path.write_bytes(content)
    with pytest.raises(UserError) as raised:
        settings.load(path)
    assert str(raised.value) == f"{path}: {message}"


def test_a_failed_connection_is_explained_without_its_number():
    assert explain(OSError(111, "Connect call failed ('127.0.0.1', 1)")) == "Connection refused"
    assert explain(socket.gaierror(-2, "Name or service not known")) == "Name or service not known"
    assert explain(TimeoutError()) == "it timed out"


def test_every_pattern_for_input_is_described():
    for path in [*ROOT.glob("gateway/**/*.py"), *ROOT.glob("lowtide/**/*.py")]:
        assert not re.search(r"\bpattern=r?f?\"", path.read_text()), path


@pytest.mark.parametrize("folder", ["gateway/web/static", "extension"])
def test_the_scripts_import_in_no_cycle_and_advise_no_command(folder):
    imports = {}
    for path in (ROOT / folder).resolve().rglob("*.js"):
        text = path.read_text()
        assert not re.search(r"[\"`“]lowtide [a-z]", text), path
        names = re.findall(r'(?:from |import ?\(?)"(\.[^"]+)"', text)
        # The extension's download holds the app's modules under app/.
        shared = [name for name in names if folder == "extension" and name.startswith("./app/")]
        assert all((ROOT / "gateway/web/static" / name[6:]).exists() for name in shared), path
        imports[path] = {(path.parent / name).resolve() for name in names if name not in shared}
    assert set(TopologicalSorter(imports).static_order()) == set(imports)
