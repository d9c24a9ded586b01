"""Replaces this process with a fresh copy that keeps its pid and its listening socket."""

import os
import socket
import sys
from contextlib import suppress
from pathlib import Path
from typing import NoReturn

_LISTENER = "LOWTIDE_INHERITED_LISTENER"


class Restart:
    """Make it first of all, since Ray's start-up changes the environment."""

    def __init__(self) -> None:
        inherited = os.environ.pop(_LISTENER, None)
        self.listener = socket.socket(fileno=int(inherited)) if inherited else None
        self._environment = dict(os.environ)
        self._folder = Path.cwd()

    def now(self, listener: socket.socket) -> NoReturn:
        # Ray's native code leaves its sockets inheritable.
        for file in Path("/dev/fd").iterdir():
            with suppress(OSError):
                os.set_inheritable(int(file.name), int(file.name) in (0, 1, 2, listener.fileno()))
        os.chdir(self._folder)
        environment = self._environment | {_LISTENER: str(listener.fileno())}
        os.execve(sys.executable, [sys.executable, *sys.orig_argv[1:]], environment)
