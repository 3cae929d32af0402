"""Settings of the whole process, which only the command may make."""

import gc
import os
import signal
import sys
import warnings
from contextlib import suppress

from quality_gate.errors import refusal

MIN_ADDRESS_SPACE = 800_000  # kB, as `ulimit -v` counts; the libraries alone map about 600,000
ADDRESS_SPACE_PER_THREAD = 1_000_000
_M_ARENA_MAX = -8  # of glibc's mallopt
# These halve the memory of a scan and of a join, at no cost in time. No result depends on them.
_LEAN_POLARS = {
    "POLARS_CSV_CHUNK_SIZE": str(2**21),
    "POLARS_JOIN_MEMORY_GRANT_FRACTION": "0.005",  # past it, a join goes partition by partition
}


def prepare() -> None:
    """To be called before any dependency is imported."""
    gc.disable()  # start-up makes many objects, and no garbage
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    _set_up_streams()
    os.environ["OPENBLAS_NUM_THREADS"] = "1"  # nothing needs more, and short of memory it exits 1
    os.environ["PYDANTIC_DISABLE_PLUGINS"] = "1"  # the search reads every package's metadata
    os.environ.pop("PANDERA_USE_NARWHALS_BACKEND", None)  # slower to load
    # pandera imports this wherever it is installed, and it then warns of its own use of pandas.
    warnings.filterwarnings("ignore", category=FutureWarning, module=r"pyspark\.pandas")


def load_polars() -> None:
    """Import Polars so that it spares memory, and leaves Ctrl-C working."""
    if sys.platform == "linux":
        _fit_address_space()
    for name, value in _LEAN_POLARS.items():
        os.environ.setdefault(name, value)
    import polars  # noqa: F401

    if sys.platform != "win32":
        # Polars' own handler restarts a system call that waits, say on a pipe.
        signal.siginterrupt(signal.SIGINT, True)


def _set_up_streams() -> None:
    """A closed stream gets a stand-in, so that no file of ours is opened under its number."""
    if sys.stdin is None:
        sys.stdin = os.fdopen(os.open(os.devnull, os.O_RDONLY))
    if sys.stdout is None:  # read-only, so that writing fails as it does on a closed pipe
        sys.stdout = os.fdopen(os.open(os.devnull, os.O_RDONLY), "w")
    if sys.stderr is None:
        sys.stderr = os.fdopen(os.open(os.devnull, os.O_WRONLY), "w")
    for stream in (sys.stdout, sys.stderr):
        stream.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]


def _fit_address_space() -> None:
    """Allocators reserve far more than they use, and Polars aborts when it is refused."""
    import resource

    limit = resource.getrlimit(resource.RLIMIT_AS)[0]
    if limit == resource.RLIM_INFINITY:
        return
    kilobytes = limit // 1024
    if kilobytes < MIN_ADDRESS_SPACE:
        problem = f"an address space of {kilobytes:,} kB is too small to start in"
        raise refusal("ulimit -v", problem, f"Allow at least {MIN_ADDRESS_SPACE:,}.")
    threads = max(kilobytes // ADDRESS_SPACE_PER_THREAD, 1)
    if threads < len(os.sched_getaffinity(0)):
        os.environ.setdefault("POLARS_MAX_THREADS", str(threads))
    os.environ.setdefault("ARROW_DEFAULT_MEMORY_POOL", "system")  # its own reserves 1 GB
    import ctypes

    with suppress(AttributeError):  # only glibc has arenas, of 64 MB for each thread
        ctypes.CDLL(None).mallopt(_M_ARENA_MAX, threads)
