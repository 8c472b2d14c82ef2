"""The travelling salesman's tour, by a ring of units that is drawn out to the cities."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from neurocomp._ext import kernels
from neurocomp.apps.tsplib import ON_A_GLOBE, check_cities, in_space, tour_length
from neurocomp.core.checks import Array, check_count
from neurocomp.core.threads import check_jobs, run_split

if TYPE_CHECKING:
    from matplotlib.axes import Axes

UNITS_A_CITY = 3
RADIUS = 4  # in units, so each doubling of the ring halves it along the tour
REACH = 4  # radii; beyond, the Gaussian is below 0.0004
RATE = 0.7  # kept high, since its jitter shakes the ring out of detours
SMALLEST_RING = 24
N_STAGES = 8  # in which a ring's radius falls
LONGEST_BLOCK = 1 << 14  # steps between checks for Ctrl-C


class Tour(NamedTuple):
    """The cities' numbers in the order of the visits, from city 0, and the round trip's length."""

    order: Array
    length: float
    cities: Array
    metric: str

    def plot(self, ax: Axes | None = None) -> Axes:
        """Draw the tour in the first two coordinates; on a globe, with north up."""
        from neurocomp.plot import common

        stops = np.pad(self.cities[np.append(self.order, 0)], [(0, 0), (0, 1)])
        x, y = stops.T[[1, 0] if self.metric in ON_A_GLOBE else [0, 1]]
        ax, size = common.axes(ax), np.clip(40 / len(stops) ** 0.5, 0.4, 4)
        ax.plot(x, y, "o-", color=common.PALETTE[0], mfc=common.INK, mew=0, ms=size, lw=size**0.5)
        ax.set(aspect="equal", title=f"Length {self.length:,.7g}")
        return ax


def solve_tsp(
    cities: ArrayLike,
    random_state: Any = None,
    *,
    metric: str = "euclidean",
    n_tries: int | None = None,
    n_jobs: int | None = None,
) -> Tour:
    """A short round trip, read from a ring-shaped map. No local search follows.

    Parameters
    ----------
    cities : array of shape (n_cities, n_coordinates)
    random_state : int, Generator or None
    metric : str
        "euclidean"; "great-circle", in km between degrees of latitude and longitude; or a TSPLIB
        EDGE_WEIGHT_TYPE.
    n_tries : int or None
        How many rings to train; the shortest tour wins. None is 4,000 / n_cities, from 1 to 16.
    n_jobs : int or None
        Threads. The result does not depend on it.
    """
    cities, rng = check_cities(cities, metric), np.random.default_rng(random_state)
    if n_tries is None:
        n_tries = int(np.clip(4000 // len(cities), 1, 16))
    check_count(n_tries, "n_tries")
    places, place_of = np.unique(in_space(cities, metric), axis=0, return_inverse=True)

    seeds, tours = rng.integers(1 << 63, size=n_tries), {}

    def attempt(start: int, stop: int) -> None:
        for i in range(start, stop):
            visits = np.argsort(_visiting_order(places, np.random.default_rng(seeds[i])))
            order = np.argsort(visits[place_of.ravel()], kind="stable")
            order = np.roll(order, -order.argmin())
            tours[i] = Tour(order, tour_length(cities, order, metric), cities, metric)

    check_jobs(n_jobs)
    # Ctrl-C cannot reach a ring on another thread, so only quick ones go there.
    run_split(attempt, n_tries, 50_000 * len(places), n_jobs if len(places) <= 4000 else 1)
    return min((tours[i] for i in range(n_tries)), key=lambda tour: tour.length)


def _visiting_order(places: Array, rng: np.random.Generator) -> Array:
    if len(places) <= 3:
        return np.arange(len(places))
    places = (places - np.median(places, axis=0)) / np.ptp(places, axis=0).max()
    if len(np.unique(narrow := places.astype(np.float32), axis=0)) == len(places):
        places = narrow  # faster, and it still tells all the places apart
    ring, units = _grow_ring(places, rng), np.empty(len(places), np.intp)
    kernels(ring.dtype).Ring(ring).winners(places, units)
    onward = np.roll(ring, -1, axis=0) - np.roll(ring, 1, axis=0)
    return np.lexsort((np.sum((places - ring[units]) * onward[units], axis=1), units))


def _grow_ring(places: Array, rng: np.random.Generator) -> Array:
    """A few units settle the tour's outline cheaply; each doubling then adds finer detail."""
    sizes = [max(SMALLEST_RING, UNITS_A_CITY * len(places))]
    while sizes[0] >= 2 * SMALLEST_RING:
        sizes.insert(0, sizes[0] // 2)
    steps_a_unit = np.clip(80_000 / len(places), 4, 20)
    ring = rng.choice(places, 3, replace=False)
    for size in sizes:
        old, new = np.arange(len(ring)) / len(ring), np.arange(size) / size
        ring = np.column_stack([np.interp(new, old, axis, period=1) for axis in ring.T])
        ring, n_steps = ring.astype(places.dtype), int(steps_a_unit * size)
        order = np.empty(-(-n_steps // len(places)) * len(places), np.intp)
        kernels(ring.dtype).shuffle(order, len(places), n_steps, int(rng.integers(1 << 63)), 0)
        _train(ring, places[order[:n_steps]], RADIUS / 2 if size < sizes[-1] else 1)
    return ring


def _train(weights: Array, rows: Array, last_radius: float) -> None:
    """The online SOM rule, with a Gaussian neighbourhood."""
    ring, n_stages = kernels(weights.dtype).Ring(weights), N_STAGES + len(rows) // LONGEST_BLOCK
    radii = RADIUS * (last_radius / RADIUS) ** np.linspace(0, 1, n_stages)
    for block, radius in zip(np.array_split(rows, n_stages), radii, strict=True):
        reach = min(int(REACH * radius), (len(weights) - 1) // 2)
        steps = RATE * np.exp(-0.5 * (np.arange(-reach, reach + 1) / radius) ** 2)
        ring.train(block, steps.astype(weights.dtype))
    ring.copy_weights(weights)
