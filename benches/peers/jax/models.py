"""The right-hand sides of benches/src/bin/models/catalogue.rs, as a JAX user writes them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import jax.numpy as jnp
from jax import Array

Species = Sequence[Array]


@dataclass(frozen=True)
class Tools:
    """What a right-hand side may use besides the state."""

    periodic_laplacian: Callable[[Array], Array]
    constants: Sequence[Array]


def rolled_laplacian(u: Array) -> Array:
    """On a periodic grid, by rotating copies."""
    rolls = (jnp.roll(u, by, axis) for axis in range(u.ndim) for by in (-1, 1))
    return sum(rolls, -2 * u.ndim * u)


def padded_laplacian(u: Array, mode: str = "wrap") -> Array:
    """By slicing a copy that has a border."""
    padded = jnp.pad(u, 1, mode)
    total = -2 * u.ndim * u
    for axis in range(u.ndim):
        for side in (slice(None, -2), slice(2, None)):
            total += padded[tuple(side if a == axis else slice(1, -1) for a in range(u.ndim))]
    return total


def fisher(y: Species, tools: Tools) -> Species:
    (u,) = y
    return [tools.periodic_laplacian(u) + u * (1 - u)]


def gray_scott(y: Species, tools: Tools) -> Species:
    u, v = y
    reaction = u * v * v
    return [
        0.16 * tools.periodic_laplacian(u) - reaction + 0.037 * (1 - u),
        0.08 * tools.periodic_laplacian(v) + reaction - 0.097 * v,
    ]


def lorenz(state: Species, _: Tools) -> Species:
    x, y, z = state
    return [10 * (y - x), x * (28 - z) - y, x * y - 8 / 3 * z]


def hodgkin_huxley(y: Species, _: Tools) -> Species:
    v, m, h, n = y

    def decay(shift: float, width: float) -> Array:
        return jnp.exp((v + shift) * (-1 / width))

    def ramp(shift: float) -> Array:
        x = (v + shift) * -0.1
        return x / jnp.expm1(x)

    def gate(share: Array, opening: Array, closing: Array) -> Array:
        return opening - (opening + closing) * share

    current = 120 * m**3 * h * (v - 50) + 36 * n**4 * (v + 77) + 0.3 * (v + 54.4)
    return [
        padded_laplacian(v, "edge") - current,
        gate(m, ramp(40), 4 * decay(65, 18)),
        gate(h, 0.07 * decay(65, 20), 1 / (1 + decay(35, 10))),
        gate(n, 0.1 * ramp(55), 0.125 * decay(65, 80)),
    ]


def allen_cahn(y: Species, tools: Tools) -> Species:
    (u,) = y
    return [0.5 * tools.periodic_laplacian(u) + u - u**3]


def kuramoto(y: Species, tools: Tools) -> Species:
    (phase,) = y
    frequency, *links = tools.constants
    pulls = [jnp.sin(phase.at[to].get(mode="promise_in_bounds") - phase) for to in links]
    return [frequency + 0.25 * sum(pulls[1:], pulls[0])]


def kuramoto_constants(nodes: int) -> Sequence[Array]:
    """Each node's frequency, and its links: two along a ring, and two shortcuts."""
    node = jnp.arange(nodes, dtype=jnp.int64)
    links = [node + 1, node + nodes - 1, node * 2654435761 + 7, node * 40503 + 12345]
    return [jnp.sin(0.7 * node), *((to % nodes).astype(jnp.int32) for to in links)]


def swift_hohenberg(y: Species, tools: Tools) -> Species:
    (u,) = y
    once = u + tools.periodic_laplacian(u)
    return [0.3 * u - once - tools.periodic_laplacian(once) - u**3]


def lorenz_96(y: Species, _: Tools) -> Species:
    (x,) = y
    return [(jnp.roll(x, -1) - jnp.roll(x, 2)) * jnp.roll(x, 1) - x + 8]


@dataclass(frozen=True)
class Model:
    rates: Callable[[Species, Tools], Species]
    has_periodic_laplacian: bool = False
    constants: Callable[[int], Sequence[Array]] = lambda _: []


MODELS = {
    "fisher": Model(fisher, has_periodic_laplacian=True),
    "gray-scott": Model(gray_scott, has_periodic_laplacian=True),
    "lorenz": Model(lorenz),
    "hodgkin-huxley": Model(hodgkin_huxley),
    "allen-cahn": Model(allen_cahn, has_periodic_laplacian=True),
    "kuramoto": Model(kuramoto, constants=kuramoto_constants),
    "swift-hohenberg": Model(swift_hohenberg, has_periodic_laplacian=True),
    "lorenz-96": Model(lorenz_96),
}
