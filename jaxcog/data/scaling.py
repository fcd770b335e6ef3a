"""A preset's `scaled` settings follow the size of the data.

More cognate sets need less dropout and decay, and repay a wider model and more updates. The powers
come from the dev words of lists with 60 to 4,000 sets.
"""

from collections import Counter

from jaxcog.config import Config
from jaxcog.data.corpus import Corpus
from jaxcog.exceptions import unknown

USUAL_SETS = 400  # a preset's own values are for so many
# The power of the size that each setting goes with, and its least and greatest factor.
POWERS = {
    "dropout": (-0.6, 0.2, 1.15),
    "updates": (0.8, 0.8, 8.0),
    "hidden": (0.25, 1.0, 1.5),
    "weight_decay": (-1.0, 0.1, 1.0),
    "smt_share": (-0.5, 0.3, 1.15),
}
# In small groups, fewer sets than usual are learnt as well in fewer and larger steps. Whole sets
# and G2P are not, and such steps could undo what an `init` run has learnt.
IN_SMALL_GROUPS = {"updates": (1.1, 0.3, 1.0), "learning_rate": (-0.6, 1.0, 2.0)}
MANY_SETS = 2000  # From here on, ensembles gain little, and `consensus` only loses right words.
STEPS = {"updates": 10, "hidden": 16}  # 16 floats fill a CPU's vectors
SCALABLE = (*POWERS | IN_SMALL_GROUPS, "consensus")


def linked_sets(corpus: Corpus) -> int:
    """Count the cognate sets that have two languages or more, but for a given test part."""
    tested = {form.set for form in corpus.forms if form.part == "test"}
    languages = Counter(name for sets in corpus.sets.values() for name in sets.keys() - tested)
    return sum(count > 1 for count in languages.values())


def scaled(config: Config, corpus: Corpus) -> Config:
    """Return the config with values for this corpus, and nothing left to scale."""
    sets = max(round(config.train_share * linked_sets(corpus)), 1)
    if wrong := set(config.scaled) - set(SCALABLE):
        raise unknown("setting to scale", min(wrong), SCALABLE)
    has_groups = config.joint and config.group_size and not corpus.is_task
    is_short = has_groups and sets < USUAL_SETS and not config.init
    powers = POWERS | IN_SMALL_GROUPS if is_short else POWERS
    return config.replace(**{n: _value(n, getattr(config, n), sets, powers) for n in config.scaled})


def _value(name: str, usual: float, sets: int, powers: dict[str, tuple]) -> float:
    if name == "consensus":
        return usual and sets < MANY_SETS
    if name not in powers:
        return usual
    power, least, most = powers[name]
    value = usual * min(max((sets / USUAL_SETS) ** power, least), most)
    if step := STEPS.get(name):
        return usual + step * int((value - usual) / step)
    return float(f"{value:.3g}") if name == "learning_rate" else round(min(value, 0.9), 3)
