"""Exact hard monotonic attention (Wu and Cotterell 2019), as a model with its own likelihood.

jaxcog train --languages es,it --set architecture=hard_attention.py:HardAttention

Each phone is written from one place in the source, and that place never moves back. The forward
algorithm sums over all such alignments.
"""

import jax
import jax.numpy as jnp
from flax import nnx
from jax.nn import log_softmax, logsumexp
from jaxtyping import Array, Bool, Float

from jaxcog import Config
from jaxcog.models import GRU, Dropout, Linear, Memory, Model, Source, Target

NEVER = -1e4  # a log-probability; with -inf, padding would give NaN gradients
# The GRU's state, and the joint log-probability of the last step's place and token.
State = tuple[Float[Array, "hidden"], Float[Array, "source vocabulary"]]


class HardAttention(Model):
    def __init__(self, config: Config, vocabulary: int, rngs: nnx.Rngs) -> None:
        embedding, hidden = config.embedding, config.hidden
        self.vocabulary = vocabulary
        self.encoder = nnx.Dict(
            ahead=GRU(embedding, hidden, rngs),
            behind=GRU(embedding, hidden, rngs),
            narrow=Linear(2 * hidden, hidden, rngs),
        )
        self.decoder = nnx.Dict(
            gru=GRU(embedding, hidden, rngs),
            query=Linear(hidden, hidden, rngs),
            written=Linear(hidden, hidden, rngs),
            output=Linear(hidden, vocabulary, rngs),
        )

    def encode(self, source: Source, dropout: Dropout) -> Memory:
        encoder, x = self.encoder, dropout(source.embedded, site=0)
        states, last = encoder.ahead(x, source.is_phone, backward=encoder.behind)
        return Memory(encoder.narrow(dropout(states, 1)), source.is_phone, encoder.narrow(last))

    def moves(self, hidden: Array, memory: Memory) -> Float[Array, "source source"]:
        """Return the log-probability of going from each place to itself or a later one."""
        places = jnp.arange(len(memory.states))
        is_open = (places[None] >= places[:, None]) & memory.is_phone[None]
        scores = memory.states @ self.decoder.query(hidden)
        return log_softmax(jnp.where(is_open, scores[None], NEVER))

    def emissions(
        self, hidden: Array, memory: Memory, allowed: Bool[Array, "vocabulary"]
    ) -> Float[Array, "source vocabulary"]:
        """Return the log-probability of writing each token from each place."""
        logits = self.decoder.output(jnp.tanh(memory.states + self.decoder.written(hidden)[None]))
        return log_softmax(jnp.where(allowed[None], logits, NEVER))

    def init_state(self, memory: Memory, length: int) -> State:
        joint = jnp.full((len(memory.states), self.vocabulary), NEVER, memory.states.dtype)
        return memory.summary, joint.at[0].set(0)

    def step(
        self,
        state: State,
        embedded: Array,
        memory: Memory,
        dropout: Dropout,
        previous: Array,
        allowed: Array,
    ) -> tuple[State, Array]:
        """The token that was written tells where the last step is likely to have stood."""
        hidden, _ = self.decoder.gru.step(state[0], dropout(embedded, site=0))
        before = log_softmax(state[1][:, previous])
        place = logsumexp(before[:, None] + self.moves(hidden, memory), 0)
        joint = place[:, None] + self.emissions(hidden, memory, allowed)
        return (hidden, joint), logsumexp(joint, 0)

    def attention(self, before: State, after: State, memory: Memory) -> Float[Array, "source"]:
        return jnp.exp(after[1]).sum(1)

    def log_likelihood(self, target: Target, memory: Memory, dropout: Dropout) -> Float[Array, ""]:
        """With the whole word known, only the sum over places has to go step by step."""
        x = dropout(target.embedded, site=0)
        hidden = dropout(self.decoder.gru(x, target.is_real, memory.summary)[0], site=1)
        moves = jax.vmap(lambda one: self.moves(one, memory))(hidden)
        emitted = jax.vmap(lambda one: self.emissions(one, memory, target.allowed))(hidden)
        emitted = jnp.take_along_axis(emitted, target.tokens[:, None, None], 2)[..., 0]

        def advance(forward: Float[Array, "source"], step: tuple) -> tuple[Array, None]:
            move, emission, is_real = step
            after = logsumexp(forward[:, None] + move, 0) + emission
            return jnp.where(is_real, after, forward), None

        first = self.init_state(memory, len(x))[1][:, 0]
        return logsumexp(jax.lax.scan(advance, first, (moves, emitted, target.is_real))[0])
