"""A Ray cluster that somebody else started."""

import asyncio
import logging
import os
from contextlib import chdir
from pathlib import Path
from tempfile import TemporaryDirectory
from urllib.parse import urlsplit

from actors.runtime.cluster.node import TIMINGS
from actors.runtime.environment import cluster_token, confine_ray
from actors.runtime.link import NAMESPACE, Link, RayLost
from actors.runtime.tasks import in_thread
from lowtide.errors import UserError

_DIAL_S = 5
_JOIN_S = 40
_LOOPBACK = ("127.0.0.1", "localhost", "::1")


class Cluster(Link):
    def __init__(self, address: str, home: Path, *, patient: bool = False) -> None:
        """With `patient`, it waits for a cluster that is down, rather than raise UserError."""
        self._wanted, self._home, self._patient = address, home, patient
        self._address = ""

    async def connect(self) -> str:
        token = cluster_token()
        if not token:
            raise UserError(
                "joining a Ray cluster needs its token, in RAY_AUTH_TOKEN, in the file that"
                " RAY_AUTH_TOKEN_PATH names, or in ~/.ray/auth_token"
            )
        while not await self._find():
            if not self._patient:
                where = f"at {self._address}" if self._address else "on this machine"
                raise UserError(f"no Ray cluster is running {where}: see `lowtide ray start`")
            await asyncio.sleep(0.5)
        # Otherwise Ray would swap a loopback address for this machine's outer one.
        confine_ray(self._home, one_machine=_split(self._address)[0] in _LOOPBACK)
        os.environ.update(TIMINGS | dict(os.environ) | token)
        if dashboard := await self._join():
            self.dashboard_url = f"http://{dashboard}"
        shown = f", whose dashboard is {self.dashboard_url}" if dashboard else ""
        return f"Joined the Ray cluster at {self._address}{shown}"

    async def _find(self) -> bool:
        self._address = _last_started() if self._wanted == "auto" else self._wanted
        return bool(self._address) and await self.intact()

    async def _join(self) -> str | None:
        try:
            async with asyncio.timeout(_JOIN_S):
                return await in_thread(self._init)
        except UserError:
            raise
        except Exception as error:
            reason = (
                f"cannot join the Ray cluster at {self._address}, which needs a node on this"
                f" machine and the same token: {str(error) or 'no answer in time'}"
            )
            raise (RayLost if self._patient else UserError)(reason) from None

    def _init(self) -> str | None:
        import ray
        from ray.exceptions import AuthenticationError
        from ray.job_config import JobConfig

        # Any search path makes nodes import the actors' classes. Otherwise the head keeps them, and
        # deletes them too soon when a gateway's node is given up and then comes back.
        job = JobConfig(code_search_path=[str(self._home)])
        try:
            # Ray puts the working folder on its workers' import path, where it could shadow us.
            with chdir(self._home):
                joined = ray.init(
                    self._address, namespace=NAMESPACE, job_config=job, logging_level=logging.ERROR
                )
        except AuthenticationError:
            raise UserError(f"the Ray cluster at {self._address} refused this token") from None
        return str(joined.dashboard_url or "")

    async def intact(self) -> bool:
        try:
            async with asyncio.timeout(_DIAL_S):
                _, writer = await asyncio.open_connection(*_split(self._address))
        except OSError:
            return False
        writer.close()
        return True

    def close(self) -> None:
        """The cluster notices that this process has gone."""


def stop_shared_actors(address: str) -> list[str]:
    async def stop(home: Path) -> list[str]:
        await Cluster(address, home).connect()
        from actors.runtime.supervisor import dismiss

        return await dismiss()

    try:
        with TemporaryDirectory() as home:
            return asyncio.run(stop(Path(home)))
    except RayLost as error:
        raise UserError(f"the Ray cluster was lost: {error}") from None


def _last_started() -> str:
    """Ray's own search would also find the private Ray of another `serve`."""
    temporary = os.environ.get("RAY_TMPDIR") or os.environ.get("TMPDIR") or "/tmp"
    note = Path(temporary, "ray", "ray_current_cluster")
    return os.environ.get("RAY_ADDRESS") or (note.read_text().strip() if note.exists() else "")


def _split(address: str) -> tuple[str, int]:
    try:
        parts = urlsplit(f"//{address}")
        if parts.hostname and parts.port and parts.netloc == address:
            return parts.hostname, parts.port
    except ValueError:
        pass
    raise UserError(f'the Ray address must be "auto" or HOST:PORT, not "{address}"')
