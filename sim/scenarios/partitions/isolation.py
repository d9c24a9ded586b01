"""Runs a scenario in network, mount and process namespaces of its own.

The scenario is the first process there, so when it ends, however that comes about, the kernel
ends every process that it started and removes every namespace and interface that it made. Its
network has no interface that leads out, and the machine's own is never touched.
"""

import asyncio
import os
import shutil
import subprocess
import sys
import threading
from collections.abc import Callable, Coroutine
from contextlib import suppress
from multiprocessing import Pipe
from multiprocessing.connection import Connection
from typing import Any, TypeVar, cast

import uvloop

from sim.harness.server import Progress, ServerFault

R = TypeVar("R")

_PROGRAMS = {"unshare": "util-linux", "nsenter": "util-linux", "mount": "mount", "ip": "iproute2"}
# With a /run of its own, even the names that `ip netns` gives are the scenario's alone.
_PREPARE = 'mount -t tmpfs run /run && ip link set lo up && exec "$@"'
_TRY = "ip netns add a && ip link add name br0 type bridge && ip link add type veth"

NEW_PROCESSES = ("--pid", "--fork", "--mount-proc", "--kill-child")


def obstacle() -> str | None:
    """Why namespaces cannot be made here, if so."""
    if sys.platform != "linux":
        return "network namespaces need Linux"
    for program, package in _PROGRAMS.items():
        if not shutil.which(program):
            return f"`{program}`, from the package {package}, is not on PATH"
    tried = subprocess.run(_enclosed("sh", "-c", _TRY), capture_output=True, text=True)
    if tried.returncode:
        return f"this user may not make network namespaces ({tried.stderr.strip()})"
    return None


async def isolated(scenario: Callable[[Progress], Coroutine[Any, Any, R]], progress: Progress) -> R:
    """The scenario and its result must be picklable."""
    pipe, far_end = Pipe()
    with far_end:
        process = subprocess.Popen(
            _enclosed(sys.executable, "-m", __name__, str(far_end.fileno())),
            stdin=subprocess.PIPE,
            pass_fds=[far_end.fileno()],
            start_new_session=True,  # Ctrl-C is this process's to handle
        )
    with process:  # which closes its input, and waits for it
        pipe.send(scenario)
        while True:
            try:
                kind, content = await asyncio.to_thread(pipe.recv)
            except EOFError:
                raise ServerFault("its process ended early") from None
            if kind == "progress":
                progress(content)
            elif kind == "error":
                raise content
            else:
                return cast(R, content)


def _enclosed(*command: str) -> list[str]:
    as_root = ["--map-root-user"] if os.geteuid() else []
    return ["unshare", *as_root, "--net", *NEW_PROCESSES, "sh", "-c", _PREPARE, "sh", *command]


def _end_with_caller() -> None:
    """The input closes when the caller is done, is interrupted or is killed."""
    with suppress(OSError):
        os.read(0, 1)
    os._exit(0)


def _main(pipe: Connection) -> None:
    threading.Thread(target=_end_with_caller, daemon=True).start()
    os.set_inheritable(pipe.fileno(), False)
    scenario = pipe.recv()
    try:
        pipe.send(("result", uvloop.run(scenario(lambda line: pipe.send(("progress", line))))))
    except ServerFault as fault:
        pipe.send(("error", fault))
    os._exit(0)  # nothing here needs an orderly end


if __name__ == "__main__":
    _main(Connection(int(sys.argv[1])))
