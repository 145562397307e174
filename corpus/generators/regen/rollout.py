"""The compiled rollout of stages C and E. Arrays end in a lane axis, one lane for each variate of each series.

The LSTM's state is carried from step to step, and the GP's Cholesky factor is inverted once, so a step is a few
small matrix products. tanh and exp are polynomials because LLVM vectorises those and not the library calls.
"""

from typing import Any, NamedTuple

import numpy as np

from ...arrays import Floats, Ints
from ...compiled import FAST_MATH, compiled, tanh

INPUTS = 5
KERNEL_SIZE = 3
CHANNELS = 8
FEATURES = 4
MAX_LOG_NOISE = 6.0

f32 = np.float32


class Network(NamedTuple):
    convolution: Floats  # (channel, kernel step × input)
    embedding: Floats  # (channel, variate)
    gates: Floats  # (4 × hidden, channel + hidden + 1)
    head: Floats  # (feature + 1, hidden + 1)
    inducing: Floats  # (inducing, feature), in lengthscales
    whiten: Floats  # L⁻¹, times the kernel's scale
    mean: Floats  # of the whitened posterior
    excess: Floats  # its variance, less 1
    prior: Floats  # (1,): k(x, x)


class Graph(NamedTuple):
    """The arrays of `Coupling`."""

    delay: Ints
    decay: Floats
    taps: Ints
    own: Floats  # (tap, lane)
    noise: Floats  # (lane,)
    limit: Floats  # (lane,)
    parent: Ints
    lag: Ints
    weight: Floats
    bend: Floats
    instant_parent: Ints
    instant_weight: Floats


@compiled(inline="always", fastmath=FAST_MATH)
def squash(x: Any) -> Any:
    """Nearly x for usual values, and never past 4, so that an outlier cannot throw the encoder."""
    return x / (f32(1) + f32(0.25) * np.abs(x))


@compiled(inline="always", fastmath=FAST_MATH)
def _exp(x: Any) -> Any:
    """(1 + expm1(x / 32))³², for x up to 8."""
    x = max(x, f32(-20)) * f32(1 / 32)
    y = x + x * x * (f32(1 / 2) + x * (f32(1 / 6) + x * (f32(1 / 24) + x * (f32(1 / 120) + x * f32(1 / 720)))))
    for _ in range(5):
        y *= y + f32(2)
    return y + f32(1)


@compiled(fastmath=FAST_MATH)
def _predict(net: Network, window: Floats, embedding: Floats, state: Floats, work: tuple[Floats, ...]) -> None:
    """Advance the encoder by the last inputs in `window`, and leave the mean and variance in `work[-1]`."""
    cell, gates, head, kernel, whitened, moments = work
    hidden, lanes = cell.shape
    np.dot(net.convolution, window, state[:CHANNELS])
    for row in range(CHANNELS):
        for lane in range(lanes):
            state[row, lane] = max(state[row, lane] + embedding[row, lane], f32(0))
    np.dot(net.gates, state, gates)
    flat, memory, output, half = gates.reshape(4, -1), cell.reshape(-1), state[CHANNELS:].reshape(-1), f32(0.5)
    enter, forget, candidate, leave = flat[0], flat[1], flat[2], flat[3]
    for unit in range(hidden * lanes):
        kept = (half + half * tanh(half * forget[unit])) * memory[unit]
        memory[unit] = kept + (half + half * tanh(half * enter[unit])) * tanh(candidate[unit])
    for unit in range(hidden * lanes):
        output[unit] = (half + half * tanh(half * leave[unit])) * tanh(memory[unit])
    np.dot(net.head, state[CHANNELS:], head)

    for point in range(len(net.inducing)):
        for lane in range(lanes):
            distance = f32(0)
            for feature in range(FEATURES):
                gap = head[feature, lane] - net.inducing[point, feature]
                distance += gap * gap
            kernel[point, lane] = _exp(-half * distance)
    np.dot(net.whiten, kernel, whitened)
    mean, variance, log_noise, prior = moments[0], moments[1], head[FEATURES], net.prior[0]
    for lane in range(lanes):
        mean[lane] = 0
        variance[lane] = prior + _exp(min(max(log_noise[lane], f32(-MAX_LOG_NOISE)), f32(MAX_LOG_NOISE)))
    for point in range(len(net.inducing)):
        weight, excess, row_values = net.mean[point], net.excess[point], whitened[point]
        for lane in range(lanes):
            mean[lane] += weight * row_values[lane]
            variance[lane] += excess * row_values[lane] * row_values[lane]


