"""The recurrent model with GRU layers, and its training pass on the kernels of `fused`."""

import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float

from jaxcog.models import fused
from jaxcog.models.base import Memory, Source
from jaxcog.models.dropout import Dropout
from jaxcog.models.gru import GRU
from jaxcog.models.recurrent import RecurrentModel


class GRUModel(RecurrentModel):
    """To change the model, subclass `RecurrentModel`: this class only makes that one faster."""

    layer = GRU

    def block(
        self, source: Source, embedded: Float[Array, "row target embedding"], dropout: Dropout
    ) -> Float[Array, "row target vocabulary"]:
        is_phone = source.is_phone.T
        states, summary = self._encode(source.embedded.T, is_phone, dropout.at(0))
        decoder, dropout = self.decoder, dropout.at(1)
        if decoder.is_fed or decoder.attention.is_additive:
            memory = Memory(states.T, source.is_phone, summary.T)
            return jax.vmap(self.sequence)(embedded, memory, dropout.rows(len(embedded)))

        x = embedded.T
        for depth, layer in enumerate(decoder.layers):
            x = fused.gru(layer, summary, dropout(x, depth), jnp.ones(x.shape[1:], bool))
        keys = (
            states if decoder.attention.key is None else fused.linear(decoder.attention.key, states)
        )
        weights = jax.nn.softmax(jnp.where(is_phone[:, None], fused.contract(keys, x), -1e9), 0)
        context = fused.contract(states.swapaxes(0, 1), weights)
        x = jnp.tanh(fused.linear(decoder.combine, jnp.concatenate([x, context])))
        return fused.linear(decoder.output, dropout(x, len(decoder.layers))).T

    def _encode(
        self,
        x: Float[Array, "embedding source row"],
        is_phone: Bool[Array, "source row"],
        dropout: Dropout,
    ) -> tuple[Float[Array, "hidden source row"], Float[Array, "hidden row"]]:
        encoder = self.encoder
        zeros = jnp.zeros((encoder.hidden, x.shape[-1]), x.dtype)
        for depth, (forward, backward) in enumerate(zip(encoder.forward, encoder.backward)):
            x = dropout(x, depth)
            ahead = fused.gru(forward, zeros, x, is_phone)
            behind = fused.gru(backward, zeros, x, is_phone, reverse=True)
            x = jnp.concatenate([ahead, behind])
        ends = jnp.concatenate([ahead[:, -1], behind[:, 0]])
        return fused.linear(encoder.states, x), fused.linear(encoder.summary, ends)
