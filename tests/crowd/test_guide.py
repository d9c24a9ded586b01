"""The extension's clipping of real shops' pages must read as the crawler reads the whole."""

import gzip
from collections import Counter
from pathlib import Path
from urllib.parse import urlsplit

import msgspec
import pytest
from w3lib.encoding import html_to_unicode

from lowtide import extract
from lowtide.crowd.guide import guide_for, product_marks
from lowtide.observations import Observation, observe
from lowtide.reading.hints import hints_for
from sim.reading_score import LabelledPage
from tests.crowd.browser import chromium, needs_chromium

CLIP = Path(__file__).parents[2] / "extension" / "clip.js"
# A parsed document runs no script and loads nothing.
CLIP_PARSED = """([html, guide, marks]) => {
  const page = new DOMParser().parseFromString(html, "text/html");
  return [guide && lowtideClip.clip(page, guide), lowtideClip.bears(page, marks)];
}"""


@pytest.mark.slow
@needs_chromium
async def test_clippings_of_real_pages_give_the_crawlers_price(shared_pages, tmp_path):
    lines = (shared_pages / "expected.jsonl").read_bytes()
    counts, wrong, sizes = Counter(), [], []
    async with chromium(tmp_path) as context:
        browser = await context.new_page()
        await browser.add_script_tag(path=CLIP)
        for page in msgspec.json.Decoder(LabelledPage).decode_lines(lines):
            body, url = (shared_pages / page.file).read_bytes(), page.url
            html = html_to_unicode(None, gzip.decompress(body) if ".gz" in page.file else body)[1]
            hints = hints_for(urlsplit(url).hostname)
            whole = observe(extract(html, url), url, hints)
            if not (isinstance(whole, Observation) and whole.cents):
                continue
            guide = guide_for(whole.place, whole.candidates, hints)
            given = msgspec.to_builtins([html, guide, product_marks(hints)])
            clipping, marked = await browser.evaluate(CLIP_PARSED, given)
            seen = observe(extract(clipping or "", url), url, hints)
            counts.update(pages=1, marked=marked)
            if isinstance(seen, Observation) and seen.currency == whole.currency and seen.cents:
                sizes.append(len(clipping))
                counts["same" if seen.cents == whole.cents else "different"] += not seen.conflict
                wrong += [page.file] * (seen.cents != whole.cents and not seen.conflict)
                stocks = {seen.availability, whole.availability or "in_stock"} - {None}
                counts["other stock"] += len(stocks) > 1
    print(dict(counts), f"median {sorted(sizes)[len(sizes) // 2]} characters")
    assert wrong == []
    assert counts["same"] >= 0.9 * counts["pages"]
