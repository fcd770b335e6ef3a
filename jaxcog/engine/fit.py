"""`fit` is the one way to train: data and settings go in, and trained banks come out."""

from collections.abc import Sequence

from jaxcog.config import Config
from jaxcog.data.corpus import Corpus
from jaxcog.engine.bank import Banks
from jaxcog.engine.decode.predictor import NeuralPredictor
from jaxcog.engine.plan import Plan
from jaxcog.engine.train.replica import Replica
from jaxcog.engine.train.trainer import Trainer
from jaxcog.engine.train.transfer import Origin
from jaxcog.metrics.fitted import Fitted
from jaxcog.models.base import Model


class Callback:
    """`Callback` is something that follows training, such as a progress bar or a writer of
    checkpoints.
    """

    def on_start(self, trainer: Trainer) -> None:
        """Act before the first step. This is where a checkpoint may be restored."""

    def on_chunk(self, trainer: Trainer) -> None:
        """Act after each chunk of steps. An epoch's last chunk includes its dev scores."""

    def on_end(self, trainer: Trainer) -> None:
        """Act after the last step, unless an exception has ended training."""


def fit(
    corpus: Corpus,
    config: Config,
    *,
    callbacks: Sequence[Callback] = (),
    model: type[Model] | None = None,
    replicas: Sequence[Replica] = (),
    weights: Sequence[Banks] = (),
    origin: Origin | None = None,
    frozen: tuple[str, ...] = (),
) -> Fitted[NeuralPredictor]:
    """Train every seed, fold and member of a config as one program. Nothing is written.

    Args:
        corpus: The languages to train on, and no others.
        config: The settings, for any setup but `smt`.
        callbacks: What to tell of the training's course, in this order.
        model: A class to train in place of the one that `config.architecture` names.
        replicas: The replicas to train in place of the config's, with each seed's members together.
        weights: Each replica's first weights, in place of new ones.
        origin: The trained run to take the first weights from, for `config.init`.
        frozen: The roles of `setups.ROLES` that get no gradient.

    Returns:
        Each seed's split and history, and a predictor whose `models` hold the best banks.
    """
    plan = Plan(corpus, config, model, replicas[0].lexicon.size if replicas else 0, origin)
    replicas = replicas or plan.replicas([(config, seed) for seed in config.seeds])
    weights = list(map(plan.transfer.weights, replicas)) if plan.transfer else weights
    trainer = Trainer(plan.network, plan.wiring, replicas, frozen, weights, plan.extras)
    try:
        for callback in callbacks:
            callback.on_start(trainer)
        for _ in trainer.chunks():
            for callback in callbacks:
                callback.on_chunk(trainer)
        for callback in callbacks:
            callback.on_end(trainer)
        return plan.fitted(replicas, trainer)
    finally:
        trainer.release()
