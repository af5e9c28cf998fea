"""One step of training, on all free weights as one vector: that takes a handful of operations, whatever the net."""

from collections.abc import Callable
from typing import Any, NamedTuple, Protocol

import jax
import optax

from leadline.nets._layers import Tensor
from leadline.nets._marquardt import LevenbergMarquardt


class Problem(NamedTuple):
    network: Callable[[Tensor], Any]  # from the vector of weights
    batch: Any
    key: Tensor

    def loss(self, weights: Tensor) -> Tensor:
        loss: Tensor = self.network(weights).loss(self.batch, self.key)
        return loss


class Optimizer(Protocol):
    @property
    def side_by_side(self) -> bool:
        """Whether seeds take each step together. That multiplies the memory that a step needs."""

    def start(self, weights: Tensor) -> Any: ...

    def step(self, weights: Tensor, state: Any, problem: Problem, rate: Tensor) -> tuple[Tensor, Any, Tensor]:
        """The new weights and state, and the loss before the step."""


class Descent(NamedTuple):
    direction: optax.GradientTransformation
    side_by_side: bool = True

    def start(self, weights: Tensor) -> Any:
        return self.direction.init(weights)

    def step(self, weights: Tensor, state: Any, problem: Problem, rate: Tensor) -> tuple[Tensor, Any, Tensor]:
        loss, gradient = jax.value_and_grad(problem.loss)(weights)
        direction: Any
        direction, state = self.direction.update(gradient, state)
        return weights - rate * direction, state, loss


OPTIMIZERS: dict[str, Optimizer] = {
    "sgd": Descent(optax.identity()),
    "adam": Descent(optax.scale_by_adam(eps=1e-7)),
    "clipped-adam": Descent(optax.chain(optax.clip_by_global_norm(1.0), optax.scale_by_adam(eps=1e-7))),
    "levenberg-marquardt": LevenbergMarquardt(),
}
