"""Native calls train the joint pointer model on whole blocks, and decode with an ensemble of it.

`encode`, `begin` and `decode` say in single kernels what the C++ repeats.
"""

from collections.abc import Mapping
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float, Int, UInt32

from jaxcog.data.vocabulary import PAD
from jaxcog.kernels import library, search
from jaxcog.kernels.attention import in_heads, split_heads
from jaxcog.kernels.block import gradient_table
from jaxcog.kernels.elementwise import drop, relu, uniform
from jaxcog.kernels.gru import gru
from jaxcog.kernels.linear import linear
from jaxcog.kernels.lookup import embed
from jaxcog.kernels.loss import cross_entropy
from jaxcog.kernels.pair_hmm import pair_hmm
from jaxcog.kernels.slots import REACH, Arrays, gru_in, linear_in

Slots = Mapping[str, Arrays]
Members = Mapping[str, Float[Array, "member _parameter"]]  # each role's slot


class Seeds(NamedTuple):
    """These are the seeds of one word's dropout, in its encoder or in its decoder."""

    hidden: UInt32[Array, "*row"]  # of whole phones
    input: UInt32[Array, "*row"]
    second: UInt32[Array, "*row"]  # of the encoder's direct embeddings, or the decoder's states
    last: UInt32[Array, "*row"]


class Example(NamedTuple):
    source: Int[Array, "*block row time"]
    previous: Int[Array, "*block row time"]
    target: Int[Array, "*block row time"]
    tag: Int[Array, "*block row"]
    reads: Bool[Array, "*block row row"]
    allowed: Bool[Array, "*block row vocabulary"]
    encoder_seeds: Seeds
    decoder_seeds: Seeds


class _Noise(NamedTuple):
    seeds: Seeds | None = None
    rate: Float[Array, ""] | None = None

    def __call__(self, x: Float[Array, "time width"], site: str) -> Float[Array, "time width"]:
        if self.seeds is None or self.rate is None:
            return x
        if site == "hidden":
            is_hidden = uniform(self.seeds.hidden, x.shape[:-1])[..., None] < 0.6 * self.rate
            return jnp.where(is_hidden, 0, x)
        return drop(x, getattr(self.seeds, site), self.rate)


NO_NOISE = _Noise()


def tagged(
    table: Float[Array, "vocabulary embedding"],
    tokens: Int[Array, "*row time"],
    tag: Int[Array, "*#row"],
) -> Float[Array, "*row time embedding"]:
    embedded = embed(table, tokens)
    return embedded + jnp.broadcast_to(embed(table, tag)[..., None, :], embedded.shape)


def encode(
    slots: Slots, source: Int[Array, "row time"], tag: Int[Array, "row"], noise: _Noise = NO_NOISE
) -> tuple[Array, ...]:
    """Return the words' states, masks, tokens, embeddings and summaries."""
    encoder, hidden = slots["encoder"], len(slots["encoder"]["phone.weight"])

    def word(embedded: Array, is_phone: Array, noise: _Noise) -> tuple[Array, Array]:
        x = noise(noise(embedded, "hidden"), "input")
        layers = gru_in(encoder, "body.forward.0"), gru_in(encoder, "body.backward.0")
        zeros = jnp.broadcast_to(jnp.zeros(hidden, x.dtype), (2, hidden))
        both, last = gru(zeros, x, is_phone, layers)
        states = linear(both.reshape(len(x), -1), *linear_in(encoder, "body.states"))
        states += linear(noise(embedded, "second"), *linear_in(encoder, "phone"))
        return noise(states, "last"), linear(last.ravel(), *linear_in(encoder, "body.summary"))

    embedded, is_phone = tagged(slots["source_embedding"]["table"], source, tag), source != PAD
    states, summary = jax.vmap(word)(embedded, is_phone, noise)
    return states, is_phone, source, embedded, summary


def begin(
    decoder: Arrays, encoded: tuple[Array, ...], is_read: Bool[Array, "cognate"]
) -> tuple[tuple, tuple]:
    """Return the first state and the memory of a word that reads some of the encoded ones."""
    states, is_phone, tokens, embedded, summary = encoded
    (cognates, positions), heads = tokens.shape, len(decoder["copy.bias"])
    states, is_phone, tokens, embedded = (
        x.swapaxes(0, 1).reshape(-1, *x.shape[2:])
        for x in (states, is_phone & is_read[:, None], tokens, embedded)
    )
    keys, values = (linear(states, *linear_in(decoder, f"attention.{n}")) for n in ("key", "value"))
    memory = (
        split_heads(keys, heads),
        split_heads(values, heads),
        is_phone.reshape(positions, -1),
        jax.nn.one_hot(tokens, len(decoder["output.bias"]), dtype=states.dtype),
        decoder["forward_pass.match"] @ embedded.T / (1.5 * embedded.shape[1]),
    )
    shares = is_read.astype(states.dtype)
    hidden = jnp.tanh(shares @ summary / jnp.maximum(shares.sum(), 1))
    belief = jnp.tile(0.1 ** jnp.arange(positions)[:, None], (1, cognates))
    return (hidden, jnp.int32(0), belief, jnp.zeros(cognates), jnp.zeros_like(states[:, 0])), memory


