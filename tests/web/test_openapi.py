"""Schemathesis against a real server. Each address that it invents is replaced by a local one."""

import asyncio
import os
import re

import hypothesis
import pytest
import schemathesis
from schemathesis import GenerationMode

from tests.support.fixtures import settings_for, track
from tests.web.test_operations import catalog_with_item

EXAMPLES = int(os.environ.get("FUZZ_EXAMPLES", "4"))
ADDRESS_FIELD = re.compile("url|link|host|endpoint|feed$|sitemap", re.IGNORECASE)


def kept_local(value, local, is_address=False):
    if isinstance(value, dict):
        return {
            name: kept_local(each, local, is_address or bool(ADDRESS_FIELD.search(str(name))))
            for name, each in value.items()
        }
    if isinstance(value, list):
        return [kept_local(each, local, is_address) for each in value]
    return local if isinstance(value, str) and (is_address or "://" in value) else value


def fuzz(server, operation, link, known):
    """The calls that got a 5xx."""
    failures = []
    modes = [operation.as_strategy(generation_mode=mode) for mode in GenerationMode]

    @hypothesis.settings(
        max_examples=EXAMPLES,
        derandomize=True,
        database=None,
        deadline=None,
        phases=[hypothesis.Phase.generate],
        suppress_health_check=list(hypothesis.HealthCheck),
    )
    @hypothesis.given(hypothesis.strategies.one_of(modes), hypothesis.strategies.booleans())
    def check(case, stranger):
        # Raw bytes could hide an address.
        hypothesis.assume(not isinstance(case.body, bytes))
        case.body, case.query = kept_local(case.body, link), kept_local(case.query, link)
        real = known.get(operation.path.split("/")[1])
        for name in case.path_parameters or ():
            if name == "shop" or (real and not stranger):
                case.path_parameters[name] = real
        headers = {"Authorization": f"Bearer {server.admin_key}", "X-Requested-With": "test"}
        response = case.call(base_url=server.url, headers=headers, timeout=60)
        if response.status_code >= 500:
            failures.append((operation.label, case.path_parameters, case.query, case.body))

    check()
    return failures


@pytest.mark.slow
async def test_no_generated_request_gets_a_5xx(start, shop):
    closed = f'only_listed_shops = true\n[channels]\ntelegram_api = "{shop.url}"'
    server = await start(settings_for(shop, top=closed))
    link = shop.sell("/kettle", "79.99")
    alert = await track(server.admin, link, 9000)
    channel = await server.admin.post("/channels", {"type": "webhook", "url": link})
    await server.admin.post("/symbols", {"symbol": "ACME"})
    catalog, item = await catalog_with_item(server.admin)
    known = dict.fromkeys(["products", "previews", "quarantine"], alert["product_id"]) | {
        "alerts": alert["alert_id"],
        "channels": channel["channel_id"],
        "catalogs": catalog,
        "items": item,
        "shops": "example",
        "symbols": "ACME",
    }

    schema = schemathesis.openapi.from_dict(await server.admin.get("/openapi.json"))
    schema.validate()
    schema.config.generation.update(with_security_parameters=False)
    operations = [result.ok() for result in schema.get_all_operations()]
    assert len(operations) > 60
    failures = []
    for operation in sorted(operations, key=lambda each: each.method.upper() == "DELETE"):
        # A file's links cannot be replaced, so whatever takes a file is left out.
        if all(body.media_type == "application/json" for body in operation.body):
            failures += await asyncio.to_thread(fuzz, server, operation, link, known)
    assert failures == [], server.output[-6000:]
    assert server.output.partition("Traceback")[2] == ""
