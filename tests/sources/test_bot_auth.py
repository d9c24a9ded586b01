"""The vectors are those of draft-ietf-webbotauth-httpsig-protocol, with RFC 9421's test key."""

from base64 import b64decode

import pytest
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PublicKey

from lowtide.settings import parse
from lowtide.signing import from_base64url
from lowtide.sources.bot_auth import DIRECTORY_PATH, BotKey
from tests.support.fixtures import track

KEY = BotKey(from_base64url("n4Ni-HpISpVObnQMW0wOhCKROaIKqKtW_2ZYb2p9KcU"))
CREATED, EXPIRES = 1735689600, 4889289600


@pytest.mark.parametrize(
    ("component", "expires", "nonce", "signature"),
    [
        (
            '"signature-agent";key="agent2"',
            EXPIRES,
            "n9p433xm+NJ3ph3upfBIGmsuwHw387YV7Q/F+6BSpGCVjYCqQw6rznNA8PVVLySrAWsv0hQtFioQb6E1YsauiA==",
            "RdNFx5Bj6au3YgAMQL/RzmUlZE8QZLIaXGRpw985hWnwPfMxT228NMk6ehRS1PSl4e8PhbNZACSanGdhEwYCCg==",
        ),
        (
            '"signature-agent"',
            1735693200,
            "e8N7S2MFd/qrd6T2R3tdfAuuANngKI7LFtKYI/vowzk4lAZYadIX6wW25MwG7DCT9RUKAJ0qVkU0mEeLElW1qg==",
            "jdq0SqOwHdyHr9+r5jw3iYZH6aNGKijYp/EstF4RQTQdi5N5YYKrD+mCT1HA1nZDsi6nJKuHxUi/5Syp3rLWBA==",
        ),
    ],
    ids=["dictionary", "legacy"],
)
def test_request_vectors(component, expires, nonce, signature):
    components = {'"@authority"': "example.com", component: '"https://signature-agent.test"'}
    parameters = (
        f'created={CREATED};keyid="{KEY.id}";alg="ed25519";expires={expires};nonce="{nonce}"'
        ';tag="web-bot-auth"'
    )
    assert KEY.sign("sig2", components, parameters)["Signature"] == f"sig2=:{signature}:"


def test_directory_vector():
    _, headers = KEY.directory("signature-agent.test", CREATED, EXPIRES - CREATED)
    assert headers["Signature"] == (
        "binding=:l6P8R67tm3kujAxbHWio7ll01qrEZ0dKD/WWlGhNYEmTnFZM8Wt0VQ9zqGfvo7T/UMkBxsigzChM1Gpz7g"
        "OVBg==:"
    )


def test_signing_needs_an_address_for_the_key():
    with pytest.raises(ValueError, match="needs an https:// public_url"):
        parse('web_bot_auth = "on"\npublic_url = "http://prices.example"')


async def test_a_shop_can_check_every_request_against_the_directory(start, shop):
    server = await start(top='web_bot_auth = "on"\npublic_url = "https://prices.example/"')
    await track(server.admin, shop.sell("/kettle", "5.00"), 1)
    (published,) = (await server.admin.get(DIRECTORY_PATH))["keys"]
    key = Ed25519PublicKey.from_public_bytes(from_base64url(published["x"]))
    assert {seen.path for seen in shop.seen} >= {"/robots.txt", "/kettle"}
    for headers in (seen.headers for seen in shop.seen):
        assert headers["Signature-Agent"] == 'sig1="https://prices.example"'
        covered = headers["Signature-Input"].removeprefix("sig1=")
        assert f'keyid="{published["kid"]}"' in covered
        base = (
            f'"@authority": {headers["Host"]}\n'
            '"signature-agent";key="sig1": "https://prices.example"\n'
            f'"@signature-params": {covered}'
        )
        key.verify(b64decode(headers["Signature"].split(":")[1]), base.encode())
    assert len({seen.headers["Signature"] for seen in shop.seen}) == len(shop.seen)