@compiled(fastmath=FAST_MATH)
def roll_out(net: Network, graph: Graph, shocks: Floats, base: Floats, spread: Floats, size: Floats) -> None:
    """Turn `shocks` (time, lane) into residuals, in place.

    `base` and `spread` (time, lane) cover the last steps. Earlier ones run without the GP, as a cheap warm-up.
    """
    steps, lanes = shocks.shape
    variates, warm, hidden, points = len(graph.parent), steps - len(base), len(net.gates) // 4, len(net.inducing)
    ring = 2
    while ring <= max(graph.taps[:, 1].max(), graph.lag.max(), graph.delay.max()):
        ring *= 2
    past = np.zeros((len(graph.delay), ring, lanes), f32)
    window, state = np.zeros((KERNEL_SIZE * INPUTS, lanes), f32), np.zeros((CHANNELS + hidden + 1, lanes), f32)
    moments, kernel, whitened = (
        np.zeros((2, lanes), f32),
        np.zeros((points, lanes), f32),
        np.zeros((points, lanes), f32),
    )
    cell, gates = np.zeros((hidden, lanes), f32), np.zeros((4 * hidden, lanes), f32)
    work = (cell, gates, np.zeros((FEATURES + 1, lanes), f32), kernel, whitened, moments)
    own, noise, limit = graph.own, graph.noise, graph.limit
    embedding, surprise = np.zeros((CHANNELS, lanes), f32), np.zeros(lanes, f32)
    for lane in range(lanes):
        state[-1, lane] = 1
        for channel in range(CHANNELS):
            embedding[channel, lane] = net.embedding[channel, lane % variates]
    last, now = np.zeros((3, lanes), f32), window[-INPUTS:]

    for t in range(steps):
        value = shocks[t]
        if t >= warm:
            level, width = base[t - warm], spread[t - warm]
            for row in range(len(window) - INPUTS):
                older, newer = window[row], window[row + INPUTS]
                for lane in range(lanes):
                    older[lane] = newer[lane]
            for row in range(3):
                for lane in range(lanes):
                    now[row, lane] = squash(last[row, lane])
            for lane in range(lanes):
                now[3, lane], now[4, lane] = squash(level[lane]), squash(width[lane] - f32(1))
            _predict(net, window, embedding, state, work)
            for lane in range(lanes):  # the GP has never seen a resting phase, so those keep the plain shock
                drawn = moments[0, lane] + np.sqrt(max(moments[1, lane], f32(0))) * value[lane]
                last[1, lane] = drawn if width[lane] > 0 else f32(0)
                value[lane] = drawn if width[lane] > 0 else value[lane]
        for lane in range(lanes):
            value[lane] *= noise[lane]
        if variates > 1:
            _couple(graph, past[0], t, value, surprise)
        for tap in range(len(own)):
            weights, tapped = own[tap], past[graph.taps[tap, 0], (t - graph.taps[tap, 1]) & (ring - 1)]
            for lane in range(lanes):
                value[lane] += weights[lane] * tapped[lane]
        for lane in range(lanes):
            value[lane] = min(max(value[lane], -limit[lane]), limit[lane])
        for signal in range(len(past)):
            decay = graph.decay[signal]
            before, after = past[signal, (t - graph.delay[signal]) & (ring - 1)], past[signal, t & (ring - 1)]
            for lane in range(lanes):
                after[lane] = value[lane] + decay * (before[lane] - value[lane])
        if t >= warm:
            for lane in range(lanes):
                last[0, lane] = value[lane]
                last[2, lane] = base[t - warm, lane] + size[lane] * spread[t - warm, lane] * value[lane]


@compiled(fastmath=FAST_MATH)
def _couple(graph: Graph, past: Floats, t: int, value: Floats, surprise: Floats) -> None:
    """Add what other variates pass on, in this step and from earlier ones. Lanes are (series, variate)."""
    variates, slots, knots = graph.bend.shape
    for child in range(variates):
        for lane in range(child, len(value), variates):
            surprise[lane] = value[lane]
        for slot in range(slots):
            if graph.instant_parent[child, slot] < 0:
                break
            shift, weight = graph.instant_parent[child, slot] - child, graph.instant_weight[child, slot]
            for lane in range(child, len(value), variates):
                surprise[lane] += weight * surprise[lane + shift]
        for lane in range(child, len(value), variates):
            value[lane] = surprise[lane]
        for slot in range(slots):
            if graph.parent[child, slot] < 0:
                break
            shift, weight = graph.parent[child, slot] - child, graph.weight[child, slot]
            then = (t - graph.lag[child, slot]) & (len(past) - 1)
            for lane in range(child, len(value), variates):
                cause = past[then, lane + shift]
                value[lane] += weight * cause
                if graph.bend[child, slot, 0] != 0:
                    place = min(max(cause + f32(knots // 2), f32(0)), f32(knots - 1.0001))
                    below, above = graph.bend[child, slot, int(place)], graph.bend[child, slot, int(place) + 1]
                    value[lane] += below + (place - f32(int(place))) * (above - below)
