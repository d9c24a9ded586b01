"""Starts the stores, the actors and the HTTP server, and stops them in the opposite order."""

import asyncio
import atexit
import os
import signal
import socket
import sys
import time
from contextlib import suppress
from pathlib import Path

import click
import uvloop
from aiohttp import web

from actors.layout import is_arranged, require_arranged
from actors.runtime.link import RayLost
from actors.runtime.process import prepare_process
from actors.runtime.runtime import Runtime
from actors.runtime.tasks import meanwhile
from gateway.api.app import make_app
from gateway.api.catalogs.finding.runner import run_searches
from gateway.api.catalogs.rates import follow_ecb
from gateway.api.catalogs.shop_names import follow_shop_names
from gateway.api.quotes.ticks import from_kafka
from gateway.server.accounts import ADMIN, ensure_admin, user_named
from gateway.server.folder import Address, DataFolder
from gateway.server.restart import Restart
from gateway.server.service import Service
from gateway.server.sessions import sign_in_link
from lowtide.errors import UserError, explain
from lowtide.ids import digest
from lowtide.settings import Settings
from storage.ports import Unavailable
from storage.stores import open_stores
from storage.tables.server import note_home

_REQUESTS_WAIT_S = 12
_STARTING_POLL_S = 0.05
_LAYOUT_POLL_S = 2
_STORAGE_RETRY_S = 2


def serve(settings: Settings, data: Path, host: str, port: int, *, in_process: bool) -> None:
    restart, folder = Restart(), DataFolder(data)
    # Until the loop takes the signals over, either one unwinds whatever has been started.
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, _leave)
    with folder.locked():
        listener = restart.listener or _listen(host, port)
        runtime = _runtime(settings, folder, in_process, restarted=bool(restart.listener))
        try:
            uvloop.run(_serve(settings, folder, listener, runtime))
        except RayLost as error:
            click.echo(f"Ray was lost: {error}. Starting again.", err=True)
            restart.now(listener)
        except Unavailable as error:
            if not restart.listener:
                raise UserError(f"storage is unavailable: {error}") from None
            # What took Ray down may have taken the stores too, and nobody is there to try again.
            click.echo(f"Storage is unavailable: {error}. Starting again.", err=True)
            time.sleep(_STORAGE_RETRY_S)
            restart.now(listener)
        finally:
            if not in_process:
                # Ray's own clean-up at exit can hang once Ray is gone. This runs before it.
                atexit.register(os._exit, int(isinstance(sys.exception(), Exception)))


def _leave(*_: object) -> None:
    raise SystemExit(0)


def _listen(host: str, port: int) -> socket.socket:
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        listener = socket.socket(family)
        listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        listener.bind((host, port))
    except OSError as error:
        raise UserError(f"cannot listen on {host} port {port}: {explain(error)}") from None
    return listener


def _runtime(settings: Settings, folder: DataFolder, in_process: bool, restarted: bool) -> Runtime:
    if in_process:
        from actors.runtime.in_process import InThisLoop

        if settings.ray.address:
            raise UserError("--in-process runs without Ray, but the settings name a Ray cluster")
        return InThisLoop(settings)
    from actors.runtime.on_ray import OnRay

    return OnRay(settings, folder.path, click.echo, restarted=restarted)


async def _serve(
    settings: Settings, folder: DataFolder, listener: socket.socket, runtime: Runtime
) -> None:
    async with open_stores(settings, folder.path) as stores:
        service = Service(settings, stores, runtime, _url(listener))
        stop_actors, signalled = asyncio.Event(), asyncio.Event()
        for number in (signal.SIGINT, signal.SIGTERM):
            asyncio.get_running_loop().add_signal_handler(number, signalled.set)
        # Side by side, so that reads and health checks are answered while Ray is away.
        hosting = asyncio.create_task(runtime.run(stores, stop_actors))
        answering = asyncio.create_task(_answer(service, folder, listener))
        waiting = asyncio.create_task(signalled.wait())
        await asyncio.wait([hosting, answering, waiting], return_when=asyncio.FIRST_COMPLETED)
        try:
            answering.cancel()
            with suppress(asyncio.CancelledError):
                await answering
        finally:
            stop_actors.set()
            try:
                await hosting
            except RayLost:
                if not signalled.is_set():  # a service manager may signal Ray's processes too
                    raise


async def _answer(service: Service, folder: DataFolder, listener: socket.socket) -> None:
    db, actors = service.db, service.settings.actors
    # Commands are addressed by the layout, so none is taken under the wrong one.
    while not await is_arranged(db, actors):
        await asyncio.sleep(_STARTING_POLL_S)
    first_start = await user_named(db, ADMIN) is None
    if made := await ensure_admin(db, os.environ.get("LOWTIDE_ADMIN_KEY"), service.clock.now()):
        click.echo(f"Admin key, shown only this once: {made}")
    await note_home(db, service.url)
    runner = web.AppRunner(make_app(service), access_log=None, shutdown_timeout=_REQUESTS_WAIT_S)
    await runner.setup()
    with folder.announced(Address(_url(listener), service.local_key)):
        try:
            # A copy, so that the port stays open across a restart.
            await web.SockSite(runner, listener.dup(), backlog=1024).start()
            name = digest(f"{socket.gethostname()} {folder.path}")
            async with (
                meanwhile(follow_ecb(service)),
                meanwhile(follow_shop_names(service)),
                from_kafka(service),
                meanwhile(run_searches(service, name)),
            ):
                prepare_process()
                await _announce_when_ready(service, folder, first_start)
                while True:
                    await asyncio.sleep(_LAYOUT_POLL_S)
                    with suppress(Unavailable):
                        await require_arranged(db, actors)
        finally:
            await runner.cleanup()


async def _announce_when_ready(service: Service, folder: DataFolder, first_start: bool) -> None:
    while any(health.problem for health in await service.health()):
        await asyncio.sleep(_STARTING_POLL_S)
    click.echo(f"Lowtide is ready at {service.url}, with its data in {folder.path}")
    if first_start and (admin := await user_named(service.db, ADMIN)):
        click.echo(f"Sign in: {await sign_in_link(service, admin, at_once=True)}")
    else:
        click.echo("`lowtide login` prints a sign-in link.")


def _url(listener: socket.socket) -> str:
    host, port = listener.getsockname()[:2]
    host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"
