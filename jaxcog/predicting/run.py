"""Ask a trained run for predictions, probabilities and its models' insides."""

import itertools
import math
import os
from collections.abc import Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, cast

import numpy as np
from jaxtyping import Float

from jaxcog.data.corpus import PARTS, Direction
from jaxcog.data.overlap import leaked_pairs
from jaxcog.data.predictions import Sampling
from jaxcog.data.settings import READING
from jaxcog.exceptions import JaxcogError, some, unknown
from jaxcog.metrics.summary import METRICS, mean_score
from jaxcog.notebook import html_table
from jaxcog.predicting.loaded import LoadedRun
from jaxcog.predicting.queries import QueryBuilder, Words, texts_of
from jaxcog.reading.draft import DETECTED
from jaxcog.reading.read import Data
from jaxcog.results import Evaluation, Score

if TYPE_CHECKING:
    from jaxcog.engine.decode.module import Translator
    from jaxcog.engine.decode.opened import Opened
    from jaxcog.engine.decode.predictor import NeuralPredictor


class Prediction(NamedTuple):
    """`Prediction` is one of a word's best predictions."""

    input: str
    source: str
    target: str
    rank: int  # from 1
    prediction: str  # phones between spaces
    logprob: float


class Encoding(NamedTuple):
    """`Encoding` is what an encoder makes of a word. The last state is that of the end mark."""

    input: str  # phones between spaces
    states: Float[np.ndarray, "phone+1 hidden"]
    summary: Float[np.ndarray, "hidden"]


class Alignment(NamedTuple):
    """`Alignment` is a decoder's attention to the input at each step. Both have an end mark."""

    input: str  # phones between spaces
    output: str
    weights: Float[np.ndarray, "output+1 input+1"]


