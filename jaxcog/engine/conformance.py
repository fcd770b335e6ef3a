"""Check whether an architecture keeps the promises that the engine relies on."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, Int, PyTree

from jaxcog.config import Config
from jaxcog.engine.bank import Network, Parts
from jaxcog.engine.hardware.platform import on_host
from jaxcog.engine.options import Options
from jaxcog.engine.setups import ROLES
from jaxcog.exceptions import JaxcogError
from jaxcog.models.base import Model, Output, Target, extras_of, has_likelihood
from jaxcog.models.layers.dropout import Dropout
from jaxcog.models.layers.softmax import log_probabilities
from jaxcog.models.pure import Context, Pure
from jaxcog.models.registry import load_code

VOCABULARY = 16
# The last row is all padding, as at the end of an epoch.
SOURCE = np.array([[4, 5, 6, 7, 3], [8, 9, 3, 0, 0], [0, 0, 0, 0, 0]], np.int32)
PREVIOUS = np.array([[2, 10, 11, 12], [2, 13, 4, 5], [2, 0, 0, 0]], np.int32)
IS_REAL = np.arange(4) < np.array([[4], [3], [0]])  # the steps that training would use
TARGET = np.array([[10, 11, 12, 3], [13, 4, 3, 0], [0, 0, 0, 0]], np.int32)
ALLOWED = np.tile(np.isin(np.arange(VOCABULARY), [3, 4, 5, 10, 11, 12, 13]), (len(SOURCE), 1))


def check(architecture: type[Model], config: Config) -> Iterator[str]:
    """Yield each promise once it is seen to hold, and raise at the first that does not."""
    config = _for_examples(architecture, config)
    network, rng = Network(architecture, config, VOCABULARY), np.random.default_rng(0)
    first = jax.device_get(network.init(np.uint32(0)))
    first["embedding"] = rng.normal(size=network.sizes["embedding"])
    # With noise, so that no fault hides behind a weight that starts at 0.
    parts = {
        role: (first[bank] + 0.05 * rng.normal(size=len(first[bank]))).astype(np.float32)
        for role, bank in ROLES.items()
    }
    yield "every parameter is under `encoder` or `decoder`"

    def promise(text: str, fault_in: Callable[[], str]) -> str:
        try:
            # A card's default precision would show as a difference.
            with jax.default_matmul_precision("highest"):
                fault = fault_in()
        except Exception as error:  # the traceback points into the user's code
            error.add_note(f"While checking that {text}.")
            raise
        if fault:
            raise JaxcogError(f"{architecture.__name__} breaks the rule that {text}: {fault}.")
        return text

    encode, block, steps = (jax.jit(partial(f, network)) for f in (_encode, _block, _steps))

    def in_logits(a: Float[Array, "*step vocabulary"], b: Float[Array, "*step vocabulary"]) -> str:
        return _difference("logits", a[..., ALLOWED[0]], b[..., ALLOWED[0]])  # no other is read

    def in_shapes() -> str:
        shapes = jax.tree.map(lambda x: x.shape[1:], encode(parts))
        states = _misshapen("memory.states", shapes.states, (*shapes.is_phone, config.hidden))
        return states or _misshapen("memory.summary", shapes.summary, (config.hidden,))

    yield promise("`encode` gives a state for each phone and a summary, `hidden` wide", in_shapes)
    without_decoder = parts | {"decoder": 0 * parts["decoder"]}
    yield promise(
        "`encode` uses none of the decoder's parameters",
        lambda: _difference("memory", encode(parts), encode(without_decoder)),
    )
    yield promise(
        "`step` gives a logit for each token, and a state of the shape that it was given",
        lambda: _misshapen("logits", steps(parts, SOURCE).shape[2:], (VOCABULARY,)),
    )
    longer = np.pad(SOURCE, ((0, 0), (0, 3)))
    yield promise(
        "padding after a word changes nothing",
        lambda: in_logits(steps(parts, SOURCE)[:2], steps(parts, longer)[:2]),
    )
    yield promise(
        "training gives the logits that `step` does, and so sees no later phone",
        lambda: in_logits(block(parts, Dropout())[IS_REAL], steps(parts, SOURCE)[IS_REAL]),
    )

    def in_the_sum() -> str:
        logprobs = log_probabilities(steps(parts, SOURCE), jnp.asarray(ALLOWED)[:, None])
        right = np.take_along_axis(np.asarray(logprobs), TARGET[..., None], -1)[..., 0]
        own = jax.jit(partial(_likelihoods, network))(parts, Dropout())
        return _difference("log_likelihood", own[:2], right.sum(1, where=IS_REAL)[:2])

    if has_likelihood(architecture):
        yield promise(
            "`log_likelihood` is the sum of the log-probabilities of the steps", in_the_sum
        )

    def in_gradients() -> str:
        noise = Dropout(jnp.uint32(1), jnp.float32(0.1))
        found = jax.jit(jax.grad(lambda moved: _trained(network, moved, noise)))(parts)
        for role, named in network.named(jax.device_get(found)).items():
            for name, x in named.items():
                if count := np.sum(~np.isfinite(x)):
                    return f"`{role}.{name}` has {count} of {x.size} that are not finite"
            # A model need not read what it has written, as CTC does not.
            if role != "target_embedding" and not any(map(np.any, named.values())):
                return f"those of `{role}` are all 0"
        return ""

    yield promise(
        "encoder, decoder and embeddings get gradients, finite also with an empty row",
        in_gradients,
    )


def require_rules(architecture: type[Model], config: Config) -> None:
    """Raise at the first promise that is broken, since training would only learn nonsense."""
    try:
        _for_examples(architecture, config)
    except Exception:  # its extra inputs need real words, so `check` cannot run it
        return
    with on_host():
        list(check(architecture, config))


def trace_steps(network: Network, options: Options) -> None:
    """Run decoding's code on shapes alone, with some options as unknown scalars."""
    parts = {role: np.zeros(network.sizes[bank], np.float32) for role, bank in ROLES.items()}
    jax.eval_shape(lambda p, given: _steps(network.with_options(given), p, SOURCE), parts, options)


