"""Stack parameters in banks. Each slot is one flat vector, so a bank is `[slot, parameter]`."""

import copy
import itertools
import math
from collections.abc import Mapping
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from flax import nnx
from jaxtyping import Array, Float, Int, UInt32

from jaxcog.config import Config
from jaxcog.engine.arrays import AnyArray
from jaxcog.engine.options import Options, with_traced
from jaxcog.engine.setups import ROLES
from jaxcog.exceptions import JaxcogError
from jaxcog.models.base import Model, Source, counts_languages, extras_of, source_of
from jaxcog.models.scopes import name_layers

Banks = dict[str, Float[AnyArray, "slot _parameter"]]
# One slot for each of ROLES: all that a block needs.
Parts = dict[str, Float[Array, "_parameter"]]
Named = dict[str, Float[Array, "..."]]  # one slot's arrays
QUICKLY = {"xla_backend_optimization_level": 0}  # for what takes longer to compile than to run


class Bound(NamedTuple):
    """`Bound` is a model with one direction's parameters."""

    model: Model
    source_embedding: Float[Array, "vocabulary embedding"]
    target_embedding: Float[Array, "vocabulary embedding"]
    config: Config
    precision: Any = jnp.float32  # of the model; the tables' gradients are summed in float32

    def source(
        self,
        tokens: Int[AnyArray, "*row source"],
        tag: Int[AnyArray, "*#row"] | int,
        extras: Mapping[str, Array] | None = None,
        languages: Any = (0, 0),
    ) -> Source:
        """`languages` has the numbers of the source's and the target's, for all rows or each."""
        source = source_of(self._embed(self.source_embedding, tokens, tag), tokens, extras or {})
        if self.config.joint:  # which encodes a word once, for all its targets
            return source
        own, target = (jnp.broadcast_to(number, tokens.shape[:-1]) for number in languages)
        return source._replace(language=own, target_language=target)

    def logits(self, output: Float[Array, "*shape _"]) -> Float[Array, "*shape vocabulary"]:
        """Turn a model's output into logits.

        A tied model is made as if its vocabulary were as wide as an embedding.
        """
        table = self.target_embedding.astype(self.precision)
        return jnp.inner(output, table) if self.config.tied else output

    def previous(
        self, tokens: Int[AnyArray, "*row time"], tag: Int[AnyArray, "*#row"] | int
    ) -> Float[Array, "*row time embedding"]:
        return self._embed(self.target_embedding, tokens, tag)

    def _embed(self, table: Array, tokens: Any, tag: Any) -> Array:
        return embed(self.config, table, tokens, tag).astype(self.precision)


def embed(
    config: Config,
    table: Float[AnyArray, "vocabulary embedding"],
    tokens: Int[AnyArray, "*row time"],
    tag: Int[AnyArray, "*#row"] | int,
) -> Float[Array, "*row time embedding"]:
    """Look tokens up in a table.

    A joint model tells languages apart by adding one's `tag` to each of its phones.
    """
    embedded = _rows(table, tokens)
    if config.joint:
        embedded += jnp.broadcast_to(_rows(table, tag)[..., None, :], embedded.shape)
    return embedded * embedding_scale(config)


def _rows(table: AnyArray, tokens: Any) -> Array:
    return jnp.asarray(table).at[tokens].get(mode="clip", wrap_negative_indices=False)


def embedding_scale(config: Config) -> float:
    """Return the factor by which embeddings are read.

    A tied table is stored small, as an output layer should be, and read large.
    """
    return math.sqrt(config.embedding) if config.tied else 1


def select(banks: Banks, slots: Int[AnyArray, "role"]) -> Parts:
    return {role: banks[bank][slots[index]] for index, (role, bank) in enumerate(ROLES.items())}


def shifted(
    target: Int[Array, "*row time"], start: Int[Array, "*#row"] | int
) -> Int[Array, "*row time"]:
    """Return what a decoder reads at each step: the start mark, and then the tokens before."""
    return jnp.roll(target, 1, -1).at[..., 0].set(start)