def decode(
    decoder: Arrays,
    state: tuple,
    memory: tuple,
    x: Float[Array, "time embedding"],
    is_real: Bool[Array, "time"],
    noise: _Noise = NO_NOISE,
) -> tuple[tuple, Float[Array, "time vocabulary"]]:
    """Return the state after some phones, and the logits after each."""
    (first, time, belief, fit, _), (keys, values, is_phone, phones, sounds) = state, memory
    hmm = {name: decoder[f"forward_pass.{name}"] for name in ("offsets", "moves", "belief", "fit")}
    times, scores = time + jnp.arange(len(x)), (x @ sounds).reshape(-1, *is_phone.shape)
    offsets = jnp.clip(jnp.arange(len(is_phone))[None] - times[:, None], -REACH, REACH) + REACH
    offsets = jnp.einsum("ho,tpo->thp", hmm["offsets"], jnp.eye(2 * REACH + 1)[offsets])
    learnt = jnp.exp(hmm["moves"]), jnp.stack([hmm["belief"], hmm["fit"]])
    prior, belief, fit = pair_hmm(belief, fit, time, scores, is_phone, offsets, *learnt)

    x = noise(x, "input")
    hidden, last = gru(first[None], noise(x, "hidden"), is_real, [gru_in(decoder, "gru")])
    hidden = hidden.squeeze(1)
    query = linear(hidden, *linear_in(decoder, "attention.query"))
    prior = prior.reshape(*prior.shape[:2], -1)
    seen, weights = in_heads(query, keys, values, is_phone.ravel(), prior)
    joined = jnp.concatenate([noise(hidden, "second"), seen, x], -1)
    out = noise(relu(linear(joined, *linear_in(decoder, "combine"))), "last")
    trust = (linear(out, *linear_in(decoder, "copy")) + 4) / weights.shape[1]
    copied = (trust[..., None] * weights).sum(1) @ phones
    looked = weights[-1].mean(0).reshape(is_phone.shape).T.ravel()
    logits = linear(out, *linear_in(decoder, "output")) + copied
    return (last.ravel(), times[-1] + 1, belief, fit, looked), logits


def losses(
    block: Example, slots: Slots, rate: Float[Array, ""], smoothing: Float[Array, ""]
) -> Float[Array, "row"]:
    """Return the loss of each of a block's words."""
    rates, decoder = jnp.broadcast_to(rate, len(block.source)), slots["decoder"]
    encoded = encode(slots, block.source, block.tag, _Noise(block.encoder_seeds, rates))

    def word(is_read: Array, x: Array, is_real: Array, noise: _Noise) -> Array:
        return decode(decoder, *begin(decoder, encoded, is_read), x, is_real, noise)[1]

    x = tagged(slots["target_embedding"]["table"], block.previous, block.tag)
    logits = jax.vmap(word)(block.reads, x, block.target != PAD, _Noise(block.decoder_seeds, rates))
    return jax.vmap(cross_entropy, (0, 0, 0, None))(logits, block.target, block.allowed, smoothing)


def gradients(
    banks: Mapping[str, Float[Array, "slot _parameter"]],
    widths: tuple[int, int],
    slots: Int[Array, "block role"],
    blocks: Example,
    rate: Float[Array, ""],
    smoothing: Float[Array, ""],
) -> Float[Array, "block column"]:
    """Return what `block.gradients` does, for `losses`. `widths` are `hidden` and `heads`."""
    seeds = jnp.stack([*blocks.encoder_seeds, *blocks.decoder_seeds], 1).astype(jnp.int32)
    given = *blocks[:-2], seeds, rate, smoothing
    return gradient_table("pointer_blocks", banks, widths, slots, *given)


def beam_search(
    members: Members,
    widths: tuple[int, int, int],
    source: Int[Array, "word cognate source"],
    tags: Int[Array, "cognate"],
    rules: search.Rules,
) -> search.Found:
    """Search by the members' mean logits. `widths` are `embedding`, `hidden` and `heads`."""
    return rules.call("pointer_search", *_model(members, widths), source, tags)


def force(
    members: Members,
    widths: tuple[int, int, int],
    source: Int[Array, "word cognate time"],
    tags: Int[Array, "cognate"],
    previous: Int[Array, "word time"],
    target: Int[Array, "word time"],
    tag: Int[Array, ""],
    allowed: Bool[Array, "vocabulary"],
) -> Float[Array, "word time"]:
    """Return the log-probability of each token of `target`, and 0 for padding."""
    given = *_model(members, widths), source, tags, previous, target, tag, allowed
    result = jax.ShapeDtypeStruct(target.shape, jnp.float32)
    return library.call("pointer_force", library.chosen(), [result], *given)[0]


def _model(members: Members, widths: tuple[int, ...]) -> list[Array]:
    roles = "source_embedding", "encoder", "target_embedding", "decoder"
    return [*(members[role] for role in roles), *map(jnp.int32, widths)]
