"""`fit` is the one way to train: data and settings go in, and trained banks come out."""

from collections.abc import Sequence

from jaxcog.engine.bank import Banks
from jaxcog.engine.decode.predictor import NeuralPredictor
from jaxcog.engine.plan import Plan
from jaxcog.engine.train.replica import Replica
from jaxcog.engine.train.trainer import Trainer
from jaxcog.results import Fitted


class Callback:
    """A callback is told how training goes, to show progress or to write checkpoints."""

    def on_start(self, trainer: Trainer) -> None:
        """Act before the first step. This is where a checkpoint may be restored."""

    def on_chunk(self, trainer: Trainer) -> None:
        """Act after each chunk of steps. An epoch's last chunk includes its dev scores."""

    def on_end(self, trainer: Trainer) -> None:
        """Act after the last step, unless an exception has ended training."""


def fit(
    plan: Plan,
    replicas: Sequence[Replica] = (),
    callbacks: Sequence[Callback] = (),
    *,
    weights: Sequence[Banks] = (),
    frozen: tuple[str, ...] = (),
) -> Fitted[NeuralPredictor]:
    """Train some replicas as one program. Nothing is written.

    Args:
        plan: The corpus, the model and the settings that the replicas share.
        replicas: Each seed's folds and members, in order. By default, those of the plan's config.
        callbacks: What to tell of the training's course, in this order.
        weights: Each replica's first weights, in place of new ones.
        frozen: The roles of `setups.ROLES` that get no gradient.

    Returns:
        Each seed's split and history, and a predictor whose `models` hold the best banks.
    """
    config = plan.config
    replicas = replicas or [one for seed in config.seeds for one in plan.replicas(config, seed)]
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
