"""A private Ray for one `serve`, on loopback only."""

import logging
import os
import secrets
from contextlib import chdir, suppress
from pathlib import Path
from tempfile import mkdtemp

import psutil

from actors.runtime.environment import confine_ray
from actors.runtime.link import NAMESPACE, Link
from actors.runtime.sweeper import Sweeper
from actors.runtime.tasks import in_thread
from lowtide.errors import UserError

_OBJECT_STORE_BYTES = 100 * 1024 * 1024  # messages are small; the default is 30% of memory
_SCRATCH_PREFIX = "/tmp/lowtide-ray-"  # the platform's own folder can be too long for sockets
_VITAL = ("gcs_server", "raylet")


class PrivateRay(Link):
    def __init__(self, data: Path) -> None:
        self._home = data / "ray"
        self._token = self._home / "token"
        self._scratch = self._home / "scratch"  # a link to Ray's logs and sockets
        self._sweeper: Sweeper | None = None
        self._vital: list[psutil.Process] = []

    async def connect(self) -> str:
        confine_ray(self._home, one_machine=True)
        if not self._token.exists() or not self._token.read_text().strip():
            self._token.touch(mode=0o600)
            self._token.write_text(secrets.token_hex(32))
        os.environ.pop("RAY_AUTH_TOKEN", None)
        os.environ["RAY_AUTH_TOKEN_PATH"] = str(self._token)
        self._scratch.unlink(missing_ok=True)
        self._scratch.symlink_to(mkdtemp(prefix=_SCRATCH_PREFIX))
        self._sweeper = Sweeper(self._scratch.readlink())
        try:
            # Ray's processes die with the thread that started them.
            dashboard = await in_thread(self._start, lasting=True)
        except Exception as error:
            raise UserError(f"Ray did not start (--in-process runs without it): {error}") from None
        self._vital = [each for each in self._sweeper.children() if _name(each) in _VITAL]
        self.dashboard_url = f"http://{dashboard}"
        return f"Ray dashboard: {self.dashboard_url} (sign in with the token in {self._token})"

    def _start(self) -> str:
        import ray

        # Ray puts the working folder on its workers' import path, where it could shadow us.
        with chdir(self._home):
            started = ray.init(
                address="local",
                namespace=NAMESPACE,
                num_cpus=1,  # actors reserve none, and Ray starts a spare worker for each
                num_gpus=0,
                object_store_memory=_OBJECT_STORE_BYTES,
                include_dashboard=True,
                logging_level=logging.ERROR,
                _temp_dir=str(self._scratch.readlink()),
            )
        return str(started.dashboard_url)

    async def intact(self) -> bool:
        return len(self._vital) == len(_VITAL) and all(map(_name, self._vital))

    def close(self) -> None:
        if self._sweeper:
            # A start that is still under way could block for long on the processes that were
            # killed beneath it. The sweeper then acts a moment later, when this process ends.
            if self._vital:
                self._sweeper.sweep()
            self._scratch.unlink(missing_ok=True)


def _name(process: psutil.Process) -> str:
    """Empty once it has died."""
    with suppress(psutil.Error):
        if process.is_running() and process.status() != psutil.STATUS_ZOMBIE:
            return process.name()
    return ""
