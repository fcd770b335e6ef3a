"""The recurrent model with GRU layers, and its training pass on the kernels of `fused`."""

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float

from jaxcog.models import fused
from jaxcog.models.base import Memory, Source
from jaxcog.models.dropout import Dropout
from jaxcog.models.gru import GRU
from jaxcog.models.recurrent import Encoder, RecurrentModel


class GRUModel(RecurrentModel):
    """To change the model, subclass `RecurrentModel`: this class only makes that one faster."""

    layer = GRU

    def block(
        self, source: Source, embedded: Float[Array, "row target embedding"], dropout: Dropout
    ) -> Float[Array, "row target vocabulary"]:
        decoder = self.decoder
        if decoder.is_fed or decoder.attention.is_additive:
            return super().block(source, embedded, dropout)
        states, is_phone, summary = (x.T for x in self.encode_block(source, dropout.at(0))[:3])
        dropout = dropout.at(1)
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

    def encode_block(self, source: Source, dropout: Dropout) -> Memory:
        return encode_block(self.encoder, source, dropout)


def encode_block(encoder: Encoder, source: Source, dropout: Dropout) -> Memory:
    """What an `Encoder` of GRU layers makes of each row."""
    x, is_phone = source.embedded.T, source.is_phone.T
    zeros = jnp.zeros((encoder.hidden, x.shape[-1]), x.dtype)
    for depth, (forward, backward) in enumerate(zip(encoder.forward, encoder.backward)):
        x = dropout(x, depth)
        ahead = fused.gru(forward, zeros, x, is_phone)
        behind = fused.gru(backward, zeros, x, is_phone, reverse=True)
        x = jnp.concatenate([ahead, behind])
    ends = jnp.concatenate([ahead[:, -1], behind[:, 0]])
    return Memory(
        fused.linear(encoder.states, x).T, source.is_phone, fused.linear(encoder.summary, ends).T
    )
