"""CauKer (Xie et al., 2025): Gaussian-process roots, propagated through a random causal graph."""

from collections.abc import Callable
from typing import Annotated

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from ..arrays import Floats
from .gp import Compositions, sample_paths
from .kernelsynth import KernelCount
from .noise import normals, uniform
from .prior import Prior, PriorConfig, Variates


def _modulo(x: Floats, modulus: Floats) -> Floats:
    return np.asarray(x - modulus * np.floor(x / modulus))  # np.mod does not vectorise


ACTIVATIONS: dict[str, Callable[[Floats, np.random.Generator], Floats]] = {
    "affine": lambda x, rng: uniform(rng, 0.5, 2, len(x)) * x + uniform(rng, -1, 1, len(x)),
    "relu": lambda x, rng: np.maximum(x, 0),
    "sigmoid": lambda x, rng: 0.5 + 0.5 * np.tanh(0.5 * x),
    "sine": lambda x, rng: np.sin(x),
    "modulo": lambda x, rng: _modulo(x, uniform(rng, 1, 5, len(x))),
    "leaky relu": lambda x, rng: np.maximum(x, uniform(rng, 0.01, 0.3, len(x)) * x),
}


class CauKerConfig(PriorConfig):
    model_type = "tsfoundry_cauker"

    num_variates: Variates = 4
    num_nodes: Annotated[int, Field(ge=1, le=1024)] = 18  # or num_variates, if that is more
    max_parents: Annotated[int, Field(ge=0)] = 6
    max_kernels: KernelCount = 7


class CauKer(Prior):
    """Nodes of a random causal graph, whose roots are KernelSynth paths and whose edges are nonlinear.

    The temperature multiplies the roots' paths, and leaves their mean functions.
    """

    config_class = CauKerConfig

    def values(self, num_series: int, length: int, rng: np.random.Generator, temperature: float) -> Floats:
        num_nodes = max(self.config.num_nodes, self.num_variates)
        parents = random_graphs(num_series, num_nodes, self.config.max_parents, rng)
        emitted = rng.random((num_series, num_nodes)).argsort(axis=1)[:, : self.num_variates]
        series = np.arange(num_series)[:, None]
        needed = np.zeros((num_series, num_nodes), bool)
        needed[series, emitted] = True
        for node in reversed(range(num_nodes)):
            needed |= parents[:, node] & needed[:, node, None]

        nodes = np.zeros((num_series, num_nodes, length), np.float32)
        inner = parents.any(axis=2)
        roots = needed & ~inner
        compositions = Compositions.random(roots.sum(), self.config.max_kernels, rng)
        nodes[roots] = temperature * sample_paths(compositions, length, rng) + mean_functions(roots.sum(), length, rng)

        weights = normals(rng, *parents.shape) * parents
        biases = normals(rng, num_series, num_nodes, 1)
        activations = np.where(needed & inner, rng.integers(len(ACTIVATIONS), size=needed.shape), -1)
        for node in range(1, num_nodes):
            inputs = (weights[:, node, None, :node] @ nodes[:, :node])[:, 0] + biases[:, node]
            for index, activation in enumerate(ACTIVATIONS.values()):
                if len(rows := np.flatnonzero(activations[:, node] == index)):
                    nodes[rows, node] = activation(inputs[rows], rng)
        return nodes[series, emitted]


def random_graphs(count: int, num_nodes: int, max_parents: int, rng: np.random.Generator) -> NDArray[np.bool_]:
    """(graph, node, parent). Node i has 0 to min(i, max_parents) parents among the nodes before it."""
    degrees = rng.integers(np.minimum(np.arange(num_nodes), max_parents) + 1, size=(count, num_nodes))
    keys = rng.random((count, num_nodes, num_nodes)) + ~np.tri(num_nodes, k=-1, dtype=bool)
    return np.asarray(keys < np.take_along_axis(np.sort(keys), degrees[..., None], axis=2))


def mean_functions(count: int, length: int, rng: np.random.Generator) -> Floats:
    """(count, time): the sum or product of two of zero, a line, an exponential and a few impulses."""
    x = np.linspace(0, 1, length, dtype=np.float32)
    terms = np.zeros((2 * count, length), np.float32)
    kinds = rng.integers(4, size=len(terms))
    lines, curves, pulses = (np.flatnonzero(kinds == kind) for kind in (1, 2, 3))
    terms[lines] = uniform(rng, -1, 1, len(lines)) * x + uniform(rng, -1, 1, len(lines))
    terms[curves] = uniform(rng, 0.5, 1.5, len(curves)) * np.exp(uniform(rng, 0.5, 1.5, len(curves)) * x)
    rows = pulses.repeat(rng.integers(1, 6, len(pulses)))
    terms[rows, rng.integers(length, size=len(rows))] = rng.uniform(-5, 5, len(rows))
    first, second = terms[:count], terms[count:]
    return np.where(rng.random((count, 1)) < 0.5, first + second, first * second)