class Run(LoadedRun):
    """`Run` is a run folder. Get one from `jaxcog.train` or `jaxcog.load`.

    A word is text, with or without spaces, or a list of phones. The first `seed` answers,
    unless another is named. Its folds and members predict together, and the insides are those of
    the first `fold` and `member`. `phonetize` reads the words as spelling. `extras`
    gives each extra input of the model as an array or an .npy file, with a row for each word.
    """

    def _repr_html_(self) -> str:
        config, rows = (
            self.config,
            [["mean off the diagonal", *(m.label for m in METRICS.values())]],
        )
        for part in PARTS[1:]:
            rows.append([part, *(mean_score(self.scores, part, metric) for metric in METRICS)])
        model = config.setup + f" with {config.architecture}" * config.is_neural
        size = f"{len(config.seeds)} seeds" + (f" × {config.folds} folds" if config.folds else "")
        caption = f"{self.path}: {model}, on {some(self.corpus.languages)}; {size}."
        return html_table(" ".join([caption, *self.cautions()]), rows)

    @cached_property
    def leaked(self) -> float:
        """Return the share of test pairs that training has in either direction, from 0 to 1."""
        if self.config.split != "pairs" and not self.config.init and not self.corpus.has_split:
            return 0.0
        places = itertools.product(self.config.seeds, self.config.each_fold)
        counts = [
            leaked_pairs(self.split_of(*place, with_lineage=True), self.config) for place in places
        ]
        leaked, tested = map(sum, zip(*counts))
        return leaked / max(tested, 1)

    @cached_property
    def copying(self) -> list[Score]:
        """Return the test scores of the baseline that gives each source word back."""
        from jaxcog.predicting.heldout import copying, held_out_words

        found, folds = [], self.config.each_fold
        for seed in self.config.seeds:
            own = (Direction(row.source, row.target) for row in self.scores if row.seed == seed)
            scored = [direction for direction in dict.fromkeys(own) if not direction.is_diagonal]
            words = (held_out_words(self.split_of(seed, fold), scored, ["test"]) for fold in folds)
            found += copying(seed, words)
        return found

    def cautions(self) -> list[str]:
        """Return what must be said beside the run's scores, such as that test pairs leaked."""
        said = self.of_weights() + [DETECTED] * self.config.detects
        if ended := [f"seed {seed} after epoch {epoch}" for seed, epoch in self.stopped.items()]:
            said.append(f"A callback stopped training early: {some(ended)}.")
        try:
            if not self.leaked:
                return said
        except JaxcogError as error:
            return [*said, f"Test pairs may have leaked. {error}"]
        share = f"{self.leaked:.0%}" if self.leaked >= 0.01 else "Under 1%"
        effect = "The scores are higher than new words would get."
        if self.config.split == "pairs" and self.config.setup.startswith(
            ("smt", "rules", "bi-nmt")
        ):
            effect = "Here each direction has its own model, which does not see the reverse pairs."
        leak = f"{share} of the test pairs have leaked: training has them in one direction or both."
        return [*said, f"{leak} {effect}"]

    def predict(
        self,
        words: Words,
        source: str | Sequence[str] | None = None,
        target: str | None = None,
        *,
        n_best: int = 1,
        sample: int | None = None,
        temperature: float | None = None,
        sample_seed: int | None = None,
        seed: int | None = None,
        fold: int | None = None,
        phonetize: bool = False,
        images: str | os.PathLike | None = None,
        extras: Mapping[str, Any] | None = None,
    ) -> list[Prediction]:
        """Predict the cognates of `words` in `target`, or in every other language.

        A run of one direction needs neither language named.
        With several `source` languages, a word is its forms in each of them, between commas.
        A blank word, or one that is too long, has no prediction. `images=FILE` is short for
        `extras={"image": FILE}`.

        `sample` draws so many answers from the network in place of its best ones, with its
        logits divided by the `temperature`. `rank` then numbers them.

        >>> [row.rank for row in run.predict("n o tʃ e", source="es", target="it", n_best=3)]
        [1, 2, 3]
        """
        extras = {"image": images, **(extras or {})} if images else extras
        builder = QueryBuilder(self, source, target, seed, fold, phonetize)
        way = search_or_sampling(n_best, sample, temperature, sample_seed)
        return [row for rows in predict_each(builder, words, way, extras) for row in rows]

    def logprob(
        self,
        inputs: Words,
        outputs: Words,
        source: str | Sequence[str],
        target: str,
        *,
        seed: int | None = None,
        fold: int | None = None,
        phonetize: bool = False,
        extras: Mapping[str, Any] | None = None,
    ) -> list[float]:
        """Return the natural log of each output's probability, given its input.

        This is the beam's figure before any reranking, or more with folds or `both_ways`. One
        input or output goes with each of the others. An output with a phone that its language
        never had gets -inf, and a pair with a blank word NaN.

        >>> best = run.predict("n o tʃ e", "es", "it")[0]
        >>> found = run.logprob("n o tʃ e", [best.prediction, "p a p a"], source="es", target="it")
        >>> abs(found[0] - best.logprob) < 0.001, found[1] < found[0]
        (True, True)
        """
        builder = QueryBuilder(self, source, target, seed, fold, phonetize)
        predictor, pairs = _neural(builder, "logprob"), builder.pairs(inputs, outputs, extras)
        found = iter(predictor.logprobs([[pair for pair in pairs if pair]], least=-math.inf)[0])
        return [next(found) if pair else math.nan for pair in pairs]

    def encode(
        self,
        words: Words,
        source: str,
        target: str | None = None,
        *,
        seed: int | None = None,
        fold: int = 0,
        member: int = 0,
        phonetize: bool = False,
        extras: Mapping[str, Any] | None = None,
    ) -> list[Encoding]:
        """Return the encoder's states for each word. Only a bilingual setup needs the `target`.

        >>> run.encode(["n o tʃ e", "l o β o"], source="es")[0].states.shape
        (5, 50)
        """
        target = self._partner(source, 0, target)
        builder = QueryBuilder(self, source, target, seed, fold, phonetize)
        queries = [found[0] for found in _whole(builder.queries(texts_of(words), extras))]
        memories: list[Any] = _opened(builder, member, "encode").memories(queries)
        return [
            Encoding(" ".join(*query.cognates.values()), memory.states, memory.summary)
            for query, memory in zip(queries, memories)
        ]

    def attention(
        self,
        inputs: Words,
        outputs: Words | None = None,
        *,
        source: str,
        target: str,
        seed: int | None = None,
        fold: int = 0,
        member: int = 0,
        phonetize: bool = False,
        extras: Mapping[str, Any] | None = None,
    ) -> list[Alignment]:
        """Return where the decoder looks while it writes each output, or its own best prediction.

        >>> run.attention("n o tʃ e", "n ɔ t t e", source="es", target="it")[0].weights.shape
        (6, 5)
        """
        builder = QueryBuilder(self, source, target, seed, fold, phonetize)
        opened = _opened(builder, member, "attention")
        if outputs is None:
            queries = [found[0] for found in _whole(builder.queries(texts_of(inputs), extras))]
            best = _whole(builder.system.predict([queries], 1)[0])
            pairs = [(query, found[0].phones) for query, found in zip(queries, best)]
        else:
            pairs = _whole(builder.pairs(inputs, outputs, extras))
        found: list[Any] = opened.attention(pairs)
        if any(weights is None for weights in found):
            raise JaxcogError(f"{self.config.architecture} has no method `attention`.")
        return [
            Alignment(" ".join(*query.cognates.values()), " ".join(output), weights)
            for (query, output), weights in zip(pairs, found)
        ]

    def embeddings(
        self,
        language: str,
        side: Literal["source", "target"] = "source",
        other: str | None = None,
        *,
        seed: int | None = None,
        fold: int = 0,
        member: int = 0,
    ) -> dict[str, Float[np.ndarray, "embedding"]]:
        """Return each phone's vector, as the encoder or else the decoder of a language reads it.

        Only a bilingual setup needs the `other` language of the direction.

        >>> run.embeddings("es")["a"].shape
        (20,)
        """
        if side not in Direction._fields:
            raise unknown("side", side, Direction._fields)
        end = Direction._fields.index(side)
        ends = [language, self._partner(language, end, other)][:: -1 if end else 1]
        builder = QueryBuilder(self, ends[0], ends[1], seed, fold)
        return _opened(builder, member, "embeddings").embeddings(end)

    def module(
        self, source: str, target: str, *, seed: int | None = None, fold: int = 0, member: int = 0
    ) -> "Translator":
        """Return a copy of a direction's weights as a Flax NNX module.

        >>> run.module("es", "it").model.encoder.summary.weight.shape
        (50, 100)
        """
        opened = _opened(QueryBuilder(self, source, target, seed, fold), member, "module")
        seed = self.config.seeds[0] if seed is None else seed
        return opened.module(self.manifest["data"]["notation"], (seed, fold, member))

    def save(self, out: str | os.PathLike, *modules: "Translator") -> "Run":
        """Write a new run with the weights of some `modules` from `module`, and score it.

        It has those modules' seeds alone. Whatever they do not hold stays as it is here.

        >>> module = run.module("es", "it")
        >>> module.target_embedding[...] *= 0
        >>> run.save("blind", module).config.seeds
        (0,)
        """
        from jaxcog.predicting.saving import save

        save(self, Path(out), self.directions, modules)
        return Run(out, architecture=self.config.architecture if self.may_run_code else None)

    def evaluate(
        self,
        data: Data = None,
        *,
        directions: str | Sequence[str] = (),
        out: str | os.PathLike | None = None,
        **reading: Any,
    ) -> Evaluation:
        """Decode and score the run's own held-out words again, or the pairs in `data`.

        Args:
            directions: Such as "es>it". One that was never trained is scored on new words alone.
            out: A folder for a copy of the run with these scores, which `compare` takes.
            reading: The settings that say how to read `data`, such as `sheet="Test"`.

        >>> run.evaluate({"es": ["l u n o", "m a n u"], "it": ["l u n o", "m a n u"]})[0].n
        2
        """
        if wrong := reading.keys() - set(READING):
            raise unknown("reading setting", min(wrong), READING)
        from jaxcog.predicting.evaluation import directions_of, evaluate
        from jaxcog.predicting.saving import save

        asked = directions_of(self, directions)
        if out is None:
            return evaluate(self, data, reading, asked)
        if data is not None:
            raise JaxcogError("--out keeps the scores of a run's own words. Leave out DATA.")
        return save(self, Path(out), asked)

    def _partner(self, language: str, end: int, given: str | None) -> str:
        """Return the other end of a direction. It may be left out where any would do."""
        if given:
            return given
        directions = self.system(self.config.seeds[:1], 0).predictor.directions[0]
        others = [d[1 - end] for d in directions if d[end] == self.language(language)]
        if not others:
            raise unknown("language", language, dict.fromkeys(d[end] for d in directions))
        if len(others) > 1 and self.config.setup.startswith("bi-nmt"):
            raise JaxcogError(
                f"{self.config.setup} has a model for each direction, so also name the other "
                f"language: one of {some(others)}."
            )
        return others[0]


