"""Marks as slow the tests that need a costly program, so that `make test` leaves them out.

Any other test that takes over about five seconds carries `@pytest.mark.slow` itself.
"""

import pytest

_SLOW_FIXTURES = {"mongo_server", "redis_server", "visitor"}
# Tests over several stores ask for a server only as they run, by one of these parameters.
_SLOW_STORES = ("mongo", "redis")


def _needs_a_costly_program(item):
    parameters = item.callspec.params.values() if hasattr(item, "callspec") else ()
    return _SLOW_FIXTURES & set(item.fixturenames) or any(p in _SLOW_STORES for p in parameters)


@pytest.hookimpl(tryfirst=True)  # before `-m` chooses
def pytest_collection_modifyitems(items):
    for item in filter(_needs_a_costly_program, items):
        item.add_marker(pytest.mark.slow)
