"""Where jobs run: in this process, on this machine's cores, or on a Dask cluster."""

import multiprocessing
import os
import signal
import sys
import threading
from collections.abc import Iterator
from concurrent.futures import Executor, ProcessPoolExecutor, ThreadPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from contextlib import contextmanager

from vihand.errors import VihandError, require_extra
from vihand.process import keep_libraries_on_one_thread

_CONNECT_S = 10


def core_count() -> int:
    """Those that this process may use, which in a container can be fewer than the machine's."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


@contextmanager
def local_workers(count: int) -> Iterator[Executor]:
    """Forks start with all that is loaded, which saves seconds. Threads do not survive one."""
    alone = sys.platform == "linux" and len(os.listdir("/proc/self/task")) == 1
    start = multiprocessing.get_context("fork" if alone else "spawn")
    pool = ThreadPoolExecutor(1) if count == 1 else ProcessPoolExecutor(count, start, _start_worker)
    try:
        pool.submit(int)  # The first job forks them all.
        yield pool
    except BrokenProcessPool:
        raise VihandError(
            "A worker was killed, perhaps for lack of memory. "
            "Run the same command with fewer --workers to resume."
        ) from None
    finally:
        pool.shutdown(cancel_futures=True)


@contextmanager
def dask_workers(scheduler: str) -> Iterator[Executor]:
    require_extra("cluster", "distributed")
    from distributed import Client

    try:
        client = Client(scheduler, timeout=_CONNECT_S, set_as_default=False)
    except (OSError, ValueError) as error:
        raise VihandError(
            f"No Dask scheduler answers at {scheduler} ({error}). Start one with `dask scheduler`."
        ) from None
    with client:
        try:
            client.wait_for_workers(1, timeout=6 * _CONNECT_S)
        except TimeoutError:
            raise VihandError(f"No worker has joined. Run: dask worker {scheduler}") from None
        yield client.get_executor(pure=False)


def _start_worker() -> None:
    """A worker has one core, and ends when its parent does."""
    keep_libraries_on_one_thread()
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=_exit_with_parent, daemon=True).start()


def _exit_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)
