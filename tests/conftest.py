import os
from pathlib import Path

import numpy as np
import pytest


@pytest.fixture(scope="session")
def reference_data():
    folder = os.environ.get("NEUROCOMP_REFERENCE_DATA")
    if not folder or not Path(folder).is_dir():
        pytest.skip("NEUROCOMP_REFERENCE_DATA names no folder")
    return Path(folder)


@pytest.fixture
def rng():
    return np.random.default_rng(0)
