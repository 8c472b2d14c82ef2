"""Flag malignant tumours with a map that has seen only benign ones. Writes anomalies.png."""

import numpy as np
from matplotlib.figure import Figure
from sklearn.datasets import load_breast_cancer

import neurocomp as nc

X, is_benign = load_breast_cancer(return_X_y=True)
benign = np.random.default_rng(0).permutation(X[is_benign == 1])
training, held_out, unseen = np.array_split(benign, 3)
som = nc.SOM(scale="std").fit(training)

# A map lies closer to its training rows than to new ones, so they would set the bar too low.
threshold = np.quantile(-som.score_samples(held_out), 0.95)
too_low = np.quantile(-som.score_samples(training), 0.95)
normal, anomalous = -som.score_samples(unseen), -som.score_samples(X[is_benign == 0])
print(f"False alarms: {np.mean(normal > threshold):.3f}")
print(f"False alarms with a threshold from the training rows: {np.mean(normal > too_low):.3f}")
print(f"Anomalies found: {np.mean(anomalous > threshold):.3f}")

figure = Figure(figsize=(6, 3), layout="constrained")
axes, bins = figure.add_subplot(), np.arange(0, 30.1, 0.5)
axes.hist(normal, bins, alpha=0.7, label="benign, unseen")
axes.hist(anomalous.clip(max=30), bins, alpha=0.7, label="malignant")
axes.axvline(threshold, color="black", label="threshold")
axes.set(xlabel="distance to the winner, up to 30", ylabel="rows")
axes.legend()
figure.savefig("anomalies.png", dpi=70)
