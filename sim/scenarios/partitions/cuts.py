"""Cuts and heals the network in turn, and times how long work stands still."""

import asyncio
import itertools
import random
import time
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass

from sim.harness.receiver import Delivery, Receiver
from sim.harness.server import Progress
from sim.scenarios.load.chaos import IN_FLIGHT_S, RESUME_TIMEOUT_S, Death
from sim.scenarios.partitions.cluster import HEAD, NODES, WORKERS, Cluster
from sim.scenarios.partitions.kinds import Kind
from sim.scenarios.partitions.network import Flow

_BESIDE_S = 8  # for which old actors that have come back run beside the new
_WHOLE_TIMEOUT_S = 240


@dataclass(frozen=True)
class Cut:
    kind: Kind
    host: str
    lasted_s: float
    old_actors: int  # still alive on the host when its packets began to arrive again
    stall_after_cut_s: float
    stall_after_heal_s: float
    whole_s: float | None  # from the heal; None if the cluster never was, or work never resumed

    def __str__(self) -> str:
        whole = "never whole" if self.whole_s is None else f"whole in {self.whole_s:.0f} s"
        return (
            f"{self.kind} ({self.host}, {self.lasted_s:.0f} s, {self.old_actors} old actors): "
            f"still for {self.stall_after_cut_s:.1f} s after the cut and "
            f"{self.stall_after_heal_s:.1f} s after the heal, {whole}"
        )


def longest_stall_s(deliveries: Iterable[Delivery], start: float, end: float) -> float:
    """The longest wait, from any moment, for a webhook about a price fetched after that moment.

    So neither a backlog that drains nor work that goes on for a while and then stops hides one.
    """
    longest_s, newest = 0.0, start
    for delivery in deliveries:
        seen_at = delivery.notification.seen_at
        if delivery.at <= end and seen_at > max(newest, start + IN_FLIGHT_S):
            longest_s, newest = max(longest_s, delivery.at - newest), seen_at
    return max(longest_s, end - newest)


class Cuts:
    unit = "cuts"

    def __init__(
        self,
        cluster: Cluster,
        receiver: Receiver,
        kinds: Sequence[Kind],
        hold_s: float,
        seed: int,
        progress: Progress,
    ) -> None:
        self.made: list[Cut] = []
        self.deaths: list[Death] = []
        self._cluster, self._receiver, self._progress = cluster, receiver, progress
        self._kinds, self._hold_s, self._random = kinds, hold_s, random.Random(seed)

    async def run(self, count: int, _seconds: float) -> None:
        await self._resumes()
        for kind in itertools.islice(itertools.cycle(self._kinds), count):
            self.made.append(cut := await self._cut(kind))
            self.deaths.append(Death(kind, cut.whole_s))
            self._progress(f"Cut {len(self.made)}: {cut}")
            if cut.whole_s is None:
                return

    async def _cut(self, kind: Kind) -> Cut:
        cluster, network = self._cluster, self._cluster.network
        host = await self._host(kind)
        actors = cluster.actors(host) if host in NODES else []
        cut_at = time.time()
        network.drop_only(_flows(kind, host, network.names))
        resumed, _ = await asyncio.gather(self._resumes(), asyncio.sleep(self._hold_s))
        old_actors = len(set(actors) & set(cluster.actors(host))) if actors else 0
        if kind is Kind.RETURN:
            network.drop_only(_flows(kind, host, NODES))
            await asyncio.sleep(_BESIDE_S)
        healed_at = time.time()
        network.drop_only([])
        whole_s = await self._becomes_whole_s()
        resumed &= await self._resumes()
        deliveries = self._receiver.deliveries
        return Cut(
            kind,
            host,
            healed_at - cut_at,
            old_actors,
            longest_stall_s(deliveries, cut_at, healed_at),
            longest_stall_s(deliveries, healed_at, time.time()),
            whole_s if resumed else None,
        )

    async def _host(self, kind: Kind) -> str:
        if kind is Kind.HEAD:
            return HEAD
        if kind is Kind.PRIMARY:
            while not (primary := await self._cluster.primary()):
                await asyncio.sleep(1)
            return primary
        if kind in (Kind.INBOUND, Kind.OUTBOUND):
            return self._random.choice(WORKERS)
        without, with_budget = sorted(WORKERS, key=lambda n: len(self._cluster.actors(n, "budget")))
        return without if kind is Kind.NODE else with_budget

    async def _resumes(self) -> bool:
        with suppress(TimeoutError):
            async with asyncio.timeout(RESUME_TIMEOUT_S):
                await self._receiver.hears_of_a_price_after(time.time() + IN_FLIGHT_S)
                return True
        return False

    async def _becomes_whole_s(self) -> float | None:
        began = time.monotonic()
        with suppress(TimeoutError):
            async with asyncio.timeout(_WHOLE_TIMEOUT_S):
                while not await self._cluster.is_whole():
                    await asyncio.sleep(1)
                return time.monotonic() - began
        return None


def _flows(kind: Kind, host: str, others: Iterable[str]) -> list[Flow]:
    outbound = [(host, other) for other in others if other != host]
    inbound = [(other, host) for _, other in outbound]
    return {Kind.INBOUND: inbound, Kind.OUTBOUND: outbound}.get(kind, inbound + outbound)