class Network:
    """`Network` turns slots into a model to call, and into named arrays to store."""

    graph: nnx.GraphDef

    def __init__(
        self, architecture: type[Model], config: Config, vocabulary: int, languages: int = 2
    ) -> None:
        self.architecture, self.config, self.extras = architecture, config, extras_of(architecture)
        self.languages = languages
        # Constant tables, random streams and traced options come from running `__init__` again.
        self._is_made_anew = self.names_layers = False
        self._outputs = config.embedding if config.tied else vocabulary
        with jax.enable_x64(False):
            state = jax.eval_shape(self._inspect, np.uint32(0))
        self.structure = jax.tree.structure(state)
        self.shapes: dict[str, dict[str, tuple[int, ...]]] = {
            "embedding": {"table": (vocabulary, config.embedding)},
            "encoder": {},
            "decoder": {},
        }
        self.leaves = []
        self.init = jax.enable_x64(False)(jax.jit(self._init, compiler_options=QUICKLY))
        for path, variable in nnx.to_flat_state(state):
            bank, name = str(path[0]), ".".join(map(str, path[1:]))
            if bank not in ("encoder", "decoder"):
                raise JaxcogError(
                    f"{architecture.__name__}.{bank}.{name} must be under self.encoder or "
                    "self.decoder."
                )
            self.shapes[bank][name] = variable.shape
            self.leaves.append((bank, name))
        self.sizes = {
            bank: sum(map(math.prod, shapes.values())) for bank, shapes in self.shapes.items()
        }

    def create(self, key: Array) -> Model:
        noise = jax.random.fold_in(key, 2**31)
        asked = {"languages": self.languages} if counts_languages(self.architecture) else {}
        return self.architecture(self.config, self._outputs, nnx.Rngs(noise, params=key), **asked)

    def _inspect(self, seed: UInt32[Array, ""]) -> nnx.State:
        """Note how a new model is built, and return its parameters."""
        model = self.create(jax.random.key(seed))
        for path, value in nnx.iter_graph(model):
            if isinstance(value, nnx.BatchStat):
                raise JaxcogError(
                    f"{self.architecture.__name__}.{'.'.join(map(str, path))} is a batch "
                    "statistic, but a model sees one word at a time. Use nnx.LayerNorm instead."
                )
            is_state = isinstance(value, nnx.Variable | jax.Array | np.ndarray)
            self._is_made_anew |= is_state and not isinstance(value, nnx.Param)
        self.graph, parameters, *_ = nnx.split(model, nnx.Param, ...)
        return parameters

    def with_options(self, options: Options | None) -> "Network":
        """Return the network with one replica's values of the options that vary in a program."""
        if not options:
            return self
        network = copy.copy(self)
        network.config, network._is_made_anew = with_traced(self.config, options), True
        return network

    def _init(self, seed: UInt32[Array, ""]) -> dict[str, Float[Array, "_parameter"]]:
        """Return a new encoder and decoder."""
        leaves = jax.tree.leaves(nnx.state(self.create(jax.random.key(seed)), nnx.Param))
        return {
            bank: jnp.concatenate(
                [x.ravel() for x, at in zip(leaves, self.leaves) if at[0] == bank]
            )
            for bank in ("encoder", "decoder")
        }

    @property
    def stored_shapes(self) -> dict[str, tuple[int, ...]]:
        """Return each array's shape under the name that a run stores it by."""
        return {f"{bank}-{n}": x for bank, named in self.shapes.items() for n, x in named.items()}

    def named(self, parts: Parts) -> dict[str, Named]:
        return {role: self.unflatten(bank, parts[role]) for role, bank in ROLES.items()}

    def bind(self, parts: Parts, dtype: Any = jnp.float32) -> Bound:
        return self.bind_named(self.named(parts), dtype)

    def bind_named(self, named: dict[str, Named], dtype: Any = jnp.float32) -> Bound:
        leaves = [named[bank][name].astype(dtype) for bank, name in self.leaves]
        state = jax.tree.unflatten(self.structure, leaves)
        tables = named["source_embedding"]["table"], named["target_embedding"]["table"]
        if self._is_made_anew:
            model = self.create(jax.random.key(0))  # the compiler drops the weights that it draws
            nnx.update(model, state)
        else:
            model = nnx.merge(self.graph, state)
        if self.names_layers:
            name_layers(model)
        return Bound(model, *tables, self.config, dtype)

    def unflatten(self, bank: str, flat: Float[Any, "*slot parameter"]) -> dict[str, Any]:
        shapes = self.shapes[bank]
        ends = list(itertools.accumulate(map(math.prod, shapes.values())))[:-1]
        found = (np if isinstance(flat, np.ndarray) else jnp).split(flat, ends, axis=-1)
        return {name: x.reshape(*flat.shape[:-1], *shapes[name]) for name, x in zip(shapes, found)}

    def flatten(self, bank: str, named: Mapping[str, Any]) -> Float[Any, "*slot parameter"]:
        found = [(named[name], len(shape)) for name, shape in self.shapes[bank].items()]
        flat = [x.reshape(*x.shape[: x.ndim - axes], -1) for x, axes in found]
        return (np if isinstance(flat[0], np.ndarray) else jnp).concatenate(flat, -1)
