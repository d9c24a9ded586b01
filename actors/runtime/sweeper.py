"""A small process that ends a private Ray when its gateway does, however that ends.

Ray's own shutdown takes seconds, and after a SIGKILL its agents stay for a minute. It holds
nothing worth saving. Orphans can no longer be traced to a parent, so they are noted in advance.
"""

import os
import select
import shutil
import signal
import subprocess
import sys
import time
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

import psutil

# Whatever Ray starts later is a worker, which exits when its node does.
_STARTING_S = 60
_LOOK_EVERY_S, _LATER_EVERY_S = 0.25, 5.0
_SWEEP_S = 5


class Sweeper:
    """Cleans up the processes that this one starts from now on, and a scratch folder."""

    def __init__(self, scratch: Path) -> None:
        self._earlier = psutil.Process().children(recursive=True)
        spared = [str(process.pid) for process in self._earlier]
        self._process = subprocess.Popen(
            [sys.executable, "-P", __file__, str(scratch), str(os.getpid()), *spared],
            stdin=subprocess.PIPE,
            start_new_session=True,
        )

    def children(self) -> list[psutil.Process]:
        return [child for child in psutil.Process().children() if child not in self._earlier]

    def sweep(self) -> None:
        with suppress(subprocess.TimeoutExpired):
            self._process.communicate(timeout=_SWEEP_S)
        psutil.wait_procs(self.children(), timeout=1)


def _descendants(parents: Iterable[psutil.Process]) -> set[psutil.Process]:
    found: set[psutil.Process] = set()
    for parent in parents:
        with suppress(psutil.Error):
            found.update(parent.children(recursive=True))
    return found


def _main(scratch: str, gateway_pid: str, *spared_pids: str) -> None:
    signal.signal(signal.SIGTERM, signal.SIG_IGN)  # a service manager sends it to all at once
    gateway = [p for p in [psutil.Process().parent()] if p and p.pid == int(gateway_pid)]
    spared = {os.getpid(), *map(int, spared_pids)}
    known: set[psutil.Process] = set()
    began, ended = time.monotonic(), False
    while not ended:
        pause_s = _LOOK_EVERY_S if time.monotonic() - began < _STARTING_S else _LATER_EVERY_S
        ended = bool(select.select([sys.stdin], [], [], pause_s)[0])
        known = {p for p in known | _descendants(gateway) if p.pid not in spared and p.is_running()}
    for process in known | _descendants(known):
        with suppress(psutil.Error):
            process.kill()
    shutil.rmtree(scratch, ignore_errors=True)


if __name__ == "__main__":
    _main(*sys.argv[1:])
