"""A person at a browser, who finds things by their names as a screen reader would."""

from axe_playwright_python.async_playwright import Axe
from playwright.async_api import expect

PATIENCE_MS = 30_000

expect.set_options(timeout=PATIENCE_MS)


class Visitor:
    def __init__(self, page):
        self.page, self.errors = page, []
        page.on("pageerror", lambda error: self.errors.append(str(error)))
        page.on("console", self._heard)

    def _heard(self, message):
        if message.type == "error":
            self.errors.append(f"{message.text} at {message.location['url']}")

    async def sign_in(self, client):
        self.url = client.url
        await self.page.goto((await client.post("/sign-in-links"))["url"])
        await self.sees("My alerts")

    async def open(self, path):
        await self.page.goto(f"{self.url}/app/{path}")
        await self.page.locator("h1").wait_for()

    def find(self, role, name):
        within = self.page.locator("dialog").or_(self.page.locator("body:not(:has(dialog))"))
        return within.last.get_by_role(role, name=name, exact=True).first

    async def press(self, name, role="button"):
        await self.find(role, name).click()

    async def type(self, label, text):
        await self.page.get_by_label(label).last.fill(text)

    async def sees(self, text):
        await expect(self.page.locator("body")).to_contain_text(text, use_inner_text=True)

    async def audit(self):
        """No serious accessibility finding, and nothing wider than the window."""
        results = await Axe().run(self.page)
        serious = [
            (found["id"], [node["html"] for node in found["nodes"]])
            for found in results.response["violations"]
            if found["impact"] in ("serious", "critical")
        ]
        assert serious == [], (self.page.url, serious)
        overflow = "document.documentElement.scrollWidth - innerWidth"
        assert await self.page.evaluate(overflow) <= 0, self.page.url
