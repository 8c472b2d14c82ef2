"""Find the recurring patterns of summer rainfall over the Indian Ocean and the western Pacific.

The data is a SOM_PAK file of GPCP's June to August anomalies: a row for each year, of 24 x 48
grid points from 30S to 30N and 30E to 150E, and then the year. Writes rainfall.png.
"""

import argparse
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

import neurocomp as nc

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("data", type=Path, help="gpcp_anom_jja.txt")
table = np.loadtxt(parser.parse_args().data, skiprows=1)
X, years = table[:, :-1], table[:, -1].astype(int)

# Every point has the same unit, so nothing is scaled: the wet tropics should count for more.
som = nc.SOM(shape=(2, 3), topology="rectangular").fit(X)
print(f"Explained variance: {som.explained_variance(X):.3f}")

figure = Figure(figsize=(13, 5.4), layout="constrained")
figure.suptitle("Summer rainfall: six patterns and their years")
axes = figure.subplots(*som.lattice_.shape, sharex=True, sharey=True)
reach = np.quantile(np.abs(som.weights_), 0.995)
for unit, rows in enumerate(som.members(X)):
    listed = " ".join(map(str, years[rows]))
    print(f"Pattern {unit}: {listed}")
    image = axes.flat[unit].imshow(
        som.weights_[unit].reshape(24, 48),
        origin="lower",
        extent=(30, 150, -30, 30),
        cmap="BrBG",
        clim=(-reach, reach),
    )
    axes.flat[unit].set_title(listed, fontsize=9)
figure.colorbar(image, ax=axes, label="rainfall anomaly", shrink=0.7, extend="both")
figure.supxlabel("degrees east")
figure.supylabel("degrees north")
figure.savefig("rainfall.png", dpi=120)
print("Wrote rainfall.png")
