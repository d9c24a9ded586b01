"""Times the import and export of a large catalog, through the real command line and server."""

import asyncio
import csv
import sys
import time
from contextlib import suppress
from pathlib import Path

import psutil
from msgspec import Struct

from sim.harness.processes import GATEWAY
from sim.harness.server import LOOPBACK, Server
from sim.scenarios.catalog.items import HEADER, SHOPS, item_cells


class Timing(Struct):
    step: str
    seconds: float
    gateway_cpu_s: float
    file_mb: float
    gateway_mb: int  # at most, during the step
    command_mb: int


async def measure(listings: int, shops: int = SHOPS, *, in_process: bool) -> list[Timing]:
    """Nothing is fetched: the catalog is one that fetches only for runs, and has none."""
    async with Server(LOOPBACK, in_process=in_process) as server:
        await server.admin.post("/catalogs", {"name": "Large", "continuous": False})
        source = server.folder / "catalog.csv"
        _write(source, listings, shops)
        timings = [await _time(server, "import", source)]
        (made,) = await server.admin.all("catalogs")
        if sum(made["listings"].values()) != listings:
            raise server.fault("did not import every listing")
        for format in ("csv", "jsonl", "parquet"):
            target = server.folder / f"listings.{format}"
            timings.append(await _time(server, "export", target))
            target.unlink()
        return timings


def _write(path: Path, listings: int, shops: int) -> None:
    """A row for each link, which is the slower of the two layouts."""
    with path.open("w", newline="", encoding="utf-8") as file:
        out = csv.writer(file)
        out.writerow([*HEADER, "URL"])
        for item, first in enumerate(range(0, listings, shops)):
            cells = item_cells(item)
            out.writerows(
                [
                    *cells,
                    f"http://127.0.0.1:{20_000 + shop}/products/acme-trail-kettle-{item}?v={item}",
                ]
                for shop in range(min(shops, listings - first))
            )


async def _time(server: Server, command: str, file: Path) -> Timing:
    began, used = time.monotonic(), server.processes.usage().cpu_s[GATEWAY]
    process = await server.command("catalog", command, "Large", str(file), stdout=sys.stderr)
    watched = [*server.processes.living(GATEWAY)[:1], psutil.Process(process.pid)]
    peaks = [0, 0]
    while process.returncode is None:
        with suppress(psutil.NoSuchProcess):
            peaks = [max(peak, p.memory_info().rss) for peak, p in zip(peaks, watched, strict=True)]
        await asyncio.sleep(0.1)
    if process.returncode:
        raise server.fault(f"could not {command} {file.name}")
    seconds, size = round(time.monotonic() - began, 1), round(file.stat().st_size / 1e6, 1)
    cpu_s = round(server.processes.usage().cpu_s[GATEWAY] - used, 1)
    return Timing(
        f"{command} {file.suffix[1:]}", seconds, cpu_s, size, peaks[0] >> 20, peaks[1] >> 20
    )
