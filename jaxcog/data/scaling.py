"""A preset's `scaled` settings follow the size of the data.

More forms need less dropout, and repay a wider model and more updates. The powers come from dev
words of lists with 100 to 7,000 cognate sets.
"""

from collections import Counter

from jaxcog.config import Config
from jaxcog.data.corpus import Corpus
from jaxcog.exceptions import unknown

USUAL_FORMS = 2000  # a preset's own values are for so many
# The power of the size that each setting goes with, and its least and greatest factor.
POWERS = {
    "dropout": (-0.5, 0.2, 1.2),
    "updates": (0.6, 0.5, 5.0),
    "hidden": (0.15, 1.0, 1.5),
    "embedding": (0.15, 1.0, 1.5),
}
LANES = 16  # a width is a multiple of this, which fills a CPU's vectors


def linked_forms(corpus: Corpus) -> int:
    """Count the forms that have a cognate in another language, but for a given test part."""
    languages = Counter(name for sets in corpus.sets.values() for name in sets)
    return sum(languages[form.set] > 1 and form.part != "test" for form in corpus.forms)


def scaled(config: Config, corpus: Corpus) -> Config:
    """Return the config with values for this corpus, and nothing left to scale."""
    size, changes = max(linked_forms(corpus), 1) / USUAL_FORMS, {}
    for name in config.scaled:
        if name not in POWERS:
            raise unknown("setting to scale", name, POWERS)
        (power, least, most), usual = POWERS[name], getattr(config, name)
        value = usual * min(max(size**power, least), most)
        if name == "dropout":
            changes[name] = round(min(value, 0.9), 3)
        else:
            step = 10 if name == "updates" else LANES
            changes[name] = usual + step * int((value - usual) / step)
    return config.replace(**changes)