def settings_read_by(architecture: type[Model], config: Config) -> set[str]:
    """Run a model's code on shapes alone, and return the settings and `options.NAME` it reads."""
    read: set[str] = set()

    class Watched(Config):
        def __getattribute__(self, name: str) -> Any:
            read.add(name)
            return super().__getattribute__(name)

        def option(self, name: str, default: Any) -> Any:
            before, value = set(read), super().option(name, default)
            read.intersection_update(before)
            read.add(f"options.{name}")
            return value

        def replace(self, **changes: Any) -> Config:
            before, copy = set(read), super().replace(**changes)
            read.intersection_update(before)  # to copy a setting is not to use it
            return copy

    watched = Watched(**_for_examples(architecture, config).to_dict())
    read.clear()
    network = Network(architecture, watched, VOCABULARY)
    parts = {role: np.zeros(network.sizes[bank], np.float32) for role, bank in ROLES.items()}
    noise = Dropout(jnp.uint32(1), jnp.float32(0.1))
    jax.eval_shape(
        lambda p: (_side_loss(network, p), _trained(network, p, noise), _steps(network, p, SOURCE)),
        parts,
    )
    if config.loss:
        steps, target = jnp.zeros(PREVIOUS.shape[1]), jnp.asarray(PREVIOUS[0])
        logprobs = jnp.zeros((len(steps), VOCABULARY))
        word = Output(logprobs, target, target > 0, steps, steps, steps[0], watched)
        load_code("loss", config.loss)(word)
    if "options" in read:  # all at once, and not by `option`
        read |= {f"options.{name}" for name in config.given_options}
    return read


def _side_loss(network: Network, parts: Parts) -> PyTree:
    bound = network.bind(parts)
    source = bound.source(SOURCE, 0, _extras(network, True))
    return Pure(bound.model).side_loss(source, _encode(network, parts))


def _difference(name: str, ours: PyTree, theirs: PyTree) -> str:
    """Name the first array that differs, and say by how much. The last rule finds NaN."""
    for (path, a), b in zip(jax.tree.leaves_with_path(ours), jax.tree.leaves(theirs)):
        if not (is_close := np.isclose(a, b, rtol=2e-3, atol=2e-3, equal_nan=True)).all():
            most = np.abs(np.float32(a) - np.float32(b))[~is_close].max()
            where = f"in {np.sum(~is_close)} of {is_close.size} places"
            return f"`{name}{jax.tree_util.keystr(path)}` is off by up to {most:.3g}, {where}"
    return ""


def _misshapen(name: str, shape: tuple[int, ...], wanted: tuple[int, ...]) -> str:
    return f"`{name}` has the shape {shape}, and not {wanted}" * (shape != wanted)


def _for_examples(architecture: type[Model], config: Config) -> Config:
    for kind in extras_of(architecture).values():
        config, _ = kind.example(config)
    return config.replace(joint=False, tied=False)


def _extras(network: Network, is_training: bool = False) -> dict[str, Array]:
    """Return an example of each extra input, rolled so that the rows differ."""
    examples = {
        name: kind.example(network.config)[1]
        for name, kind in network.extras.items()
        if is_training or kind.is_needed_to_predict
    }
    return {
        name: jnp.array([np.roll(example, row) for row in range(len(SOURCE))])
        for name, example in examples.items()
    }


def _encode(network: Network, parts: Parts, source: Int[np.ndarray, "row _"] = SOURCE) -> PyTree:
    bound = network.bind(parts)
    words = bound.source(source, 0, _extras(network))
    return jax.vmap(Pure(bound.model).encode, (0, None))(words, Dropout())


def _block(network: Network, parts: Parts, dropout: Dropout) -> Float[Array, "row time _"]:
    bound = network.bind(parts)
    source, previous = bound.source(SOURCE, 0, _extras(network)), bound.previous(PREVIOUS, 0)
    context = Context(*map(jnp.asarray, (PREVIOUS, IS_REAL, ALLOWED)))
    return Pure(bound.model).block(source, previous, dropout, context)


def _likelihoods(network: Network, parts: Parts, dropout: Dropout) -> Float[Array, "row"]:
    bound = network.bind(parts)
    model = Pure(bound.model)
    memories = model.encode_block(bound.source(SOURCE, 0, _extras(network)), dropout.at(0))
    targets = Target(*map(jnp.asarray, (TARGET, bound.previous(PREVIOUS, 0), IS_REAL, ALLOWED)))
    return jax.vmap(model.log_likelihood)(targets, memories, dropout.rows(len(TARGET)))


def _trained(network: Network, parts: Parts, dropout: Dropout) -> Float[Array, ""]:
    """Return a number that depends on whatever training runs."""
    if has_likelihood(network.architecture):
        return jnp.where(IS_REAL[:, 0], _likelihoods(network, parts, dropout), 0).sum()
    return (_block(network, parts, dropout) ** 2).mean()


def _steps(
    network: Network, parts: Parts, source: Int[np.ndarray, "row _"]
) -> Float[Array, "row time _"]:
    bound = network.bind(parts)
    return jax.vmap(partial(Model.sequence, bound.model, dropout=Dropout()))(
        bound.previous(PREVIOUS, 0),
        _encode(network, parts, source),
        previous=jnp.asarray(PREVIOUS),
        allowed=jnp.asarray(ALLOWED),
    )
