"""Starts a node again whenever it ends. Ray never takes back a node that it has given up."""

import signal
import subprocess
import sys
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress

import psutil

_LOOK_EVERY_S = 0.5
_STOP_S = 10
_WRONG_USAGE = 2


def keep_running(command: Sequence[str], environment: Mapping[str, str]) -> int:
    """Returns a status when told to stop, or if Ray does not understand the command."""
    for number in (signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, signal.default_int_handler)
    with suppress(KeyboardInterrupt):
        while _run_once(command, environment) != _WRONG_USAGE:
            print("This node has ended. Starting it again.", file=sys.stderr)
            time.sleep(_LOOK_EVERY_S)
        return _WRONG_USAGE
    return 0


def _run_once(command: Sequence[str], environment: Mapping[str, str]) -> int | None:
    """`ray start --block` stays on after a raylet that ended politely, so that is watched too."""
    starter = psutil.Popen(command, env=environment, start_new_session=True)
    raylet: psutil.Process | None = None
    try:
        while starter.poll() is None:
            with suppress(psutil.NoSuchProcess):
                raylet = raylet or next(filter(_is_raylet, starter.children()), None)
            if raylet and _has_ended(raylet):
                break
            time.sleep(_LOOK_EVERY_S)
    finally:
        with suppress(psutil.Error, subprocess.TimeoutExpired):
            starter.terminate()
            starter.wait(_STOP_S)
        with suppress(psutil.NoSuchProcess):
            starter.kill()  # its processes end with it
    status: int | None = starter.poll()
    return status


def _is_raylet(process: psutil.Process) -> bool:
    return process.name() == "raylet"


def _has_ended(process: psutil.Process) -> bool:
    try:
        return not process.is_running() or process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True
