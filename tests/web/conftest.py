import pytest

from sim.harness.browser import open_browser
from tests.web.visitor import Visitor


@pytest.fixture
async def visitor():
    async with open_browser() as browser:
        visitor = Visitor(await browser.new_page(locale="en-US"))
        yield visitor
        assert visitor.errors == []
