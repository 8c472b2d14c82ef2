"""From a large CSV to a table and to a report, against pandas.read_csv alone."""

import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

import neurocomp as nc
from benchmarks.measure import best_time, print_header, print_row


def write_table(path: Path, n_rows: int = 1_000_000, n_columns: int = 20) -> None:
    """Thirty clusters. pyarrow writes them many times faster than pandas does."""
    import pyarrow.csv

    rng = np.random.default_rng(0)
    centres = rng.normal(size=(30, n_columns)) * 3
    X = centres[rng.integers(30, size=n_rows)] + rng.normal(size=(n_rows, n_columns))
    columns = {f"f{position}": column for position, column in enumerate(X.round(6).T)}
    pyarrow.csv.write_csv(pyarrow.table(columns), path)


def main() -> None:
    print_header("A CSV of 1,000,000 x 20", "Job", "Seconds", "Times pandas.read_csv")
    with tempfile.TemporaryDirectory() as folder:
        write_table(path := Path(folder, "big.csv"))
        fit = [sys.executable, "-m", "neurocomp", "fit", path, "-o", path.with_suffix(".ncz")]
        fit += ["--report", path.with_suffix(".html")]
        jobs = {
            "pandas.read_csv": lambda: pd.read_csv(path),
            "nc.read_table": lambda: nc.read_table(path),
            "neurocomp fit --report": lambda: subprocess.run(fit, check=True, capture_output=True),
        }
        seconds = {name: best_time(job)[0] for name, job in jobs.items()}
    for name in jobs:
        print_row(name, seconds[name], seconds[name] / seconds["pandas.read_csv"])


if __name__ == "__main__":
    main()
