"""A process that reads one file for a gateway, at a low priority and within limits.

Its input is the reader and its arguments. Its output is each batch after its size, and then a zero.
"""

import os
import pickle
import resource
import sys
from contextlib import suppress

from lowtide.errors import UserError

SIZE_BYTES = 8

_LIMITS = {resource.RLIMIT_CPU: 1800, resource.RLIMIT_AS: 4 << 30, resource.RLIMIT_CORE: 0}


def _send(found: object) -> None:
    data = b"" if found is None else pickle.dumps(found)
    sys.stdout.buffer.write(len(data).to_bytes(SIZE_BYTES) + data)
    sys.stdout.buffer.flush()


def _main() -> None:
    os.nice(10)
    for kind, limit in _LIMITS.items():
        with suppress(ValueError):  # macOS takes no limit on memory
            resource.setrlimit(kind, (limit, limit))
    read, arguments = pickle.load(sys.stdin.buffer)
    with os.fdopen(int(sys.argv[1]), "rb") as file:
        try:
            for batch in read(file, *arguments):
                _send(batch)
        except UserError as error:
            _send(error)
    _send(None)


if __name__ == "__main__":
    with suppress(BrokenPipeError, MemoryError, KeyboardInterrupt):
        _main()
