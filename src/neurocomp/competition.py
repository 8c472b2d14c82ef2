"""Competition through fixed weights: nothing here learns.

Each function takes one field of activations or a batch: the last axis holds a field's units, and
any axes before it count fields. float32 comes back as float32; the dynamics run in float64.
"""

import math
from collections.abc import Callable
from functools import lru_cache, partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from neurocomp._ext import kernels
from neurocomp.core.checks import (
    LARGEST_VALUE,
    Array,
    as_numbers,
    as_table,
    check_count,
    check_number,
    float_type,
    refuse_values,
)
from neurocomp.core.lattice import Lattice, Shape, check_shape
from neurocomp.core.rows import contiguous
from neurocomp.core.runs import runs_within
from neurocomp.core.threads import LONGEST_TASK, check_jobs, run_split
from neurocomp.errors import DivergenceError

__all__ = ["MaxnetResult", "k_winners", "maxnet", "mexican_hat", "share_resources"]

STRONGEST = 1e50  # times the largest value, and summed over a field, this stays finite


class MaxnetResult(NamedTuple):
    """How each field's competition ended.

    Attributes
    ----------
    winner : int or array
        The unit left active, the lowest of those that tie, or otherwise -1.
    status : str or array
        "winner", "tie", "no winner" (all are silent) or "unfinished" (`max_steps` ran out).
    n_steps : int or array
    activations : array
        The last state, or with `trajectory` every state along a new first axis.
    """

    winner: Any
    status: Any
    n_steps: Any
    activations: Array


def k_winners(
    activations: ArrayLike, k: int = 1, *, keep_values: bool = False, n_jobs: int | None = None
) -> Array:
    """Winner-take-all: ones at each field's `k` largest activations, and zeros elsewhere.

    Exactly `k` units win; ties go to the lowest. With `keep_values` winners keep their activations.
    """
    check_jobs(n_jobs)
    given = _as_fields(activations, "activations")
    m = given.shape[-1]
    k = check_count(k, "k", 1, m)
    fields = contiguous(given.reshape(-1, m), float_type(given.dtype))
    out = np.empty_like(fields)

    def mark(start: int, stop: int) -> None:
        piece = fields[start:stop]
        # The kernel's heap pays only while few units ever enter it.
        floors = np.partition(piece, m - k)[:, m - k] if k > 1 + m // 500 else None
        if not kernels(out.dtype).mark_winners(piece, floors, k, keep_values, out[start:stop]):
            refuse_values(fields, "activations")

    run_split(mark, len(fields), 4 * m, n_jobs)
    return out.reshape(given.shape)


def maxnet(
    activations: ArrayLike,
    inhibition: float | None = None,
    *,
    max_steps: int | None = None,
    trajectory: bool = False,
    n_jobs: int | None = None,
) -> MaxnetResult:
    """Lippmann's Maxnet: `a_j = max(0, a_j - inhibition * sum of the others)` until one is left.

    Parameters
    ----------
    activations : array of shape (..., n_units)
        Negative values count as 0.
    inhibition : float or None
        Below 1 / n_units the largest unit always survives. None is half of that.
    max_steps : int or None
        None is 100 n_units, in which the default inhibition parts any two numbers. Equal maxima
        would only fade together, so a field stops as soon as they alone are left.
    trajectory : bool
        Return every state, the first included. A field that has stopped repeats its last.
    n_jobs : int or None
    """
    given = _as_fields(activations, "activations")
    m = given.shape[-1]
    fields = np.maximum(_table(given, m, "activations"), 0)
    strength = 0.5 / m if inhibition is None else check_number(inhibition, "inhibition", 1e-12, 1)
    most = 100 * m if max_steps is None else check_count(max_steps, "max_steps", 0)
    steps, settled = np.zeros(len(fields), np.intp), np.zeros(len(fields), np.uint8)
    advance = partial(kernels(np.float64).run_maxnet, fields, strength, steps, settled)
    if trajectory or not most:
        advance(0, 0, len(fields))  # finds the fields that need no step
    # Most units fall silent within a few steps, and then cost nothing.
    states = _iterate(advance, fields, most, 2 * m, trajectory, n_jobs, settled.all, 100)
    n_active = np.count_nonzero(fields, axis=1)
    status = np.array(["no winner", "winner", "tie", "unfinished"])[
        np.where(settled, np.minimum(n_active, 2), 3)
    ]
    winner = np.where(settled & (n_active > 0), fields.argmax(axis=1), -1)
    outcome: list[Any] = [each.reshape(given.shape[:-1]) for each in (winner, status, steps)]
    if given.ndim == 1:
        outcome = [each.item() for each in outcome]
    return MaxnetResult._make([*outcome, _like(states, given.shape, given)])


