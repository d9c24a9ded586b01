"""Keeps every actor running on Ray. Each gateway has a supervisor, and they need not coordinate.

Ray restarts an actor whose process or node has died. A supervisor does the rest: it creates
those that are missing, replaces one whose process is blocked or stopped, and evens out the nodes.
Creation is by name and killing is by handle, so doing either twice changes nothing.
"""

import asyncio
import logging
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import cache, partial
from typing import Any, NamedTuple, TypeVar

import ray
from ray.exceptions import ActorDiedError, RayError
from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

from actors.core.actor import STALL_S, STOP_WAIT_S
from actors.core.context import Clock, Unreachable
from actors.core.roster import Roster, role_of
from actors.runtime.cluster import claim
from actors.runtime.cluster.placement import hosts_among, moves
from actors.runtime.edition import edition, uses_folder
from actors.runtime.host import HOSTS, ActorConfig, ProcessLocation, RayPeers, end_process
from actors.runtime.link import RayLost
from actors.runtime.tasks import first_to_end, in_thread
from lowtide.errors import UserError

logger = logging.getLogger(__name__)

T = TypeVar("T")

_ROUND_S = 2
_START_S = 90  # for a new process on a busy node
_RAY_ANSWERS_S = 20
_CALM_S = 10  # work goes on this long between a failure's pause and that of a move
_MOVE_TRIES = 3  # or a node that cannot host an actor would be tried for ever
_HEAD_RESOURCE = "node:__internal_head__"


class _Nodes(NamedTuple):
    all: set[str]
    hosts: set[str]  # where actors belong


class Supervisor:
    def __init__(self, config: ActorConfig) -> None:
        self.peers = RayPeers(Clock())
        self._config = config
        self._edition = edition(config.settings, config.data)
        self._names = Roster(config.settings.actors).names()
        self._here = ray.get_runtime_context().get_node_id()
        self._pinned = uses_folder(config.settings)
        self._where: dict[str, str] = {}
        self._moves: dict[str, str] = {}

    async def admit(self) -> None:
        """Raises UserError if this gateway cannot share the cluster as it is."""
        if self._pinned and len(nodes := (await _ask_ray(_live_nodes)).all) > 1:
            raise UserError(
                f"this Ray cluster has {len(nodes)} nodes, and SQLite is a file on one of them:"
                " set both `database` (MongoDB) and `log` (Redis)"
            )
        await _ask_ray(partial(claim.register, self._edition))

    async def run(self) -> None:
        """Ends only by raising RayLost, or UserError when the actors were stopped."""
        await first_to_end(self._watch_cluster(), *map(self._supervise, self._names))

    async def stop_actors(self) -> None:
        await _stop(self.peers, self._names)

    async def _watch_cluster(self) -> None:
        loop = asyncio.get_running_loop()
        known: set[str] = set()
        calm_since_s, tries_left = loop.time(), _MOVE_TRIES
        while True:
            await _ask_ray(partial(claim.verify, self._edition))
            nodes, hosts = await _ask_ray(_live_nodes)
            if self._here not in nodes:
                raise RayLost("this machine's node has died")
            placed = len(self._where) == len(self._names) and nodes >= {*self._where.values()}
            if nodes != known:
                known, calm_since_s, tries_left = nodes, loop.time(), _MOVE_TRIES
            elif self._moves or not placed:
                calm_since_s = loop.time()
            elif loop.time() > calm_since_s + _CALM_S and not self._pinned:
                if not (wanted := moves(self._where, hosts)):
                    tries_left = _MOVE_TRIES
                elif tries_left:
                    self._moves, tries_left = wanted, tries_left - 1
            await asyncio.sleep(_ROUND_S)

    async def _supervise(self, name: str) -> None:
        while True:
            handle = await _ask_ray(partial(self._get_or_create, name, self._moves.pop(name, None)))
            self.peers.handles[name] = handle
            try:
                await self._monitor(name, handle)
                await _ask_ray(partial(ray.kill, handle))
            except ActorDiedError:
                await asyncio.sleep(_ROUND_S / 4)
            self._where.pop(name, None)

    async def _monitor(self, name: str, handle: Any) -> None:
        """Returns when this actor should make way for a new one."""
        loop = asyncio.get_running_loop()
        deadline = loop.time() + _START_S
        found: ProcessLocation | None = None
        while name not in self._moves:
            try:
                async with asyncio.timeout_at(deadline):
                    found = await handle.location.remote()
                self._where[name] = found.node
                await asyncio.sleep(_ROUND_S)
                deadline = loop.time() + STALL_S
            except TimeoutError:
                logger.error("%s does not answer and will be replaced", name)
                if found:
                    await _ask_ray(partial(_end, found))
                return
            except ActorDiedError:
                raise
            except RayError:  # Ray is restarting it
                if self._where.pop(name, None):
                    deadline = loop.time() + _START_S
                await asyncio.sleep(_ROUND_S / 4)
        self._where.pop(name, None)
        with suppress(RayError, TimeoutError):
            await asyncio.wait_for(handle.call.remote("stop", ()), STOP_WAIT_S)

    def _get_or_create(self, name: str, node: str | None) -> Any:
        claim.verify(self._edition)
        if self._pinned:
            node = self._here
        elif node is None:
            hosts = sorted(_live_nodes().hosts) or [self._here]
            node = hosts[self._names.index(name) % len(hosts)]
        where = NodeAffinitySchedulingStrategy(node, soft=not self._pinned)
        options = _ray_class(role_of(name)).options(
            name=name,
            lifetime="detached",
            get_if_exists=True,
            scheduling_strategy=where,
            num_cpus=0,
            memory=1,  # Ray ignores `where` and picks at random for an actor that asks for nothing
            max_restarts=-1,
            enable_task_events=False,
        )
        return options.remote(name, self._config)


