"""Levenberg-Marquardt steps, with a penalty on the distance travelled that the data set themselves.

The penalty follows MacKay's evidence rule ("Bayesian interpolation", 1992). It fades on exact data, and on noisy data
keeps a method this strong from fitting the noise.
"""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax.scipy.linalg import cho_solve
from jax.scipy.sparse.linalg import cg

from leadline._errors import InputError
from leadline.nets._layers import Tensor

if TYPE_CHECKING:
    from leadline.nets._optimizers import Problem

MAX_EXACT_WEIGHTS, MAX_EXACT_PRODUCTS, MAX_JACOBIAN_CELLS = 2048, 2e10, 2**22
N_CONJUGATE_STEPS, MAX_TRIES = 40, 8
FIRST_DAMPING, LEAST_DAMPING, MOST_DAMPING, EASE, STIFFEN = 1.0, 1e-9, 1e6, 3.0, 4.0
N_FREE_STEPS = 8  # with no penalty; before them, all that is not yet learned would pass for noise
N_COUNTED_ONCE = 8  # further directions count twice, since units that move fit more noise than a linear count says

Residuals = Callable[[Tensor, Any], Tensor]  # of a move, on some rows
Solver = Callable[[Tensor, Tensor], Tensor]  # x for each row v of the second, where (J'J / rows + the first) x = v


class Journey(NamedTuple):
    origin: Tensor  # the first weights
    travelled: Tensor  # in standardized units, as all moves are
    damping: Tensor
    penalty: Tensor
    n_steps: Tensor


class Trial(NamedTuple):
    number: Tensor
    damping: Tensor
    move: Tensor
    cost: Tensor
    n_determined: Tensor  # how many directions the data fix


class LevenbergMarquardt:
    """For networks with `residuals` and a `destandardizer`. The rate is the share of each step that is taken."""

    side_by_side = False

    def start(self, weights: Tensor) -> Journey:
        return Journey(weights, jnp.zeros_like(weights), jnp.float32(FIRST_DAMPING), jnp.float32(0), jnp.int32(0))

    def step(self, weights: Tensor, state: Any, problem: Problem, rate: Tensor) -> tuple[Tensor, Any, Tensor]:
        with jax.default_matmul_precision("highest"):  # a GPU would keep three digits
            real = _destandardizer(problem, state.origin)

            def residuals(move: Tensor, rows: Any) -> Tensor:
                return problem.network(weights + real(move)).residuals(rows, problem.batch)  # type: ignore[no-any-return]

            move, state = _advance(residuals, problem.batch, state, rate)
            return weights + real(move), state, problem.loss(weights)


def _destandardizer(problem: Problem, origin: Tensor) -> Callable[[Tensor], Tensor]:
    """The network's own, for the vector of free weights."""
    network, as_network = jax.linearize(problem.network, origin)
    if not hasattr(network, "residuals"):
        raise InputError('"levenberg-marquardt" trains only a FunctionNet. Take "adam".')
    real, as_vector = network.destandardizer(problem.batch), jax.linear_transpose(as_network, origin)
    return lambda move: as_vector(real(as_network(move)))[0]