def mexican_hat(
    inputs: ArrayLike,
    radii: tuple[float, float] = (1, 2),
    excitation: float = 0.6,
    inhibition: float = 0.4,
    *,
    n_steps: int = 15,
    sustained: bool = False,
    gain: float = 1,
    ceiling: float | None = None,
    lattice: Lattice | Shape | None = None,
    trajectory: bool = False,
    n_jobs: int | None = None,
) -> Array:
    """Contrast enhancement: each unit excites its near neighbours and inhibits those beyond.

    Parameters
    ----------
    inputs : array of shape (..., n_units) or (..., *lattice.shape)
    radii : (near, far)
        K is +`excitation` up to the first, the unit itself included, and -`inhibition` from there
        up to the second.
    excitation, inhibition : float
    n_steps : int
        The field need not come to rest, so it runs this many steps.
    sustained : bool
        False starts at the input, and steps `s = clip(gain * K s, 0, ceiling)`.
        True starts at 0, and steps `s = clip(input + gain * K s, 0, ceiling)`.
    gain : float
    ceiling : float or None
        None is twice the field's largest input.
    lattice : Lattice, (rows, cols) or None
        None is a line. (rows, cols) is a rectangle on which neighbourhoods are squares.
    trajectory : bool
        Return every state, the first included, along a new first axis.
    n_jobs : int or None
    """
    given = _as_fields(inputs, "inputs")
    if not isinstance(lattice, Lattice):
        lattice = _square_grid(check_shape(given.shape[-1] if lattice is None else lattice))
    m = lattice.n_units
    if given.shape[-len(lattice.shape) :] != lattice.shape and given.shape[-1] != m:
        raise ValueError(f"inputs has shape {given.shape}, but the lattice has {lattice.shape}.")
    if not hasattr(radii, "__len__") or len(radii) != 2:
        raise ValueError(f"radii must be (near, far), not {radii!r}.")
    near = check_number(radii[0], "The near radius")
    runs = runs_within(lattice, (near, check_number(radii[1], "The far radius", near)))
    up = check_number(excitation, "excitation", most=STRONGEST)
    down = check_number(inhibition, "inhibition", most=STRONGEST)
    # The far disc covers the near one, which makes up for it.
    strengths = check_number(gain, "gain", most=STRONGEST) * np.array([up + down, -down])
    drive = _table(given, m, "inputs")
    if ceiling is None:
        ceilings = 2 * np.maximum(drive.max(axis=1), 0)
    else:
        ceilings = np.full(len(drive), check_number(ceiling, "ceiling", most=LARGEST_VALUE))
    fields = np.zeros(drive.shape) if sustained else drive.copy()
    kernel, source = kernels(np.float64).run_mexican_hat, drive if sustained else None
    advance = partial(kernel, fields, source, ceilings, runs, strengths[runs.discs])
    cost = m * (2 + int(runs.spans[0, 1] - runs.spans[0, 0]) / 4)
    n_steps = check_count(n_steps, "n_steps", 0)
    states = _iterate(advance, fields, n_steps, cost, trajectory, n_jobs, together=8)
    return _like(states, given.shape, given)


