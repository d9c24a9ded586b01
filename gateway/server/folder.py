"""The data folder: one `serve` at a time, and a note that tells client commands where it is."""

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from platformdirs import user_data_path, user_state_path

from lowtide.errors import UserError, explain
from lowtide.ids import digest


class NoServer(UserError):
    pass


class Address(NamedTuple):
    url: str
    key: str  # good only while that server runs


def default_path() -> Path:
    return user_data_path("lowtide")


class DataFolder:
    def __init__(self, path: Path) -> None:
        self.path = path.expanduser().absolute()
        self._note = self.path / "server.json"
        # Found now, since starting Ray changes HOME.
        self._pointer = _pointers() / digest(str(self.path))

    @contextmanager
    def locked(self) -> Iterator[None]:
        from filelock import FileLock, Timeout

        try:
            self.path.mkdir(mode=0o700, parents=True, exist_ok=True)
            lock = FileLock(self.path / "lock").acquire(blocking=False)
        except Timeout:
            raise UserError(f"another `lowtide serve` is using {self.path}") from None
        except OSError as error:
            raise UserError(
                f"cannot use {self.path} as the data folder: {explain(error)}"
            ) from None
        with lock:
            # The files hold webhook secrets and what people watch, whoever made the folder.
            usual = os.umask(0o077)
            try:
                yield
            finally:
                os.umask(usual)

    @contextmanager
    def announced(self, address: Address) -> Iterator[None]:
        self._note.write_text(json.dumps({"pid": os.getpid(), **address._asdict()}))
        with suppress(OSError):  # a service account may have no home
            self._pointer.parent.mkdir(parents=True, exist_ok=True)
            self._pointer.write_text(str(self.path))
        try:
            yield
        finally:
            for file in (self._note, self._pointer):
                with suppress(OSError):
                    file.unlink()

    def address(self) -> Address | None:
        try:
            note = json.loads(self._note.read_text())
            os.kill(note["pid"], 0)
        except (OSError, ValueError):
            return None
        return Address(note["url"], note["key"])


def find_server(data: Path | None) -> Address:
    """The server on that folder, else on the default one, else the only one running."""
    if address := DataFolder(data or default_path()).address():
        return address
    folders = [] if data else [Path(pointer.read_text()) for pointer in _pointers().glob("*")]
    running = [address for folder in folders if (address := DataFolder(folder).address())]
    if len(running) > 1:
        raise UserError("several servers are running: choose one with --data or LOWTIDE_URL")
    if not running:
        raise NoServer(
            "no server is running: start `lowtide serve`, or set LOWTIDE_URL and LOWTIDE_KEY"
        )
    return running[0]


def _pointers() -> Path:
    return user_state_path("lowtide") / "servers"
