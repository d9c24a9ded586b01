"""What every long-running Lowtide process sets up for itself."""

import gc
import logging
import resource

_OPEN_FILES = 65536


def allow_many_sockets() -> None:
    # A socket is open for each slow shop and receiver, and the usual limit is 1,024 or less.
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    wanted = _OPEN_FILES if hard == resource.RLIM_INFINITY else min(_OPEN_FILES, hard)
    resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, wanted), hard))


def prepare_process() -> None:
    logging.basicConfig(format="%(asctime)s %(levelname)s %(message)s")
    allow_many_sockets()
    # Batches make many short-lived objects and few cycles.
    gc.freeze()
    gc.set_threshold(20_000)
