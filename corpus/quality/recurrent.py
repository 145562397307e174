"""The one-layer GRU of the discriminative and predictive scores, compiled.

It has the equations, initialisation and Adam of `torch.nn.GRU` with a linear head. With so few units torch spends
its time between operations, and the standard protocol takes 35,000 steps for one pair of scores.
"""

from collections.abc import Callable

import numpy as np
from scipy.special import expit

from ..arrays import Floats, Ints
from ..compiled import FAST_MATH, compiled, tanh

f32 = np.float32


class Recurrent:
    """Reads windows (window, time, variate) and gives one logit at each step. The last column of a weight is a bias."""

    def __init__(self, inputs: int, units: int, rng: np.random.Generator) -> None:
        sizes = [3 * units * (inputs + 1), 3 * units * (units + 1), units + 1]
        self.weights = rng.uniform(-(units**-0.5), units**-0.5, sum(sizes)).astype(f32)
        self.gradient = np.zeros_like(self.weights)
        self.layers, self._slopes = (
            tuple(part.reshape(rows, -1) for part, rows in zip(parts, (3 * units, 3 * units, 1), strict=True))
            for parts in (np.split(flat, np.cumsum(sizes)[:-1]) for flat in (self.weights, self.gradient))
        )
        self._tape: tuple[Floats, ...] = ()

    def logits(self, windows: Floats, rows: Ints) -> Floats:
        """(time, row), for some rows of `windows`, of which the first variates are read."""
        steps, (inputs, states, _) = windows.shape[1], (layer.shape[1] for layer in self.layers)
        shapes = [(steps, inputs), (steps + 1, states), (steps, 4 * (states - 1))]
        if not self._tape or self._tape[0].shape != (steps, inputs, len(rows)):
            self._tape = tuple(np.ones((*shape, len(rows)), f32) for shape in shapes)
        return np.asarray(_forward(windows, rows, self.layers, self._tape))

    def backward(self, slope: Floats) -> None:
        """Fill `gradient` from the loss's slope in the latest logits."""
        self.gradient[:] = 0
        _backward(np.ascontiguousarray(slope, f32), self.layers, self._tape, self._slopes)

    def train(self, steps: int, slope: Callable[[], Floats], learning_rate: float = 1e-3) -> None:
        first, second = np.zeros((2, len(self.weights)), f32)
        for step in range(1, steps + 1):
            self.backward(slope())
            first += 0.1 * (self.gradient - first)
            second += 0.001 * (self.gradient**2 - second)
            self.weights -= learning_rate / (1 - 0.9**step) * first / (np.sqrt(second / (1 - 0.999**step)) + 1e-8)

    def predict(self, windows: Floats, rows: Ints) -> Floats:
        """The sigmoid of the logits, for any number of rows."""
        return np.asarray(
            expit(np.hstack([self.logits(windows, rows[at : at + 256]) for at in range(0, len(rows), 256)]))
        )


@compiled(fastmath=FAST_MATH)
def _forward(windows: Floats, rows: Ints, layers: tuple[Floats, ...], tape: tuple[Floats, ...]) -> Floats:
    """r, z = σ(Wx + Uh);  n = tanh(Wx + r · Uh);  h ← n + z · (h − n)."""
    inputs, states, gates = tape
    steps, units, size = len(inputs), states.shape[1] - 1, len(rows)
    logits, half = np.empty((steps, 1, size), f32), f32(0.5)
    fed, kept = np.empty((3 * units, size), f32), np.empty((3 * units, size), f32)
    states[0, :units] = 0
    for t in range(steps):
        for b in range(size):
            for i in range(inputs.shape[1] - 1):
                inputs[t, i, b] = windows[rows[b], t, i]
        np.dot(layers[0], inputs[t], fed)
        np.dot(layers[1], states[t], kept)
        for j in range(2 * units):
            for b in range(size):
                gates[t, j, b] = half + half * tanh(half * (fed[j, b] + kept[j, b]))
        for j in range(units):
            r, z, n, held = gates[t, j], gates[t, units + j], gates[t, 2 * units + j], gates[t, 3 * units + j]
            before, after, x, h = states[t, j], states[t + 1, j], fed[2 * units + j], kept[2 * units + j]
            for b in range(size):
                held[b], n[b] = h[b], tanh(x[b] + r[b] * h[b])
            for b in range(size):
                after[b] = n[b] + z[b] * (before[b] - n[b])
        np.dot(layers[2], states[t + 1], logits[t])
    return logits.reshape(steps, size)


@compiled(fastmath=FAST_MATH)
def _backward(slope: Floats, layers: tuple[Floats, ...], tape: tuple[Floats, ...], slopes: tuple[Floats, ...]) -> None:
    inputs, states, gates = tape
    units, size, one = states.shape[1] - 1, slope.shape[1], f32(1)
    fed, kept = np.empty((3 * units, size), f32), np.empty((3 * units, size), f32)
    direct, through = np.zeros((units, size), f32), np.zeros((units + 1, size), f32)
    for t in range(len(inputs) - 1, -1, -1):
        for j in range(units):
            r, z, n, held = gates[t, j], gates[t, units + j], gates[t, 2 * units + j], gates[t, 3 * units + j]
            d, before, head = direct[j], states[t, j], layers[2][0, j]
            dr, dz, dn, dheld = fed[j], fed[units + j], fed[2 * units + j], kept[2 * units + j]
            for b in range(size):
                d[b] += through[j, b] + head * slope[t, b]
                d[b] *= np.abs(d[b]) > f32(1e-20)  # denormal numbers are slow
            for b in range(size):
                dn[b] = d[b] * (one - z[b]) * (one - n[b] * n[b])
            for b in range(size):
                dz[b] = d[b] * (before[b] - n[b]) * z[b] * (one - z[b])
                d[b] *= z[b]
            for b in range(size):
                dheld[b] = dn[b] * r[b]
                dr[b] = dheld[b] * held[b] * (one - r[b])
        for j in range(2 * units):
            for b in range(size):
                kept[j, b] = fed[j, b]
        np.dot(layers[1].T, kept, through)
        _add_product(slopes[0], fed, inputs[t])
        _add_product(slopes[1], kept, states[t])
        _add_product(slopes[2], slope[t : t + 1], states[t + 1])


@compiled()
def _add_product(total: Floats, left: Floats, right: Floats) -> None:
    total += np.dot(left, right.T)
