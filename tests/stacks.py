"""Redis and MongoDB servers, started once for all the tests that ask for them."""

import os
import shutil

import pytest

from sim.harness.servers import MongoServer, RedisServer


def _serve(server_type, tmp_path_factory):
    if not shutil.which(server_type.program):
        give_up = pytest.fail if os.environ.get("CI") else pytest.skip
        give_up(f"{server_type.program} is not on PATH")
    with server_type(tmp_path_factory.mktemp(server_type.program)) as server:
        yield server


@pytest.fixture(scope="session")
def redis_server(tmp_path_factory):
    """Shared: begin with `await redis_server.wipe()`, and start it again if you kill it."""
    yield from _serve(RedisServer, tmp_path_factory)


@pytest.fixture(scope="session")
def mongo_server(tmp_path_factory):
    """Shared: use a database of your own (`url_of`), and start it again if you kill it."""
    yield from _serve(MongoServer, tmp_path_factory)
