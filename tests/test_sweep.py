"""The sweep derives its cases from the public names, so one that it cannot call fails here."""

import subprocess
import sys
from pathlib import Path


def test_the_sweep_makes_every_public_call():
    command = [sys.executable, "-m", "benchmarks.everything", "--check"]
    done = subprocess.run(command, cwd=Path(__file__).parents[1], capture_output=True, text=True)
    made = done.stdout.splitlines()
    assert done.returncode == 0, f"{made[-1:]} has no case that works:\n{done.stderr}"
    assert {"SOM.fit", "analysis.umatrix", "plot.net", "save .onnx", "neurocomp fit"} <= set(made)
