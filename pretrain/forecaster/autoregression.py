"""An autoregression fitted to one context, for what its season leaves."""

import numpy as np

from tsfoundry.corpus.arrays import Floats
from tsfoundry.corpus.compiled import FAST_MATH, compiled

f32 = np.float32
_STEPS_PER_COEFFICIENT = 6


@compiled(fastmath=FAST_MATH)
def burg(values: Floats, order: int) -> tuple[Floats, float]:
    """Burg's coefficients for (time,) values about zero, oldest lag first, and the variance of a step's error.

    Each reflection coefficient is shrunk by how well it stands out from noise. They stay within ±1, so it is stable.
    """
    length = len(values)
    order = min(order, length // _STEPS_PER_COEFFICIENT)
    forward, backward, coefficients = values.copy(), values.copy(), np.zeros(order, f32)
    for lag in range(1, order + 1):
        ahead, behind, product, power = forward[lag:], backward[: length - lag], f32(0), f32(1e-12)
        for time in range(length - lag):
            product += ahead[time] * behind[time]
            power += ahead[time] * ahead[time] + behind[time] * behind[time]
        k = 2 * product / power
        k = f32(0.9999 * k**3 / (k * k + (1 - k * k) * min(lag, 4) / length))
        for time in range(length - lag):
            a, b = ahead[time], behind[time]
            ahead[time], behind[time] = a - k * b, b - k * a
        for near in range(lag // 2):
            far = lag - 2 - near
            a, b = coefficients[near], coefficients[far]
            coefficients[near], coefficients[far] = a - k * b, b - k * a
        coefficients[lag - 1] = k
    errors, variance = forward[order:], f32(0)
    for time in range(len(errors)):
        variance += errors[time] * errors[time]
    return coefficients[::-1].copy(), float(variance / len(errors))


@compiled(fastmath=FAST_MATH)
def extend(values: Floats, order: int, steps: int) -> tuple[Floats, Floats]:
    """The mean and the standard deviation of the next `steps`, each (steps,)."""
    mean = f32(values.mean())
    centred = values - mean
    coefficients, variance = burg(centred, order)
    order = len(coefficients)
    path, response = np.zeros(order + steps, f32), np.zeros(order + steps, f32)
    path[:order] = centred[len(values) - order :]
    deviation, total = np.empty(steps, f32), 0.0
    for step in range(steps):
        value, echo, before, echoes = f32(0), f32(step == 0), path[step:], response[step:]
        for lag in range(order):
            value += coefficients[lag] * before[lag]
            echo += coefficients[lag] * echoes[lag]
        # Denormal numbers are slow, and rounding can tip a root that is nearly 1 over it.
        path[order + step] = min(max(float(value), -1e3), 1e3) * (abs(value) > 1e-12)
        response[order + step] = min(max(float(echo), -1e6), 1e6) * (abs(echo) > 1e-12)
        total += float(echo * echo)
        deviation[step] = np.sqrt(variance * total)
    return path[order:] + mean, deviation
