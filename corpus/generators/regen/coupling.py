"""Stage E: a lagged structural causal model of the residuals."""

from collections.abc import Sequence

import numpy as np
import scipy

from ...arrays import Floats, Ints
from ..buffers import Buffers
from .backbone import slowest_residual
from .config import ReGeNConfig
from .history import History
from .regression import Regression
from .rollout import Graph, Network, roll_out

BEND_KNOTS = np.linspace(-3, 3, 7)
MAX_ROWS = 20_000
MAX_TAP = 4096
_SHORTLIST = 6
_DEPARTURE = 0.2  # the prior spread of one series' weights about its panel's


def plan_memory(periods: Sequence[float], span: int) -> tuple[list[tuple[int, float]], list[tuple[int, int]]]:
    """The filters and taps by which a residual depends on its own past: recent steps, slow means and past cycles."""
    scales = [scale for scale in (4, 16, 64, 256, 1024) if scale <= slowest_residual(periods, span) / 3]
    filters = [(1, 0.0), *((1, 1 - 1 / scale) for scale in scales)]
    taps = [(0, 1), (0, 2), (0, 3), *((index, 1) for index in range(1, len(filters)))]
    for period in sorted({round(period) for period in periods if 4 <= period <= min(span / 4, MAX_TAP)})[:2]:
        taps += [(0, period - 1), (0, period), (0, period + 1), (1, period - period // 12)]
        taps += [(len(filters), period + shift) for shift in (-1, 0, 1)]
        filters.append((period, 0.75))
    return filters, list(dict.fromkeys(taps))


class Coupling(Buffers):
    """r_v(t) = Σ own · filtered r_v(t − tap) + Σ [weight · r_p(t − lag) + bend(r_p(t − lag))] + u_v(t)
    u_v(t) = Σ instant_weight · u_p(t) + noise_v · e_v(t), over earlier variates p only

    A filter is s(t) = decay · s(t − delay) + (1 − decay) · r(t). A bend is piecewise linear and flat beyond its
    knots, so the linear part alone decides stability. Each variate has its edges first, then slots with parent −1.
    """

    def __init__(self, config: ReGeNConfig) -> None:
        variates, slots = config.num_variates, (config.num_variates, config.max_parents)
        self.filters, self.taps = config.filters, config.taps
        super().__init__(
            own=np.zeros((config.num_series, variates, len(config.taps)), np.float32),
            noise=np.ones((config.num_series, variates), np.float32),
            **{name: np.full(slots, -1) for name in ("parent", "instant_parent")},
            lag=np.zeros(slots, np.int64),
            **{name: np.zeros(slots, np.float32) for name in ("weight", "instant_weight")},
            bend=np.zeros((*slots, len(BEND_KNOTS)), np.float32),
            limit=np.ones(variates, np.float32),
        )

    def fit(self, history: History, config: ReGeNConfig, rng: np.random.Generator) -> None:
        self.limit[:] = 2 * np.abs(history.residual).max(1).clip(3)
        steps = np.flatnonzero(history.usable.any(0))
        steps = np.sort(rng.permutation(steps)[:MAX_ROWS])
        rows = [steps[usable[steps]] for usable in history.usable]
        own = [self._fit_lagged(history, child, rows[child], [], [], 0) for child in range(config.num_variates)]
        if config.num_variates > 1 and len(steps) and "coupling" not in config.without:
            self._fit_edges(history, steps, rows, own, config)
        if config.num_series > 1:
            self._fit_each_series(history)

    def stabilise(self, network: Network, rng: np.random.Generator) -> None:
        """Shrink the weights of variates in which a passing shock does not die away."""
        (count, variates), steps = self.noise.shape, max(4000, 16 * max(lag for _, lag in self.taps))
        for series in np.array_split(np.arange(count), min(count, -(-count * variates // 128))):
            for attempt in range(12):
                response = np.zeros((steps, len(series) * variates), np.float32)
                response[:8] = 1e-3 * rng.standard_normal(response[:8].shape)
                linear = self.graph(series)._replace(bend=np.zeros_like(self.bend))
                roll_out(network, linear, response, response[:0], response[:0], linear.noise)
                _, early, _, late = np.abs(response).reshape(4, -1, len(series), variates).max(1)
                if not (unstable := late > np.maximum(0.7 * early, 1e-6)).any():
                    break
                self.own[series] *= 1 - 2.0 ** (attempt - 11) * unstable[..., None]
                self.weight[unstable.mean(0) > 0.5] *= 1 - 2.0 ** min(attempt - 4, 0)

    def measure_noise(self, history: History) -> None:
        """The spread of each series' innovations, or of its panel's where it has too few."""
        squares, counts = (
            np.add.reduceat(each, np.flatnonzero(history.position == 0), axis=1, dtype=float).T
            for each in (self.innovations(history) ** 2, history.usable)
        )
        pooled = np.where(counts.any(0), squares.sum(0) / counts.sum(0).clip(1), 1)
        self.noise[:] *= np.sqrt(np.where(counts >= 5, squares / counts.clip(1), pooled)).clip(1e-4)

    def graph(self, series: Ints) -> Graph:
        """The arrays that the rollout takes, with a lane for each variate of each of `series`."""
        delay, decay = zip(*self.filters, strict=True)
        own = np.ascontiguousarray(self.own[series].reshape(-1, len(self.taps)).T)
        lanes = own, self.noise[series].ravel(), np.tile(self.limit, len(series))
        edges = self.parent, self.lag, self.weight, self.bend, self.instant_parent, self.instant_weight
        return Graph(np.array(delay), np.array(decay, np.float32), np.array(self.taps), *lanes, *edges)

    def surprises(self, history: History) -> Floats:
        """u (variate, step): what the past does not predict, and 0 at gaps."""
        steps, left = np.arange(len(history.position)), history.residual.copy()
        for child, row in enumerate(left):
            row -= np.einsum("sk,ks->s", self.own[history.series, child], self._tapped(history, child, steps))
            for slot in np.flatnonzero(self.parent[child] >= 0):
                cause = history.lagged(history.residual[self.parent[child, slot]], steps, self.lag[child, slot])
                row -= self.weight[child, slot] * cause + np.interp(cause, BEND_KNOTS, self.bend[child, slot])
        return np.asarray(left * history.usable)

    def innovations(self, history: History) -> Floats:
        """e (variate, step): what no edge explains."""
        surprise = self.surprises(history)
        shared = [
            weights @ surprise[row] for row, weights in zip(self.instant_parent, self.instant_weight, strict=True)
        ]
        return np.asarray((surprise - shared) * history.usable / self.noise[history.series].T)

    def _tapped(self, history: History, variate: int, steps: Ints) -> Floats:
        """(tap, step): the variate's own filtered past."""
        pieces = np.split(history.residual[variate], np.flatnonzero(history.position == 0)[1:])
        signals = [np.concatenate([_smooth(piece, *each) for piece in pieces]) for each in self.filters]
        return np.array([history.lagged(signals[signal], steps, lag) for signal, lag in self.taps])

    def _fit_edges(
        self, history: History, steps: Ints, rows: Sequence[Ints], own: Sequence[list[int]], config: ReGeNConfig
    ) -> None:
        evidence = 2 * np.log(config.num_variates**2 * config.max_lag) + 8
        surprise = self.surprises(history)
        magnitude = np.abs(history.residual) - np.abs(history.residual).mean(1, keepdims=True)
        fast, slow, curved = (
            _shortlist(history, steps, surprise, each, config.max_lag)
            for each in (surprise, history.residual, magnitude)
        )
        for child in range(config.num_variates):
            straight = [*fast[child], *((parent, lag + 1) for parent, lag in fast[child]), *slow[child]]
            straight = [edge for edge in dict.fromkeys(straight) if edge[1] <= config.max_lag]
            bent = [] if "nonlinear" in config.without else list(dict.fromkeys([*curved[child][:3], *fast[child][:2]]))
            self._fit_lagged(history, child, rows[child], straight, bent, evidence, own[child])

        surprise = self.surprises(history)
        scaled = surprise[:, steps] / surprise[:, steps].std(1, keepdims=True).clip(1e-9)
        for child, affinity in enumerate(np.abs(scaled @ scaled.T)):
            parents, at = np.argsort(-affinity[:child])[: 3 * _SHORTLIST], rows[child]
            model = Regression(surprise[np.ix_(parents, at)], surprise[child, at], history.held[at])
            chosen = model.select([], [[column] for column in range(len(parents))], config.max_parents, evidence)
            self.instant_parent[child, : len(chosen)] = parents[chosen]
            self.instant_weight[child, : len(chosen)] = model.weights(chosen)

    def _fit_each_series(self, history: History) -> None:
        """Let each series of a panel depart from the shared weights, or smooth and rough ones would come out alike."""
        steps, ends = np.arange(len(history.position)), np.flatnonzero(history.position == 0)[1:]
        for variate, surprise in enumerate(self.surprises(history)):
            tapped = self._tapped(history, variate, steps).T * history.usable[variate, :, None]
            parts = (np.split(each, ends) for each in (tapped, surprise, history.usable[variate]))
            for own, past, left, usable in zip(self.own[:, variate], *parts, strict=True):
                ridge = (left @ left / max(usable.sum(), 1) + 1e-6) / _DEPARTURE**2
                own += np.linalg.solve(past.T @ past + ridge * np.eye(len(own)), past.T @ left)

    def _fit_lagged(
        self,
        history: History,
        child: int,
        rows: Ints,
        straight: Sequence[tuple[int, int]],
        bent: Sequence[tuple[int, int]],
        evidence: float,
        own: list[int] | None = None,
    ) -> list[int]:
        """Fit the child's taps (`own`, or those that earn their place) and the best of the (parent, lag) edges."""
        edges = list(dict.fromkeys([*straight, *bent]))
        causes = {edge: history.lagged(history.residual[edge[0]], rows, edge[1]) for edge in edges}
        features = [*self._tapped(history, child, rows), *causes.values()]
        line = {edge: len(self.taps) + index for index, edge in enumerate(edges)}
        groups, curves = [[line[edge]] for edge in straight], []
        for edge in bent if len(rows) else []:
            groups.append([line[edge], *range(len(features), len(features) + len(BEND_KNOTS) - 2)])
            curves.append(_curves(causes[edge]))
            features += [np.interp(causes[edge], BEND_KNOTS, curve) for curve in curves[-1]]

        model = Regression(np.array(features), history.residual[child, rows], history.held[rows])
        if own is None:
            own = model.prune(range(min(len(self.taps), len(rows) // 8)), evidence=2)
        chosen = model.select(own, groups, self.parent.shape[1], evidence)
        columns = sorted({*own, *(column for group in chosen for column in groups[group])})
        weights = np.zeros(len(features))
        weights[columns] = model.weights(columns)

        self.own[:, child] = weights[: len(self.taps)]
        bends = {edge: weights[groups[len(straight) + i][1:]] @ curves[i] for i, edge in enumerate(bent[: len(curves)])}
        for slot, edge in enumerate(edge for edge in edges if line[edge] in columns):
            self.parent[child, slot], self.lag[child, slot] = edge
            self.weight[child, slot], self.bend[child, slot] = weights[line[edge]], bends.get(edge, 0)
        return own


def _smooth(values: Floats, delay: int, decay: float) -> Floats:
    cycles = np.concatenate([values, np.zeros(-len(values) % delay)]).reshape(-1, delay)
    return np.asarray(scipy.signal.lfilter([1 - decay], [1, -decay], cycles, axis=0).ravel()[: len(values)])


def _curves(cause: Floats) -> Floats:
    """Knot values of a tent at each inner knot, less its mean over `cause`, so that a bend adds no drift."""
    tents = np.eye(len(BEND_KNOTS))[1:-1]
    return np.array([tent - np.interp(cause, BEND_KNOTS, tent).mean() for tent in tents])


def _shortlist(
    history: History, steps: Ints, surprise: Floats, causes: Floats, max_lag: int
) -> list[list[tuple[int, int]]]:
    """For each variate, the (parent, lag) pairs of `causes` that correlate most with its surprises."""
    causes, effects = causes / causes.std(1, keepdims=True).clip(1e-9), surprise[:, steps]
    affinity = np.abs([effects @ history.lagged(causes, steps, lag).T for lag in range(1, max_lag + 1)])
    ranked = np.argsort(-(affinity * (1 - np.eye(len(causes)))).transpose(1, 2, 0).reshape(len(causes), -1))
    return [
        [(int(pair) // max_lag, int(pair) % max_lag + 1) for pair in pairs[:_SHORTLIST] if pair // max_lag != child]
        for child, pairs in enumerate(ranked)
    ]