def share_resources(
    inputs: ArrayLike,
    weights: ArrayLike,
    start: ArrayLike | None = None,
    *,
    n_steps: int = 500,
    time_step: float = 0.1,
    decay: float = 1,
    trajectory: bool = False,
    n_jobs: int | None = None,
) -> Array:
    """Competitive activation: units compete for their inputs' activity, and inhibit nobody.

    Input i gives unit j the share `w_ji a_j / sum_k w_ki a_k` of itself, and
    `a_j += time_step * (what j gets - decay * a_j)`. Several units may survive.

    Parameters
    ----------
    inputs : array of shape (..., n_inputs)
    weights : array of shape (n_units, n_inputs)
        Neither these nor the inputs may be negative.
    start : array that broadcasts to (..., n_units), or None
        Activations above 0. None spreads a field's total input evenly.
    n_steps, time_step, decay : int, float, float
        `time_step * decay` must be below 1.
    trajectory : bool
        Return every state, the first included, along a new first axis.
    n_jobs : int or None
    """
    given, links = _as_fields(inputs, "inputs"), as_table(weights, "weights")
    m, d = links.shape
    if given.shape[-1] != d:
        raise ValueError(f"weights has {d} columns, but there are {given.shape[-1]} inputs.")
    supply, links = _table(given, d, "inputs"), _table(links, d, "weights")
    if min(supply.min(), links.min()) < 0:
        raise ValueError("Neither inputs nor weights may be negative.")
    time_step, decay = check_number(time_step, "time_step"), check_number(decay, "decay")
    if time_step * decay >= 1:
        raise ValueError(f"time_step * decay must be below 1, not {time_step * decay:g}.")
    shape = (*given.shape[:-1], m)
    if start is None:
        fields = np.repeat(supply.sum(axis=1, keepdims=True) / m, m, axis=1)
    else:
        first = as_numbers(start, "start")
        if first.shape not in [shape[axis:] for axis in range(len(shape) + 1)]:
            raise ValueError(f"start has shape {first.shape}, but the activations have {shape}.")
        fields = _table(np.broadcast_to(first, shape), m, "start").copy()
        if fields.min() <= 0:
            raise ValueError("start must be above 0: a silent unit never gets a share.")
    kernel = kernels(np.float64).run_resource_sharing
    advance = partial(kernel, fields, supply, links, links.T.copy(), time_step, decay)
    n_steps = check_count(n_steps, "n_steps", 0)
    cost = (m + 8) * (d + 8) / 8
    states = _iterate(advance, fields, n_steps, cost, trajectory, n_jobs, together=8)
    if not np.isfinite(fields).all():
        raise DivergenceError("The shares overflowed: start or weights is tiny beside the inputs.")
    return _like(states, shape, given)


@lru_cache(maxsize=4)
def _square_grid(shape: tuple[int, ...]) -> Lattice:
    return Lattice.grid(shape, distance="square")


def _as_fields(values: ArrayLike, name: str) -> Array:
    fields = as_numbers(values, name)
    if fields.ndim == 0 or fields.size == 0:
        raise ValueError(f"{name} needs at least one field of units, not shape {fields.shape}.")
    return fields


def _table(fields: Array, n_units: int, name: str) -> Array:
    """Checked float64 rows, which may be the caller's own."""
    table = contiguous(fields.reshape(-1, n_units), np.dtype(np.float64))
    if not (table.min() >= -LARGEST_VALUE and table.max() <= LARGEST_VALUE):
        refuse_values(table, name)
    return table


def _iterate(
    advance: Callable[[int, int, int], object],
    fields: Array,
    n_steps: int,
    step_cost: float,
    trajectory: bool,
    n_jobs: int | None,
    is_done: Callable[[], Any] = lambda: False,
    costly_steps: float = math.inf,
    together: int = 1,
) -> Array:
    """Call `advance(n_steps, start, stop)` in bursts short enough for Ctrl-C.

    Returns `fields`, or for a trajectory a stack of its states.
    """
    check_jobs(n_jobs)
    burst = 1 if trajectory else 1 + int(LONGEST_TASK / (together * step_cost))
    states = [fields.copy()] if trajectory else []
    for done in range(0, n_steps, burst):
        if is_done():
            break
        steps = min(burst, n_steps - done)
        cost = min(steps, costly_steps) * step_cost
        run_split(partial(advance, steps), len(fields), cost, n_jobs, together)
        if trajectory:
            states.append(fields.copy())
    return np.stack(states) if trajectory else fields


def _like(states: Array, shape: tuple[int, ...], given: Array) -> Array:
    return contiguous(states.reshape(states.shape[:-2] + shape), float_type(given.dtype))