async def dismiss() -> list[str]:
    """Stops and removes every actor, whichever edition it is of, and returns their names."""
    await _ask_ray(claim.revoke)
    await asyncio.sleep(_ROUND_S / 2)  # for a creation that had already checked the claim
    names = sorted(await _ask_ray(ray.util.list_named_actors))
    await _stop(RayPeers(Clock()), names)
    for name in names:
        await _ask_ray(partial(_kill, name))
    await _ask_ray(claim.release)
    return names


async def _stop(peers: RayPeers, names: Iterable[str]) -> None:
    async def stop(name: str) -> None:
        with suppress(Unreachable):
            await peers.call(name, "stop", timeout_s=STOP_WAIT_S)

    await asyncio.gather(*map(stop, names))


def _kill(name: str) -> None:
    with suppress(ValueError):
        ray.kill(ray.get_actor(name))


def _end(found: ProcessLocation) -> None:
    """Ray's own kill gives up on a frozen process that it cannot connect to."""
    there = NodeAffinitySchedulingStrategy(found.node, soft=False)
    ray.remote(end_process).options(scheduling_strategy=there, num_cpus=0).remote(found)


@cache
def _ray_class(role: str) -> Any:
    return ray.remote(HOSTS[role])


def _live_nodes() -> _Nodes:
    nodes = ray.nodes()  # type: ignore[no-untyped-call]
    alive = {node["NodeID"]: node["Resources"] for node in nodes if node["Alive"]}
    head = next((node for node in alive if _HEAD_RESOURCE in alive[node]), None)
    return _Nodes(set(alive), hosts_among(alive, head))


async def _ask_ray(question: Callable[[], T]) -> T:
    try:
        async with asyncio.timeout(_RAY_ANSWERS_S):
            return await in_thread(question)
    except UserError:
        raise
    except Exception as error:  # Ray reports some of its own faults as plain Python errors
        raise RayLost(f"it does not answer ({type(error).__name__})") from error
