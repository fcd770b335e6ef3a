"""Define a linear layer that stores its weight as `[outputs, inputs]`."""

import jax.numpy as jnp
from flax import nnx
from jaxtyping import Array, Float

LECUN = nnx.initializers.variance_scaling(1, "fan_in", "uniform", in_axis=-1, out_axis=-2)


class Linear(nnx.Module):
    """A linear layer, as `nnx.Linear` but with its weight stored as PyTorch does."""

    def __init__(
        self,
        inputs: int,
        outputs: int,
        rngs: nnx.Rngs,
        init: nnx.Initializer = LECUN,
        bias: bool = True,
    ) -> None:
        self.weight = nnx.Param(init(rngs.params(), (outputs, inputs)))
        self.bias = nnx.Param(jnp.zeros(outputs)) if bias else None

    def __call__(self, x: Float[Array, "*batch inputs"]) -> Float[Array, "*batch outputs"]:
        y = jnp.inner(x, self.weight[...])
        return y if self.bias is None else y + jnp.broadcast_to(self.bias[...], y.shape)

    def arrays(self) -> tuple[Float[Array, "outputs inputs"], Float[Array, "outputs"]]:
        """Return the weight and the bias, which is zeros for a layer that has none."""
        weight = self.weight[...]
        return weight, jnp.zeros(len(weight), weight.dtype) if self.bias is None else self.bias[...]
