import gc
import os

from hypothesis import settings

pytest_plugins = ["tests.stacks", "tests.suites", "tests.support.fixtures"]

# Tests start hundreds of processes, and without cached bytecode each compiles Lowtide again.
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


def pytest_collection_finish():
    # Otherwise every full collection walks all the imported modules again.
    gc.freeze()
    gc.set_threshold(20_000)