def search_or_sampling(
    n_best: int, sample: int | None, temperature: float | None, seed: int | None
) -> int | Sampling:
    """Check the arguments of `predict` that say how many answers to give, and of which kind."""
    for name, count in (("n_best", n_best), ("sample", 1 if sample is None else sample)):
        if not 1 <= count <= 1000:
            raise JaxcogError(f"{name} must be from 1 to 1000, not {count}.")
    if sample is None:
        if temperature is not None or seed is not None:
            raise JaxcogError("A temperature and a sample seed are for sampling. Add --sample N.")
        return int(n_best)
    if n_best > 1:
        raise JaxcogError("Ask for the n best or for samples, and not for both.")
    if temperature is not None and not 0.01 <= temperature <= 100:
        raise JaxcogError(f"temperature must be from 0.01 to 100, not {temperature}.")
    return Sampling(int(sample), float(temperature or 1), int(seed or 0))


def predict_each(
    builder: QueryBuilder, words: Words, way: int | Sampling, extras: Mapping[str, Any] | None
) -> list[list[Prediction]]:
    """Return what `Run.predict` does, as a list for each word: so many of the best, or samples."""
    texts, source = texts_of(words), ",".join(builder.sources)
    queries = builder.queries(texts, extras)
    asked = [[query for of_word in queries for query in of_word]]
    if isinstance(way, Sampling):
        (answers,) = _neural(builder, "Sampling").sample(asked, way)
    else:
        (answers,) = builder.system.predict(asked, way)
    if not all(answers):
        raise JaxcogError(
            f"This seed of {builder.run.path} has diverged, and finds no word possible. Choose "
            "another with --seed, or train again with a lower learning_rate."
        )
    found = iter(answers)
    return [
        [
            Prediction(text, source, query.target, rank, " ".join(phones), logprob)
            for query in of_word
            for rank, (phones, logprob) in enumerate(next(found), 1)
        ]
        for text, of_word in zip(texts, queries)
    ]


def _whole(items: list) -> list:
    if blank := [number for number, item in enumerate(items, 1) if not item]:
        raise JaxcogError(f"These words have no phones, or too many: number {some(blank)}.")
    return items


def _neural(builder: QueryBuilder, method: str) -> "NeuralPredictor":
    if not builder.run.config.is_neural:
        raise JaxcogError(f"{method} needs a neural model, and {builder.run.path} has none.")
    return cast("NeuralPredictor", builder.predictor)


def _opened(builder: QueryBuilder, member: int, method: str) -> "Opened":
    from jaxcog.engine.decode.opened import Opened

    return Opened(_neural(builder, method), builder.direction, member)
