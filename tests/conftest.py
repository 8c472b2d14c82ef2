import os
import signal
import sys
from pathlib import Path

import numpy as np
import pytest


def pytest_configure():
    # A shell's background job starts with Ctrl-C ignored, and the tests of it would never end.
    signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(scope="session")
def reference_data():
    folder = os.environ.get("NEUROCOMP_REFERENCE_DATA")
    if not folder or not Path(folder).is_dir():
        pytest.skip("NEUROCOMP_REFERENCE_DATA names no folder")
    return Path(folder)


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture
def memory_cap():
    """On Linux, lets the test and its children take 4 GiB more address space, and no more."""
    if sys.platform != "linux":
        yield
        return
    import resource

    limits = resource.getrlimit(resource.RLIMIT_AS)
    in_use = int(Path("/proc/self/statm").read_text().split()[0]) * resource.getpagesize()
    resource.setrlimit(resource.RLIMIT_AS, (in_use + (4 << 30), limits[1]))
    yield
    resource.setrlimit(resource.RLIMIT_AS, limits)
