"""Many seeds, shared among processes."""

import gc
import multiprocessing
import signal
import time
import traceback
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from functools import partial

from sim.scenarios.faults.model.checker import Violation
from sim.scenarios.faults.mutations import MUTATIONS
from sim.scenarios.faults.run import Verdict, run_seed
from sim.scenarios.faults.world.stage import Tracer


def run_seeds(
    seeds: range, mutation: str | None, jobs: int, tracer: Tracer | None = None
) -> Iterator[tuple[Verdict, float]]:
    """Each seed's verdict and seconds of CPU, in order. Only a lone seed can be traced."""
    if len(seeds) == 1:
        yield _timed(seeds[0], mutation, tracer)
        return
    pool = ProcessPoolExecutor(jobs, multiprocessing.get_context("spawn"), _prepare_worker)
    try:
        yield from pool.map(partial(_work, mutation=mutation), seeds)
    finally:
        pool.shutdown(cancel_futures=True)


def _prepare_worker() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the caller's to handle
    # A run keeps nearly all that it makes until its end, so collecting sooner is wasted.
    gc.freeze()
    gc.disable()


def _work(seed: int, mutation: str | None) -> tuple[Verdict, float]:
    try:
        return _timed(seed, mutation)
    except Exception:  # the other seeds' verdicts are still wanted
        return Verdict(seed, "", [Violation("simulator", 0, traceback.format_exc())], {}, {}), 0


def _timed(seed: int, mutation: str | None, tracer: Tracer | None = None) -> tuple[Verdict, float]:
    began_s = time.process_time()
    verdict = run_seed(seed, MUTATIONS[mutation] if mutation else None, tracer)
    gc.collect()
    return verdict, time.process_time() - began_s
