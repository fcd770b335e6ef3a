"""A preset's `scaled` settings follow the size of the data.

More cognate sets need less dropout and decay, and repay a wider model and more updates. The powers
come from the dev words of lists with 100 to 4,000 sets.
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
STEPS = {"updates": 10, "hidden": 16}  # 16 floats fill a CPU's vectors


def linked_sets(corpus: Corpus) -> int:
    """Count the cognate sets that have two languages or more, but for a given test part."""
    tested = {form.set for form in corpus.forms if form.part == "test"}
    languages = Counter(name for sets in corpus.sets.values() for name in sets.keys() - tested)
    return sum(count > 1 for count in languages.values())


def scaled(config: Config, corpus: Corpus) -> Config:
    """Return the config with values for this corpus, and nothing left to scale."""
    size, changes = max(linked_sets(corpus), 1) / USUAL_SETS, {}
    for name in config.scaled:
        if name not in POWERS:
            raise unknown("setting to scale", name, POWERS)
        (power, least, most), usual = POWERS[name], getattr(config, name)
        value = usual * min(max(size**power, least), most)
        if step := STEPS.get(name):
            changes[name] = usual + step * int((value - usual) / step)
        else:
            changes[name] = round(min(value, 0.9), 3)
    return config.replace(**changes)
