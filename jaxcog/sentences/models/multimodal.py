"""The WMT18 systems each change a text model to bring an image in (Barrault et al. 2018)."""

import math

import jax
import jax.numpy as jnp
from flax import nnx
from jaxtyping import Array, Float

from jaxcog.config import Config
from jaxcog.models.base import Memory, Source
from jaxcog.models.layers.attention import Attention
from jaxcog.models.layers.dropout import Dropout
from jaxcog.models.layers.gru import GRU
from jaxcog.models.layers.linear import Linear
from jaxcog.models.layers.recurrence import Hidden, sigmoid
from jaxcog.models.transformer import Transformer, norm
from jaxcog.sentences.models.conditional import Conditional, Prepared, State


def pooled(image: Float[Array, "*row region feature"] | None) -> Float[Array, "*row feature"]:
    assert image is not None
    return image.mean(-2)


class Seeing(Linear):
    """A linear layer on image features, which it first scales to a length of `image_norm`.

    A network's features are many, and mostly alike from one picture to the next. If each were about
    1, Adam's first steps would add up over them, and saturate any tanh that follows.
    """

    def __init__(self, config: Config, outputs: int, rngs: nnx.Rngs) -> None:
        super().__init__(config.image_width, outputs, rngs)
        self.scale = config.image_norm / math.sqrt(config.image_width) or 1.0

    def __call__(self, x: Float[Array, "*region feature"]) -> Float[Array, "*region outputs"]:
        return super().__call__(self.scale * norm(x))


def gated_tanh(x: Float[Array, "2*width"]) -> Float[Array, "width"]:
    value, gate = jnp.split(x, 2)
    return jnp.tanh(value) * sigmoid(gate)


class ImageInitialised(Conditional):
    """In OSU-Baidu's model, the image gives the decoder its first state."""

    needs_image = "always"

    def __init__(self, config: Config, vocabulary: int, rngs: nnx.Rngs) -> None:
        super().__init__(config, vocabulary, rngs)
        self.decoder.start = Seeing(config, config.hidden, rngs)

    def init_state(self, memory: Memory, length: int) -> State:
        summary = memory.summary + self.decoder.start(pooled(memory.whole))
        return super().init_state(memory._replace(summary=summary), length)


class FilteredAttention(Conditional):
    """LIUMCVC's decoder attends to the sentence and the regions that it filters."""

    needs_image = "always"

    def __init__(self, config: Config, vocabulary: int, rngs: nnx.Rngs) -> None:
        super().__init__(config, vocabulary, rngs)
        hidden = config.hidden
        self.decoder.regions = Seeing(config, hidden, rngs)
        self.decoder.filter = Attention("bahdanau", hidden, hidden, rngs)
        self.decoder.look = Attention("bahdanau", hidden, hidden, rngs)
        self.decoder.fuse = Linear(2 * hidden, hidden, rngs)

    def prepare(self, memory: Memory) -> Prepared:
        decoder = self.decoder
        regions = decoder.regions(memory.whole)
        _, kept = decoder.filter(memory.summary, decoder.filter.keys(regions), regions)
        regions *= len(regions) * kept[:, None]
        return super().prepare(memory)._replace(image=(regions, decoder.look.keys(regions)))

    def context(self, query: Hidden, memory: Prepared) -> tuple[Hidden, Float[Array, "source"]]:
        (text, looked), (regions, keys) = super().context(query, memory), memory.image
        seen, _ = self.decoder.look(query, keys, regions)
        return self.decoder.fuse(jnp.concatenate([text, seen])), looked


class DeepGRU(Conditional):
    """In UMONS's model, a third GRU reads the image. The logits of text and image are added."""

    needs_image = "always"

    def __init__(self, config: Config, vocabulary: int, rngs: nnx.Rngs) -> None:
        super().__init__(config, vocabulary, rngs)
        embedding, hidden = config.embedding, config.hidden
        self.decoder.image = Seeing(config, 2 * hidden, rngs)
        self.decoder.third = GRU(hidden, hidden, rngs)
        self.decoder.combine = Linear(2 * hidden + embedding, 2 * embedding, rngs)
        self.decoder.seen = Linear(hidden, 2 * embedding, rngs)
        self.decoder.seen_output = Linear(embedding, vocabulary, rngs, bias=False)

    def prepare(self, memory: Memory) -> Prepared:
        image = gated_tanh(self.decoder.image(pooled(memory.whole)))
        return super().prepare(memory)._replace(image=image)

    def write(
        self, state: State, embedded: Float[Array, "embedding"], memory: Prepared, dropout: Dropout
    ) -> Float[Array, "vocabulary"]:
        decoder = self.decoder
        text = gated_tanh(decoder.combine(jnp.concatenate([state.hidden, state.context, embedded])))
        seen = gated_tanh(decoder.seen(decoder.third.step(state.hidden, memory.image)[0]))
        return decoder.output(dropout(text, 2)) + decoder.seen_output(dropout(seen, 3))


class ImageToken(Transformer):
    """In MeMAD's model, the image is one more input token."""

    needs_image = "always"

    def __init__(self, config: Config, vocabulary: int, rngs: nnx.Rngs) -> None:
        super().__init__(config, vocabulary, rngs)
        self.encoder.image = Seeing(config, config.hidden, rngs)

    def encode(self, source: Source, dropout: Dropout) -> Memory:
        token = dropout(self.encoder.image(pooled(source.image)), 1)
        x = jnp.concatenate([self.encoder.begin(source.embedded, dropout), token[None]])
        return self.read(x, jnp.append(source.is_phone, True), dropout)


class Imagination(Transformer):
    """In CUNI's model, the encoder also learns to tell its image from the block's others (Elliott
    and Kádár 2017), and so needs none to translate.
    """

    needs_image = "in training"
    MARGIN = 0.1

    def __init__(self, config: Config, vocabulary: int, rngs: nnx.Rngs) -> None:
        super().__init__(config, vocabulary, rngs)
        self.encoder.imagine = nnx.Sequential(
            Linear(config.hidden, config.hidden, rngs),
            jax.nn.relu,
            Linear(config.hidden, config.image_width, rngs),
        )

    def side_loss(self, source: Source, memory: Memory) -> Float[Array, "row"]:
        images, is_row = norm(pooled(source.image)), source.is_phone[:, 0]
        cosines = norm(self.encoder.imagine(memory.summary)) @ images.T / images.shape[1]
        is_rival = is_row[None] & ~jnp.eye(len(is_row), dtype=bool)
        misses = jax.nn.relu(self.MARGIN + cosines - jnp.diag(cosines)[:, None])
        return jnp.where(is_rival, misses, 0).sum(1)
