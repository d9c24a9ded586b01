"""Follows a process and its descendants: their roles, CPU and memory, and what outlives it."""

import asyncio
import re
import time
from collections import defaultdict
from contextlib import suppress
from dataclasses import dataclass

import psutil

GATEWAY = "gateway"
RAY = "ray"
ACTORS = ("shard", "matcher", "budget", "fetcher", "notifier")


@dataclass(frozen=True)
class Usage:
    """CPU used so far, by dead processes too, and memory held now. Both are keyed by role."""

    at: float
    cpu_s: dict[str, float]
    memory_bytes: dict[str, int]


class ProcessTree:
    """Remembers every process it has seen, since orphans can no longer be traced to a parent."""

    def __init__(self) -> None:
        self._roots: list[psutil.Process] = []
        self._roles: dict[psutil.Process, str] = {}
        self._cpu_s: dict[psutil.Process, float] = {}

    def follow(self, pid: int) -> None:
        root = psutil.Process(pid)
        self._roots.append(root)
        self._roles = self._roles | {root: GATEWAY}

    def living(self, role: str | None = None) -> list[psutil.Process]:
        # Replaced whole, never edited, because usage is measured from another thread.
        roles = dict(self._roles)
        for root in filter(_alive, self._roots):
            with suppress(psutil.NoSuchProcess):
                for child in root.children(recursive=True):
                    # Ray starts a worker first and titles it later.
                    if roles.get(child, RAY) == RAY:
                        roles[child] = _role(child)
        self._roles = roles
        return [p for p, its_role in roles.items() if role in (None, its_role) and _alive(p)]

    def usage(self) -> Usage:
        memory: dict[str, int] = defaultdict(int)
        at = time.time()
        for process in self.living():
            with suppress(psutil.NoSuchProcess, psutil.AccessDenied):
                times = process.cpu_times()
                self._cpu_s[process] = times.user + times.system
                held = process.memory_full_info()
                # Only Linux apportions shared pages.
                memory[self._roles.get(process, RAY)] += getattr(held, "pss", held.uss)
        cpu: dict[str, float] = defaultdict(float)
        for process, seconds in list(self._cpu_s.items()):
            cpu[self._roles.get(process, RAY)] += seconds
        return Usage(at, dict(cpu), dict(memory))

    async def sweep(self, patience_s: float) -> list[str]:
        """Waits for all to end, then kills those that did not and returns their names."""
        deadline = time.monotonic() + patience_s
        while (left := self.living()) and time.monotonic() < deadline:
            await asyncio.sleep(0.02)
        names = []
        for process in left:
            with suppress(psutil.NoSuchProcess):
                names.append(f"{process.name()} (pid {process.pid})")
                process.kill()
        return names


def _alive(process: psutil.Process) -> bool:
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def _role(process: psutil.Process) -> str:
    with suppress(psutil.NoSuchProcess):
        title = re.match(r"ray::(\w+)", " ".join(process.cmdline()))
        if title and title[1].lower() in ACTORS:
            return title[1].lower()
    return RAY
