"""The four hooks. Each returns a dict from names to what they stand for."""

from collections.abc import Callable

import pluggy

from neurocomp.core.checks import Array
from neurocomp.core.lattice import Lattice, Shape

hookspec = pluggy.HookspecMarker("neurocomp")
hookimpl = pluggy.HookimplMarker("neurocomp")

type Topology = Callable[[Shape], Lattice]
type Neighbourhood = Callable[[Array, Array], Array]
type Schedule = Callable[[float, float, Array], Array]


@hookspec
def neurocomp_topologies() -> dict[str, Topology]:
    """Functions from a shape, an int or a tuple as the user gave it, to a Lattice."""
    raise NotImplementedError


@hookspec
def neurocomp_neighbourhoods() -> dict[str, Neighbourhood]:
    """Functions of (distance, radius), two arrays that broadcast. The radius is above 0."""
    raise NotImplementedError


@hookspec
def neurocomp_schedules() -> dict[str, Schedule]:
    """Functions of (start, end, progress), where progress is an array of values in [0, 1]."""
    raise NotImplementedError


@hookspec
def neurocomp_networks() -> dict[str, type]:
    """Estimator classes, which `save`, `load` and the command line then know."""
    raise NotImplementedError
