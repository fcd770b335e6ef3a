"""Choose the model for a user's data, where the user has named none."""

from collections.abc import Collection, Iterable
from pathlib import Path
from statistics import median

from jaxcog.config import Preset, Settings, load_config
from jaxcog.data.corpus import Corpus
from jaxcog.data.scaling import MANY_SETS, linked_sets
from jaxcog.data.selection import completed, scored_directions, trained_corpus
from jaxcog.jobs.fine_tuning import asked_config
from jaxcog.jobs.job import NO_CHOICE, Choice, Job, default_folder, prepare
from jaxcog.loading import read_data
from jaxcog.metrics.summary import FEW_WORDS
from jaxcog.reading.draft import Reading
from jaxcog.reading.read import Data, data_name
from jaxcog.runs.folder import RunFolder

OF_A_MODEL = "setup", "architecture", "init"
PRESET, TASK_PRESET = "best", "task"
FOLDS = 5


def names_a_model(preset: Preset, keys: Iterable[str]) -> bool:
    """Tell whether the user has chosen the model. Any other setting changes only itself."""
    return preset is not None or any(key in OF_A_MODEL for key in keys)


def prepare_chosen(
    data: Data, preset: Preset, settings: Settings, out: Path | None, resume: bool
) -> Job:
    """Return `train`'s job, in `out` or a folder of `runs/`. A begun run keeps its own model."""

    def folder(preset: Preset) -> Path:
        name = f"{data_name(data)}-{asked_config(preset, settings).setup}"
        return out or default_folder(name, resume)

    if resume and _is_open(data, preset, settings) and RunFolder(folder(PRESET)).exists():
        return prepare(data, None, settings, folder(PRESET), resume)
    reading, choice = choose(data, preset, settings)
    return prepare(reading, preset, settings, folder(choice.preset or preset), resume, choice)


def chosen_job(data: Data, preset: Preset, settings: Settings) -> Job:
    """Return the job that `train` would run, but with no folder."""
    reading, choice = choose(data, preset, settings)
    return prepare(reading, preset, settings, choice=choice)


def choose(
    data: Data, preset: Preset, settings: Settings, varied: Collection[str] = ()
) -> tuple[Data | Reading, Choice]:
    """Return the data, read if the choice took that, and the model. A sweep has `varied` keys."""
    if not _is_open(data, preset, [*settings, *varied]):
        return data, NO_CHOICE
    reading = read_data(data, load_config(**settings))
    return reading, _choose(reading.corpus, settings, needs_dev=bool(varied))


def _is_open(data: Data, preset: Preset, keys: Iterable[str]) -> bool:
    """Tell whether the model is ours to choose. The bundled job keeps the paper's."""
    return data is not None and not names_a_model(preset, keys)


def _choose(corpus: Corpus, settings: Settings, needs_dev: bool) -> Choice:
    if corpus.is_sentences:
        return NO_CHOICE
    config = completed(corpus, load_config(PRESET, **settings))
    corpus = trained_corpus(corpus, config)
    if corpus.is_task:
        reason = f"Chose --config {TASK_PRESET}, which suits G2P and inflection."
        return Choice(TASK_PRESET, {}, reason)
    if (sets := linked_sets(corpus)) >= MANY_SETS:
        reason = (
            f"Chose --config {PRESET} --set members=1: on {sets:,} cognate sets, one pointer model "
            "is more accurate than the paper's model. For that, which is faster, add "
            "--setup m-nmt+m."
        )
        return Choice(PRESET, {"members": 1}, reason)
    reason = (
        f"Chose --config {PRESET}: {sets:,} cognate sets are too few for the paper's model, so "
        "pointer models, which learn from few, are pooled with SMT."
    )
    between = [d for d in scored_directions(corpus, config) if not d.is_diagonal]
    tested = config.test_share * median([len(corpus.pairs(d)) for d in between] or [0])
    has_own_split = corpus.has_split or settings.keys() & {"folds", "test_share"}
    if tested >= FEW_WORDS or sets < 2 * FOLDS or has_own_split:
        return Choice(PRESET, {}, reason)
    reason += (
        f" A direction would have about {tested:.0f} test words, so {FOLDS} folds test each word "
        "once instead."
    )
    needs_dev |= config.select != "last"
    return Choice(PRESET, {"folds": FOLDS} | ({} if needs_dev else {"dev_share": 0}), reason)
