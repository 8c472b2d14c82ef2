"""Map the 1,797 handwritten digits that scikit-learn ships, and draw the U-matrix.

Usage: python examples/demo.py [PICTURE]
"""

import sys
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from sklearn.datasets import load_digits

import neurocomp as nc
from neurocomp.plot import umatrix


def main(picture: Path) -> None:
    pixels, digits = load_digits(return_X_y=True)
    som = nc.SOM(shape=(20, 30), random_state=0).fit(pixels)
    print(f"Quantization error: {som.quantization_error(pixels):.4g}")
    print(f"Topographic error: {som.topographic_error(pixels):.4g}")

    figure = Figure(figsize=(10, 6), layout="compressed")
    ax = umatrix(som, figure.add_subplot())
    ax.set_title("Handwritten digits: the U-matrix, and each unit's most frequent digit")
    # The map never saw the labels, yet each digit settles in a valley of its own.
    winners, heights = som.predict(pixels), som.umatrix().ravel()
    on_ridge = heights > heights.min() + 0.6 * np.ptp(heights)
    for unit in np.unique(winners):
        x, y = som.lattice_.positions[unit]
        digit = np.bincount(digits[winners == unit]).argmax()
        colour = "black" if on_ridge[unit] else "white"
        ax.text(x, y, str(digit), color=colour, fontsize=8, ha="center", va="center")

    picture.parent.mkdir(parents=True, exist_ok=True)
    figure.savefig(picture, dpi=150, bbox_inches="tight")
    print(f"Wrote {picture}")


if __name__ == "__main__":
    main(Path(sys.argv[1] if len(sys.argv) > 1 else "umatrix.png"))
