"""Two ways to run Tsitouras' 5(4) method in JAX. Each returns the final state and its steps."""

from collections.abc import Callable, Sequence

import diffrax
import jax
import jax.numpy as jnp
from jax import Array, lax

# One array for each species, or one array for all.
State = list[Array]
Rates = Callable[[State], State]
Solver = Callable[[Rates, State, float, Array], tuple[State, Array]]
Carry = tuple[Array, Array, State, State, Array]

TABLEAU = diffrax.Tsit5.tableau


def combination(weights: Sequence[float], slopes: Sequence[State]) -> State:
    def combine(*parts: Array) -> Array:
        terms = [float(weight) * part for weight, part in zip(weights, parts, strict=True)]
        return sum(terms[1:], terms[0])

    return list(map(combine, *slopes))


def scaled_norm(x: State, y: State, tolerance: Array) -> Array:
    squares = [jnp.sum((a / (1 + abs(b))) ** 2) for a, b in zip(x, y, strict=True)]
    return jnp.sqrt(sum(squares) / sum(part.size for part in x)) / tolerance


def first_step(rates: Rates, y: State, slope: State, tolerance: Array) -> Array:
    """Hairer, Nørsett and Wanner's estimate, which diffrax uses too."""
    speed = scaled_norm(slope, y, tolerance)
    probe = 0.01 * scaled_norm(y, y, tolerance) / speed
    later = rates([a + probe * b for a, b in zip(y, slope, strict=True)])
    curvature = scaled_norm(combination([1, -1], [later, slope]), y, tolerance) / probe
    return jnp.minimum(100 * probe, (0.01 / jnp.maximum(speed, curvature)) ** 0.2)


def by_hand(rates: Rates, start: State, end: float, tolerance: Array) -> tuple[State, Array]:
    """The stages unrolled in one while loop."""

    def attempt(carry: Carry) -> Carry:
        t, step, y, slope, steps = carry
        is_last = t + step >= end
        step = jnp.where(is_last, end - t, step)
        slopes = [slope]
        for row in TABLEAU.a_lower:
            stage = [a + step * b for a, b in zip(y, combination(list(row), slopes), strict=True)]
            slopes.append(rates(stage))
        error = step * scaled_norm(combination(list(TABLEAU.b_error), slopes), stage, tolerance)
        is_accepted = error <= 1
        y, slope = jax.tree.map(
            lambda new, old: jnp.where(is_accepted, new, old), (stage, slopes[-1]), (y, slope)
        )
        t = jnp.where(is_accepted, jnp.where(is_last, end, t + step), t)
        factor = jnp.clip(jnp.nan_to_num(0.9 * error**-0.2), 0.2, 10)
        return t, step * factor, y, slope, steps + is_accepted

    slope = rates(start)
    step = first_step(rates, start, slope, tolerance)
    first = (jnp.array(0.0), step, start, slope, jnp.array(0))
    _, _, y, _, steps = lax.while_loop(lambda now: (now[0] < end) & (now[1] > 0), attempt, first)
    return y, steps


def by_diffrax(rates: Rates, start: State, end: float, tolerance: Array) -> tuple[State, Array]:
    """With none of the bookkeeping that reverse-mode derivatives and exceptions need."""
    solution = diffrax.diffeqsolve(
        diffrax.ODETerm(lambda _t, y, _args: rates(y)),
        diffrax.Tsit5(scan_kind="lax"),
        t0=0.0,
        t1=end,
        dt0=None,
        y0=start,
        stepsize_controller=diffrax.PIDController(rtol=tolerance, atol=tolerance),
        adjoint=diffrax.ForwardMode(),
        throw=False,
    )
    return jax.tree.map(lambda saved: saved[0], solution.ys), solution.stats["num_accepted_steps"]
