"""Importing a file of links, targets or past prices."""

from collections.abc import AsyncIterator
from contextlib import aclosing
from typing import Literal

from aiohttp import web

from gateway.api.operation import Call, Input, Label, operation, refusing
from gateway.api.streams import json_lines
from gateway.api.uploads import uploaded
from lowtide.errors import UserError
from storage.ports import Unavailable

FILE_BYTES_MAX = 200 << 20


class ImportOptions(Input):
    preview: bool = False
    encoding: Label = "utf-8"
    decimal: Literal[".", ","] | None = None
    dates: Literal["dmy", "mdy"] | None = None


@operation("POST", "/imports", takes="application/octet-stream", gives="application/x-ndjson")
async def import_file(call: Call, query: ImportOptions) -> web.StreamResponse:
    """The body is a list of links, a CSV or XLSX file, a changedetection.io backup or Keepa's JSON.

    The answer is JSON Lines: any number of `progress` lines, then one `summary` or `problem`.
    """
    from gateway.server.importing import Import
    from lowtide.importing.entries import Hints

    job, hints = (
        Import(call, preview=query.preview),
        Hints(query.encoding, query.decimal, query.dates),
    )
    async with (
        uploaded(call.request, FILE_BYTES_MAX) as file,
        aclosing(job.run(file, hints)) as steps,
    ):
        with refusing():
            first = await anext(steps)  # most bad files fail here, while a status can still say so

        async def lines() -> AsyncIterator[object]:
            yield {"progress": first._asdict()}
            try:
                async for step in steps:
                    yield {"progress": step._asdict()}
            except UserError as error:
                yield {"problem": f"{error}. Nothing was imported."}
            except Unavailable:
                yield {"problem": "storage became unavailable; import the file again to finish"}
            else:
                yield {"summary": job.summary}

        return await json_lines(call.request, lines())
