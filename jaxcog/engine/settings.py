"""Declare the settings that say which languages share a model, and how its weights start."""

from dataclasses import dataclass

from jaxcog.setting import Condition, setting

SETUPS = (
    "smt",
    "bi-nmt",
    "bi-nmt+m",
    "m-nmt",
    "m-nmt+m",
    "shared_emb",
    "shared_all",
)  # the paper's
NEURAL = Condition("by the neural setups", lambda config: config.is_neural)


@dataclass(frozen=True, kw_only=True)
class SetupSettings:
    """This says which directions share their weights."""

    setup: str = setting("m-nmt+m", "What the directions share.", choices=(*SETUPS, "rules"))


@dataclass(frozen=True, kw_only=True)
class BankSettings:
    """These hold for the banks of any architecture."""

    tied: bool = setting(False, "The target's embeddings are also its output layer.")
    start: str = setting(
        "alike",
        "alike: all languages start from the same weights, and a phone from the same embedding. "
        "features: also, phones that share features start close.",
        choices=("alike", "apart", "features"),
    )
    init: str = setting("", "A trained run to start from. Empty: new weights.")
    joint: bool = setting(False, "Attend to all of a word's cognates at once. Needs shared_all.")
    members: int = setting(1, "Ensemble size: models per seed, decoded together.", low=1, high=100)
    both_ways: bool = setting(
        False,
        "Every second member reads and writes words from right to left. The two halves of the "
        "ensemble err in other places, and their candidates are pooled.",
        only=Condition("with several members", lambda config: config.members > 1),
    )
