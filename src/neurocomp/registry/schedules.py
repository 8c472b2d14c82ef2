"""The built-in schedules: how a radius or a rate goes from its start to its end."""

import numpy as np

from neurocomp.core.checks import Array
from neurocomp.registry.hooks import Schedule, hookimpl


def linear(start: float, end: float, progress: Array) -> Array:
    return start * (1 - progress) + end * progress


def exponential(start: float, end: float, progress: Array) -> Array:
    if start == 0 or end == 0:
        return _through_zero(exponential, start, end, progress)
    return start * np.exp(np.log(end / start) * progress)


def inverse(start: float, end: float, progress: Array) -> Array:
    if start == 0 or end == 0:
        return _through_zero(inverse, start, end, progress)
    return start / (1 + (start / end - 1) * progress)


def _through_zero(schedule: Schedule, start: float, end: float, progress: Array) -> Array:
    """A curve that never meets 0 is drawn 1 % higher, and then lowered."""
    lift = (start + end) / 100 or 1
    values = np.maximum(schedule(start + lift, end + lift, progress) - lift, 0)
    return np.where(progress == 0, start, np.where(progress == 1, end, values))


def two_phase(start: float, end: float, progress: Array) -> Array:
    """Ordering covers nine tenths of the way in a fifth of the run; convergence, the rest."""
    return np.interp(progress, [0, 0.2, 1], [start, end + (start - end) / 10, end])


def stepwise(start: float, end: float, progress: Array, n_levels: int = 10) -> Array:
    """Equally long plateaus, each a fixed multiple of the one before."""
    level = np.minimum(np.floor(progress * n_levels), n_levels - 1)
    return exponential(start, end, level / max(1, n_levels - 1))


@hookimpl
def neurocomp_schedules() -> dict[str, Schedule]:
    return {
        "exponential": exponential,
        "linear": linear,
        "inverse": inverse,
        "two-phase": two_phase,
        "stepwise": stepwise,
    }