def _advance(residuals: Residuals, batch: Any, state: Journey, rate: Tensor) -> tuple[Tensor, Journey]:
    """Damp the step until it lowers the cost. If none does, stay."""
    rest = jnp.zeros_like(state.travelled)
    errors, pull_back = jax.vjp(lambda move: residuals(move, batch), rest)
    slope = pull_back(errors / len(errors))[0] + state.penalty * state.travelled
    solve, probe = _solver(residuals, batch, rest, errors), np.random.default_rng(0).choice([-1.0, 1.0], len(rest))

    def cost(move: Tensor, errors: Tensor) -> Tensor:
        return jnp.sum(errors**2) / len(errors) + state.penalty * jnp.sum((state.travelled + move) ** 2)

    def attempt(last: Trial) -> Trial:
        damping = jnp.minimum(last.damping * STIFFEN, MOST_DAMPING)
        descent, probed = solve(damping + state.penalty, jnp.stack([-slope, probe]))
        n_determined = len(rest) - (damping + state.penalty) * probe @ probed  # Hutchinson's estimate of a trace
        move = rate * descent
        return Trial(last.number + 1, damping, move, cost(move, residuals(move, batch)), n_determined)

    before = cost(rest, errors)
    trial = Trial(jnp.int32(0), state.damping / STIFFEN, rest, before, jnp.float32(0))
    trial = jax.lax.while_loop(lambda last: ~(last.cost < before) & (last.number < MAX_TRIES), attempt, trial)
    move = jnp.where(better := trial.cost < before, trial.move, 0)
    travelled, damping = state.travelled + move, jnp.maximum(trial.damping / EASE, LEAST_DAMPING)
    penalty = _penalty(residuals(move, batch), travelled, trial.n_determined)
    penalty = jnp.where(better & (state.n_steps >= N_FREE_STEPS), penalty, state.penalty)
    return move, Journey(state.origin, travelled, damping, penalty, state.n_steps + 1)


def _penalty(errors: Tensor, travelled: Tensor, n_determined: Tensor) -> Tensor:
    n_determined = jnp.clip(n_determined + jnp.maximum(n_determined - N_COUNTED_ONCE, 0), 0, 0.9 * errors.size)
    noise = jnp.sum(errors**2) / (errors.size - n_determined)
    return noise / len(errors) * n_determined / (jnp.sum(travelled**2) + 1)


def _solver(residuals: Residuals, batch: Any, rest: Tensor, errors: Tensor) -> Solver:
    if len(rest) > MAX_EXACT_WEIGHTS or errors.size * len(rest) ** 2 > MAX_EXACT_PRODUCTS:
        return _conjugate_gradients(residuals, batch, rest, len(errors))
    curvature = _curvature(residuals, batch, rest, errors)

    def solve(ridge: Tensor, sides: Tensor) -> Tensor:
        factor = jax.lax.linalg.cholesky(curvature + ridge * jnp.eye(len(rest)), symmetrize_input=False)
        return cho_solve((factor, True), sides.T).T

    return solve


def _curvature(residuals: Residuals, batch: Any, rest: Tensor, errors: Tensor) -> Tensor:
    """J'J / rows, summed over blocks of rows so that the Jacobian J is never held whole."""
    n_rows, n_blocks = len(errors), -(-errors.size * len(rest) // MAX_JACOBIAN_CELLS)

    def gradients(row: Tensor) -> Tensor:
        example = jax.tree.map(lambda leaf: leaf[row % n_rows, None], batch)
        return jnp.where(row < n_rows, jax.jacrev(residuals)(rest, example)[0], 0)

    def include(total: Tensor, rows: Tensor) -> tuple[Tensor, None]:
        jacobian = jax.vmap(gradients)(rows).reshape(-1, len(rest))
        return total + jacobian.T @ jacobian, None

    blocks = jnp.arange(-(-n_rows // n_blocks) * n_blocks).reshape(n_blocks, -1)
    return jax.lax.scan(include, jnp.zeros((len(rest), len(rest))), blocks)[0] / n_rows


def _conjugate_gradients(residuals: Residuals, batch: Any, rest: Tensor, n_rows: int) -> Solver:
    """Rougher steps that need no matrix."""
    forward = jax.linearize(lambda move: residuals(move, batch), rest)[1]
    backward = jax.linear_transpose(forward, rest)

    def solve(ridge: Tensor, sides: Tensor) -> Tensor:
        def product(move: Tensor) -> Tensor:
            return backward(forward(move))[0] / n_rows + ridge * move  # type: ignore[no-any-return]

        return jax.lax.map(lambda side: cg(product, side, maxiter=N_CONJUGATE_STEPS)[0], sides)  # type: ignore[no-any-return, no-untyped-call]

    return solve
