"""Choose one translation of each sentence from several systems, by any of the methods."""

from collections.abc import Sequence
from pathlib import Path

from jaxcog.config import Config, Settings, load_config
from jaxcog.data.extras import NO_EXTRAS, extras_by_word
from jaxcog.data.selection import asked_directions, completed
from jaxcog.exceptions import JaxcogError, unknown
from jaxcog.loading import read_corpus
from jaxcog.reading.formats.text import read_lines
from jaxcog.reading.read import Data
from jaxcog.sentences import moses
from jaxcog.sentences.combining import agreement
from jaxcog.sentences.combining.candidates import Pool, read_pools
from jaxcog.sentences.images import Images

METHODS = ("mbr", "vote", "classifier", "sense", "tagger")


def combine(
    paths: Sequence[Path],
    by: str,
    dev: Sequence[Path],
    dev_reference: Path | None,
    data: Data,
    direction: str | None,
    sources: Path | None,
    images: Path | None,
    settings: Settings,
) -> list[str]:
    """Return the chosen sentences. `jaxcog.combine` says which method reads which argument."""
    if by not in METHODS:
        raise unknown("method", by, METHODS)
    pools = read_pools(paths)
    if by in ("mbr", "vote"):
        measure = agreement.expected_gain if by == "mbr" else agreement.votes
        return [pool.best(measure(pool)) for pool in pools]
    if by == "classifier":
        if len(dev) != len(paths) or not dev_reference:
            raise JaxcogError("The classifier needs a --dev for each output, and --dev-reference.")
        known = read_pools(dev)
        return agreement.by_classifier(pools, known, _lines(dev_reference, len(known)))
    if data is None or not (direction and sources):
        raise JaxcogError(f"--by {by} needs --train, --direction and --input.")
    config = load_config("wmt18-tagger", **{**settings, "directions": direction})
    return _by_sense(pools, by, data, config, _lines(sources, len(pools)), images)


def _lines(path: Path, count: int) -> list[str]:
    if len(lines := read_lines(path)) != count:
        raise JaxcogError(f"{path} has {len(lines)} lines, but the outputs have {count} sentences.")
    return lines


def _by_sense(
    pools: list[Pool], by: str, data: Data, config: Config, lines: list[str], images: Path | None
) -> list[str]:
    if bool(images) != bool(config.images):
        raise JaxcogError("Give both --images for the input and --set images=FOLDER, or neither.")
    from jaxcog.sentences.combining.senses import Senses

    corpus = read_corpus(data, config)
    (direction,) = asked_directions(corpus, config)
    senses = Senses(corpus, direction)
    sentences = [tuple(line.split()) for line in moses.preprocess(lines, direction.source)]
    wanted = list(map(senses.most_frequent, sentences))
    if by == "tagger":
        extras = [NO_EXTRAS] * len(lines)
        if images:
            extras = extras_by_word({"image": Images}, {"image": images}, len(lines))
        from jaxcog.sentences.combining.tagger import tag

        wanted = tag(corpus, senses, completed(corpus, config), sentences, extras)
    return list(map(senses.choose, pools, wanted))
