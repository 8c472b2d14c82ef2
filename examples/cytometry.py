"""Sort cells into 10 clusters by their markers, and score the clusters against the gates.

The data is FlowSOM's sample of 19,225 cells, as an .npz file of X, markers, cols_to_use and the
gates' labels. Writes cytometry.png and cytometry.html.
"""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from sklearn.cluster import AgglomerativeClustering
from sklearn.metrics import adjusted_rand_score

import neurocomp as nc

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("data", type=Path, help="flowsom_ff.npz")
with np.load(parser.parse_args().data) as sample:
    X = pd.DataFrame(sample["X"], columns=sample["markers"]).iloc[:, sample["cols_to_use"]]
    gates = pd.Series(sample["labels"], name="Gate").replace("Unlabeled", None)

# The markers are already on one scale, and the map sees no gates.
som = nc.SOM(shape=(10, 10)).fit(X)
units, gated = som.predict(X), gates.notna()
print(f"Gated cells: {gated.sum()} of {len(X)}")

# Ward's method, the default, favours clusters of like size, so it splits the large populations.
# Average linkage splits them less, which suits cells, whose types differ widely in number.
for method, clusterer in [("Ward", None), ("Average", AgglomerativeClustering(linkage="average"))]:
    clusters = som.cluster(10, clusterer=clusterer)
    found = pd.Series(clusters.flat[units], name="Cluster")
    counts = pd.crosstab(gates, found)
    sizes = counts.sum(axis=1)
    best_f1 = (2 * counts / np.add.outer(sizes.to_numpy(), counts.sum().to_numpy())).max(axis=1)
    print(f"\n{counts.to_string()}")
    print(f"{method} purity: {nc.analysis.purity(found, 10, gates):.3f}")
    print(f"{method} F-measure: {np.average(best_f1, weights=sizes):.3f}")
    print(f"{method} adjusted Rand index: {adjusted_rand_score(gates[gated], found[gated]):.3f}")

figure = Figure(figsize=(13, 9), layout="constrained")
axes = figure.subplots(3, 3).ravel()
nc.plot.clusters(som, clusters, axes[0])
nc.plot.cluster_borders(som, clusters, nc.plot.class_shares(som, X, gates, axes[1]), color="0.2")
nc.plot.component_planes(som, axes=axes[2:])
figure.savefig("cytometry.png", dpi=120)
page = nc.plot.report(som, X, labels=gates, title="Cells by their markers", clusters=clusters)
Path("cytometry.html").write_text(page, encoding="utf-8")
print("Wrote cytometry.png and cytometry.html")
