"""The extension as a zip. Its source has one manifest, of which each browser needs a part."""

import io
import json
import zipfile
from functools import cache
from pathlib import Path

from aiohttp import web

import gateway
from gateway.api.operation import Access, Problem, operation
from gateway.server.service import Service

# A wheel carries it inside this package; a checkout has it at the top.
_PLACES = (
    Path(gateway.__file__).with_name("extension_files"),
    Path(gateway.__file__).parents[1] / "extension",
)
_APP = Path(gateway.__file__).parent / "web" / "static"
# The panel draws with the app's own code, so that the two always agree.
_FROM_APP = (
    *("charts/chart.js", "charts/scales.js", "styles/chart.css"),
    *("lib/api.js", "lib/dom.js", "lib/format.js"),
    *("parts/icons.js", "prices/offer-words.js", "prices/verdict.js"),
)


@operation("GET", "/extension/{browser}.zip", access=Access.ANYONE, gives="application/zip")
async def download_extension(service: Service, browser: str) -> web.Response:
    """The extension for `chromium` or `firefox`. It holds nothing about this server."""
    if browser not in ("chromium", "firefox"):
        raise Problem(404, "the extension comes as chromium.zip and firefox.zip")
    headers = {"Content-Disposition": f'attachment; filename="lowtide-{browser}.zip"'}
    return web.Response(body=packed(browser), content_type="application/zip", headers=headers)


@cache
def packed(browser: str) -> bytes:
    folder = next(place for place in _PLACES if place.is_dir())
    manifest = json.loads((folder / "manifest.json").read_bytes())
    if browser == "firefox":
        del manifest["background"]["service_worker"], manifest["minimum_chrome_version"]
        # Firefox gives every install a random address anyway.
        del manifest["web_accessible_resources"][0]["use_dynamic_url"]
    else:
        del manifest["background"]["scripts"], manifest["browser_specific_settings"]
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("manifest.json", json.dumps(manifest, indent=2))
        for path in sorted(folder.rglob("*")):
            if path.suffix in (".js", ".html", ".css", ".png"):
                archive.writestr(path.relative_to(folder).as_posix(), path.read_bytes())
        for name in _FROM_APP:
            archive.writestr(f"app/{name}", (_APP / name).read_bytes())
    return buffer.getvalue()
