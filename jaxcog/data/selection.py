"""Choose the languages, directions and metric that a config takes from a corpus."""

from collections import Counter

from jaxcog.config import Config
from jaxcog.data import limits
from jaxcog.data.corpus import Corpus, Direction
from jaxcog.data.names import one_of, spelt_as_in
from jaxcog.data.scaling import scaled
from jaxcog.data.tasks import TASKS
from jaxcog.exceptions import JaxcogError, unknown


def asked_directions(corpus: Corpus, config: Config) -> list[Direction]:
    directions = []
    for text in config.directions:
        names = [name.strip() for name in text.split(">")]
        if len(names) != 2:
            raise JaxcogError(
                f"The direction {text!r} is not SOURCE>TARGET. In a shell, quote it: 'es>it'."
            )
        directions.append(Direction(*(one_of(corpus.languages, name) for name in names)))
    return directions


def with_ancestor(config: Config, own: str) -> Config:
    """Return the config with the data's `own` ancestor, or none, unless the user has named one."""
    return config.replace(ancestor=own) if config.ancestor == Config.ancestor else config


def with_split_of(corpus: Corpus, config: Config) -> Config:
    """Return the config with the split that is used, which is the data's own if it has one."""
    if config.split == "given" and not corpus.has_split:
        raise JaxcogError("split is given, but this data has none of its own. Choose another.")
    return config.replace(split="given") if corpus.has_split else config


def with_names_of(corpus: Corpus, config: Config) -> Config:
    """Return the config with each language's name as the corpus spells it."""

    def spelt(name: str) -> str:
        return spelt_as_in(corpus.languages, name)

    config = with_ancestor(config, corpus.ancestor)
    directions = [">".join(map(spelt, text.split(">"))) for text in config.directions]
    languages = list(map(spelt, config.languages))
    ancestor = spelt(config.ancestor)
    return config.replace(languages=languages, directions=directions, ancestor=ancestor)


def completed(corpus: Corpus, config: Config) -> Config:
    """Return the config with the corpus's names, and the settings that follow from the data."""
    config = with_split_of(corpus, with_names_of(corpus, config))
    if config.cognates == "auto":  # the sets have passed the check
        config = config.replace(cognates="given")
    if config.scaled:
        config = scaled(config, trained_corpus(corpus, config))
    for task in TASKS.values():
        config = task.complete(config, corpus)
    return config


def trained_corpus(corpus: Corpus, config: Config) -> Corpus:
    """Drop the ancestor, unless it is asked for by name or only one language would be left."""
    config = with_ancestor(config, corpus.ancestor)
    if config.ancestor not in (*corpus.languages, ""):
        raise unknown("ancestor", config.ancestor, corpus.languages)
    asked = {
        *config.languages,
        *(name for direction in asked_directions(corpus, config) for name in direction),
    }
    others = [language for language in corpus.languages if language != config.ancestor]
    is_trained = config.ancestor in asked or (len(others) < 2 and not config.languages)
    return corpus if is_trained or config.ancestor not in corpus.languages else corpus.keep(others)


def check_pair_count(corpus: Corpus) -> None:
    sizes = Counter(form.set for form in corpus.forms).values()
    if corpus.listed is None and (pairs := sum(size**2 for size in sizes)) > limits.PAIRS:
        raise JaxcogError(
            f"These cognate sets make {pairs:,} pairs, and the limit is {limits.PAIRS:,}. Choose "
            "fewer languages with --languages."
        )


def usual_metric(corpus: Corpus) -> str:
    if corpus.is_task:
        return "accuracy"
    return "bleu" if (corpus.lengths >= 4).mean() >= 0.5 else "edit_distance"  # BLEU needs 4-grams


def selecting_metric(corpus: Corpus, config: Config) -> str:
    return usual_metric(corpus) if config.select == "auto" else config.select


def scored_directions(corpus: Corpus, config: Config) -> list[Direction]:
    """Return the directions that are asked for, or else all that have a pair."""
    check_pair_count(corpus)
    if asked := asked_directions(corpus, config):
        for direction in asked:
            if not len(corpus.pairs(direction)):
                raise JaxcogError(f"The data has no pair for {direction}.")
        return [direction for direction in corpus.directions if direction in asked]
    found = [direction for direction in corpus.directions if len(corpus.pairs(direction))]
    if all(direction.is_diagonal for direction in found):
        raise JaxcogError(
            "No two languages share a cognate set, so there is nothing to learn. The languages "
            "are: "
            f"{', '.join(corpus.languages)}."
        )
    has_no_diagonal = config.setup == "m-nmt" or (config.joint and config.is_neural)
    return [d for d in found if not (d.is_diagonal and has_no_diagonal)]
