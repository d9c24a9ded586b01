"""Starts Chromium cut off from the network: all that a page loads must be handed to it."""

import os
import shutil
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from playwright.async_api import BrowserContext, async_playwright

from actors.network.client import USER_AGENT

_NAMES = ("chromium", "chromium-browser", "google-chrome")
# Interception serves the page. These stop whatever interception does not see, such as WebSockets,
# preconnects and Chromium's own requests: all of it must go through a proxy that never resolves.
_FLAGS = [
    "--host-resolver-rules=MAP * ~NOTFOUND",
    "--proxy-server=http://nowhere.invalid",
    "--proxy-bypass-list=<-loopback>",
    "--webrtc-ip-handling-policy=disable_non_proxied_udp",
    "--force-webrtc-ip-handling-policy=disable_non_proxied_udp",
    "--disable-quic",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--no-pings",
    "--disable-gpu",
    "--blink-settings=imagesEnabled=false,dnsPrefetchingEnabled=false",
    "--js-flags=--max-old-space-size=512",
]
_WITHOUT_SOCKETS = """
for (const name of ["RTCPeerConnection", "webkitRTCPeerConnection", "WebTransport", "SharedWorker"])
  delete globalThis[name];
"""


@asynccontextmanager
async def open_browser(chromium: str | None) -> AsyncIterator[BrowserContext]:
    """A browser of its own for each page, so that none can wedge, watch or outlast another.

    Chromium ends with Playwright's driver, which ends when its pipe to this process closes.
    """
    path = next(filter(None, map(shutil.which, [chromium] if chromium else _NAMES)), None)
    if path is None:
        raise FileNotFoundError(
            f"{chromium or 'chromium'} was not found; install it, or set `chromium` to its path"
        )
    async with async_playwright() as playwright:
        browser = await playwright.chromium.launch(
            executable_path=path,
            args=_FLAGS,
            chromium_sandbox=os.geteuid() != 0,  # as root, Chromium will not start with it
        )
        context = await browser.new_context(
            user_agent=USER_AGENT, service_workers="block", accept_downloads=False
        )
        await context.add_init_script(_WITHOUT_SOCKETS)
        yield context
