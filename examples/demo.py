"""Map the 1,797 handwritten digits that scikit-learn ships: a U-matrix, then the report.

Usage: python examples/demo.py [PAGE.html]     (the picture goes beside it, as PAGE.png)
"""

import sys
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from sklearn.datasets import load_digits

import neurocomp as nc


def main(page: Path) -> None:
    pixels, digits = load_digits(return_X_y=True, as_frame=True)
    som = nc.SOM(shape=(20, 30), random_state=0).fit(pixels)
    print(f"Quantization error: {som.quantization_error(pixels):.4g}")
    print(f"Topographic error: {som.topographic_error(pixels):.4g}")

    figure = Figure(figsize=(10, 6), layout="compressed")
    ax = nc.plot.umatrix(som, figure.add_subplot())
    ax.set_title("Handwritten digits: the U-matrix, and each unit's most frequent digit")
    # The map never saw the labels, yet each digit settles in a valley of its own.
    heights = som.umatrix().ravel()
    colours = np.where(heights > heights.min() + 0.6 * np.ptp(heights), "black", "white")
    for unit, digit in enumerate(som.unit_labels(pixels, digits).flat):
        if digit is not None:
            x, y = som.lattice_.positions[unit]
            ax.text(x, y, digit, color=colours[unit], fontsize=8, ha="center", va="center")

    page.parent.mkdir(parents=True, exist_ok=True)
    figure.savefig(page.with_suffix(".png"), dpi=150, bbox_inches="tight")
    print(f"Wrote {page.with_suffix('.png')}")
    html = nc.plot.report(som, pixels, labels=digits.rename("Digit"), title="Handwritten digits")
    page.write_text(html, encoding="utf-8")
    print(f"Wrote {page}: open it in a browser")


if __name__ == "__main__":
    main(Path(sys.argv[1] if len(sys.argv) > 1 else "demo.html").with_suffix(".html"))
