"""The Web port: the way from one process to the shops and to webhook receivers."""

import json
from collections.abc import Mapping

from actors.core.web import Dropped, Gate, Response, Turn, WebError
from sim.scenarios.faults.model.events import Received, Requested, ToldToWait
from sim.scenarios.faults.world.loop import Process
from sim.scenarios.faults.world.shops import Site
from sim.scenarios.faults.world.stage import Stage
from sim.shop.memory import as_received, as_sent, split


class FaultyWeb:
    def __init__(self, stage: Stage, process: Process, sites: Mapping[str, Site]) -> None:
        self._stage, self._sender, self._sites = stage, str(process), sites

    async def get(
        self,
        url: str,
        headers: Mapping[str, str],
        gate: Gate,
        *,
        bytes_max: int,
        turn: Turn | None = None,
    ) -> Response:
        stage, sender = self._stage, self._sender
        host, path = split(url)
        # aiohttp sends a request again by itself when a kept connection turns out to be closed.
        for _ in range(1 + stage.strikes("request resent", host)):
            await stage.pause(0, 3 if stage.strikes("slow connection", host) else 0.02)
            async with gate():
                response = self._sites[host].answer(path, as_sent(headers))
                stage.tell(Requested(sender, host, path, response.status))
        await stage.pause(0.002, 4 if stage.strikes("slow page", host) else 0.08)
        if stage.strikes("connection dropped", host):
            raise Dropped("the connection failed")
        if wait := response.headers.get("retry-after"):
            stage.tell(ToldToWait(sender, host, int(wait)))
        if turn and response.status == 200:
            await turn()
        return as_received(response, bytes_max)

    async def post(self, url: str, headers: Mapping[str, str], body: bytes) -> Response:
        stage, channel = self._stage, url.rpartition("/")[2]
        await stage.pause(0.001, 0.03)
        if stage.suffers("receiver down", channel):
            await stage.pause(0, 2)
            raise Dropped("could not connect")
        if stage.strikes("receiver error", channel):
            return Response(503, {}, b"")
        lost = stage.strikes("receiver reply lost", channel)
        said = json.loads(body)
        id, alert, cents = headers["webhook-id"], said["alert_id"], said.get("cents")
        stage.tell(Received(self._sender, channel, id, alert, cents, reply_lost=lost))
        await stage.pause(0.001, 2 if lost else 0.03)
        if lost:
            raise WebError("no complete answer came")
        return Response(204, {}, b"")
