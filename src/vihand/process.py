"""Settings for a whole process, which only entry points and training make."""

import ctypes
import gc
import os
import platform

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3  # From malloc.h
_GLIBC = ctypes.CDLL(None) if platform.libc_ver()[0] == "glibc" else None


def prepare_process() -> None:
    """For one that tracks, before its heavy imports. `finish_starting` follows."""
    keep_libraries_on_one_thread()
    keep_freed_memory(2**25)
    gc.disable()  # Imports leave little garbage, and looking for it takes a tenth of their time.


def finish_starting() -> None:
    """What exists by now stays, so no later collection pauses a frame to look through it."""
    gc.freeze()
    gc.enable()
    if _GLIBC:
        _GLIBC.malloc_trim(0)


def keep_libraries_on_one_thread() -> None:
    """Before numpy is loaded. Idle threads spin, and a process with threads cannot be forked."""
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    os.environ.setdefault("OPENCV_FOR_THREADS_NUM", "1")


def keep_freed_memory(largest_bytes: int) -> None:
    """glibc would hand each large array back to the kernel, and fault the next one in again."""
    if _GLIBC:
        _GLIBC.mallopt(_M_MMAP_THRESHOLD, largest_bytes)
        _GLIBC.mallopt(_M_TRIM_THRESHOLD, 2 * largest_bytes)
