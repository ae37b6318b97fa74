"""Solves one problem for the harness, which starts this program and sends it requests.

The argument is the problem, in JSON. The program compiles every variant of each solver and prints
a line. It then answers each line of input, a JSON request for one solve, with a line of JSON.
"""

import json
import math
import sys
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from time import perf_counter

import jax
import jax.numpy as jnp
from jax import Array, lax
from models import MODELS, Tools, padded_laplacian, rolled_laplacian
from solvers import Solver, State, by_diffrax, by_hand

SOLVERS: dict[str, Solver] = {"jax": by_hand, "diffrax": by_diffrax}
# Lets XLA keep a whole loop on the GPU, where it would ask the host after every step.
LOOPS_IN_GRAPHS = {"xla_gpu_enable_command_buffer": "FUSION,CUSTOM_CALL,CONDITIONAL,WHILE"}
# Beyond this length, launches cost too little for that to matter.
LONGEST_FOR_GRAPHS = 1 << 20


@dataclass(frozen=True)
class Problem:
    """The fields of `Problem` in benches/src/bin/models/problem.rs."""

    model: str
    shape: Sequence[int]
    waves: Sequence[Sequence[float]]
    wavenumber: float
    end_time: float
    sample_stride: int

    def inputs(self, stacked: bool) -> tuple[State, Sequence[Array]]:
        """The initial state, and the model's constant arrays."""
        species = []
        for index, (level, amplitude) in enumerate(self.waves):
            pattern = jnp.array(amplitude)
            for axis, at in enumerate(jnp.indices(self.shape, sparse=True)):
                pattern *= jnp.sin(self.wavenumber * at + (1 + index + axis))
            species.append(pattern + level)
        constants = MODELS[self.model].constants(math.prod(self.shape))
        return [jnp.stack(species)] if stacked else species, constants

    def sample(self, y: State) -> Array:
        return jnp.ravel(jnp.stack(y))[:: self.sample_stride]


@dataclass(frozen=True)
class Variant:
    """One way to write a solve. Which is fastest depends on the problem and the device."""

    solver: str
    stacked: bool = False
    padded: bool = False
    in_graph: bool = False
    # These keep XLA from computing a stage again for each neighbour that reads it.
    stored_stages: bool = False
    stored_slopes: bool = False

    def name(self) -> str:
        return "+".join([self.solver, *(key for key, on in vars(self).items() if on is True)])


def variants(problem: Problem, solver: str) -> Iterator[Variant]:
    yield Variant(solver)
    # diffrax loops over the stages, and so stores them anyway.
    if solver == "jax":
        yield Variant(solver, stored_slopes=True)
        yield Variant(solver, stored_slopes=True, stored_stages=True)
    if len(problem.waves) > 1:
        yield Variant(solver, stacked=True)
    if MODELS[problem.model].has_periodic_laplacian:
        yield Variant(solver, padded=True)
    length = math.prod(problem.shape) * len(problem.waves)
    if jax.default_backend() == "gpu" and length <= LONGEST_FOR_GRAPHS:
        yield Variant(solver, in_graph=True)


Compiled = Callable[[State, Sequence[Array], float], tuple[State, Array]]


def compile_solve(problem: Problem, variant: Variant) -> Compiled:
    """The tolerance stays an argument, so that searching for it compiles nothing."""

    def solve(start: State, constants: Sequence[Array], tolerance: Array) -> tuple[State, Array]:
        tools = Tools(padded_laplacian if variant.padded else rolled_laplacian, constants)

        def rates(y: State) -> State:
            y = lax.optimization_barrier(y) if variant.stored_stages else y
            species = MODELS[problem.model].rates(list(y[0]) if variant.stacked else y, tools)
            slope = [jnp.stack(species)] if variant.stacked else list(species)
            return lax.optimization_barrier(slope) if variant.stored_slopes else slope

        return SOLVERS[variant.solver](rates, start, problem.end_time, tolerance)

    lowered = jax.jit(solve).lower(*jax.eval_shape(lambda: problem.inputs(variant.stacked)), 1.0)
    return lowered.compile(dict(LOOPS_IN_GRAPHS) if variant.in_graph else None)


def serve(problem: Problem, solvers: Sequence[str]) -> None:
    compiled, compile_seconds = {}, {}
    jax.devices()
    for variant in (variant for solver in solvers for variant in variants(problem, solver)):
        start = perf_counter()
        try:
            compiled[variant.name()] = variant, compile_solve(problem, variant)
            compile_seconds[variant.name()] = perf_counter() - start
        except jax.errors.JaxRuntimeError as error:
            print(f"{variant.name()} does not compile: {error}", file=sys.stderr)
    print(json.dumps(compile_seconds), flush=True)

    inputs = cache(jax.jit(problem.inputs, static_argnums=0))
    take_sample = jax.jit(problem.sample)
    for request in map(json.loads, sys.stdin):
        variant, solve = compiled[request["variant"]]
        y, constants = jax.block_until_ready(inputs(variant.stacked))
        start = perf_counter()
        try:
            y, steps = jax.block_until_ready(solve(y, constants, request["tolerance"]))
        except jax.errors.JaxRuntimeError as error:
            print(json.dumps({"Err": str(error)}), flush=True)
            continue
        seconds = perf_counter() - start
        sample = take_sample(y).tolist() if request["wants_sample"] else []
        answer = {"seconds": seconds, "steps": int(steps), "sample": sample}
        print(json.dumps({"Ok": answer}), flush=True)


if __name__ == "__main__":
    jax.config.update("jax_enable_x64", True)
    serve(Problem(**json.loads(sys.argv[1])), sys.argv[2:])
