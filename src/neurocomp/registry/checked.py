"""Calls a plugin's function, and checks what it returns before a kernel sees it."""

from typing import Any

import numpy as np

from neurocomp.core.checks import Array, as_numbers, check_number, frozen
from neurocomp.core.lattice import Lattice, Shape
from neurocomp.errors import PluginError
from neurocomp.registry.manager import resolve


class Described:
    """A function, given as itself or by its registered name."""

    def __init__(self, kind: str, noun: str, choice: Any) -> None:
        self.function = choice if callable(choice) else resolve(kind, choice)
        self.title = f"The {noun} {getattr(choice, '__name__', choice)!r}"

    def call(self, *arguments: Any) -> Any:
        try:
            with np.errstate(all="ignore"):
                return self.function(*arguments)
        except Exception as error:
            raise PluginError(f"{self.title} failed: {error}") from error

    def tabulate(self, shape: tuple[int, ...], *arguments: Any) -> Array:
        result = self.call(*arguments)
        try:
            values = np.asarray(as_numbers(result, "its result"), np.float64, order="C")
            if values.shape != shape:
                values = np.broadcast_to(values, shape).copy()
        except (TypeError, ValueError) as error:
            raise PluginError(
                f"{self.title} must return numbers of shape {shape}: {error}"
            ) from None
        if not np.isfinite(values).all():
            raise PluginError(f"{self.title} returned NaN or infinity.")
        return values


def make_lattice(topology: Any, shape: Shape) -> Lattice:
    described = Described("topologies", "topology", topology)
    lattice = described.call(shape)
    if not isinstance(lattice, Lattice):
        raise PluginError(f"{described.title} returned a {type(lattice).__name__}, not a Lattice.")
    return lattice


class Shares(Described):
    """A neighbourhood on a lattice."""

    def __init__(self, neighbourhood: Any, lattice: Lattice) -> None:
        super().__init__("neighbourhoods", "neighbourhood", neighbourhood)
        self.levels = lattice.table.levels

    def __call__(self, radii: Array) -> Array:
        """A row for each radius, with the share at each of the lattice's distances."""
        return self._at(self.levels, radii)

    def nearest(self, radii: Array) -> Array:
        """A row for each radius, with the shares of the winner and of its nearest neighbour."""
        return self._at(self.levels[:2], radii)

    def _at(self, levels: Array, radii: Array) -> Array:
        alone = radii < 1e-100  # the winner alone learns, whatever the neighbourhood
        column = frozen(np.where(alone, 1, radii)[:, None])
        shares = self.tabulate((len(radii), len(levels)), levels[None], column)
        if alone.any():
            shares = np.where(alone[:, None], levels == 0, shares)
        if shares[:, 0].min() <= 0:
            raise PluginError(f"{self.title} must be above 0 at distance 0.")
        return shares


def split_schedule(schedule: Any) -> tuple[Any, Any]:
    """The schedules for the radius and for the rate, from one schedule or a pair."""
    pair = schedule if isinstance(schedule, tuple | list) else (schedule, schedule)
    if len(pair) != 2:
        raise ValueError("schedule must be one schedule, or a pair for radius and rate.")
    for name in pair:
        Described("schedules", "schedule", name)
    return pair[0], pair[1]


class Decay(Described):
    """A schedule over a span, which is (start, end) or a constant."""

    def __init__(self, schedule: Any, span: Any, name: str, most: float = np.inf) -> None:
        super().__init__("schedules", "schedule", schedule)
        ends = span if np.ndim(span) else (span, span)
        if len(ends) != 2:
            raise ValueError(f"{name} must be a number or (start, end), not {span!r}.")
        self.start, self.end = (check_number(value, name, most=most) for value in ends)
        self.name, self.most = name, most

    def __call__(self, progress: Array) -> Array:
        values = self.tabulate(progress.shape, self.start, self.end, frozen(progress))
        if values.min() < 0 or values.max() > self.most:
            if values.min() < -1e-9 or values.max() > self.most + 1e-9:
                raise PluginError(f"{self.title} took {self.name} outside 0 to {self.most:g}.")
            values = np.clip(values, 0, self.most)
        return values
