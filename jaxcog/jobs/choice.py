"""Choose the model for a user's data, where the user has named none."""

from collections.abc import Collection
from dataclasses import replace
from pathlib import Path
from statistics import median

from jaxcog.config import SPEED_SETTINGS, Preset, Settings, load_config, names_in
from jaxcog.data.corpus import Corpus
from jaxcog.data.scaling import MANY_SETS, linked_sets
from jaxcog.data.selection import completed, is_task, scored_directions, trained_corpus
from jaxcog.data.settings import ReadingSettings, SplitSettings
from jaxcog.jobs.fine_tuning import asked_config
from jaxcog.jobs.job import Job, default_folder, prepare
from jaxcog.metrics.summary import FEW_WORDS
from jaxcog.reading.read import Data, data_name, read_data
from jaxcog.runs.folder import RunFolder

NOT_OF_THE_MODEL = {*names_in(ReadingSettings, SplitSettings), *SPEED_SETTINGS}
PRESET, TASK_PRESET = "best", "task"
FOLDS = 5


def names_a_model(settings: Settings, but: Collection[str] = ()) -> bool:
    return bool(settings.keys() - NOT_OF_THE_MODEL - set(but))


def prepare_chosen(
    data: Data, preset: Preset, settings: Settings, out: Path | None, resume: bool
) -> Job:
    """Return `train`'s job, in `out` or a folder of `runs/`. A begun run keeps its own model."""

    def folder(preset: Preset) -> Path:
        name = f"{data_name(data)}-{asked_config(preset, settings).setup}"
        return out or default_folder(name, resume)

    if not _is_open(data, preset, settings):
        return prepare(data, preset, settings, folder(preset), resume)
    if resume and RunFolder(folder(PRESET)).exists():
        return prepare(data, None, settings, folder(PRESET), resume)
    reading = read_data(data, load_config(**settings))
    preset, chosen, reason = _choose(reading.corpus, settings)
    return replace(prepare(reading, preset, chosen, folder(preset), resume), reason=reason)


def chosen_job(data: Data, preset: Preset, settings: Settings) -> Job:
    """Return the job that `train` would run, but with no folder."""
    if not _is_open(data, preset, settings):
        return prepare(data, preset, settings)
    reading = read_data(data, load_config(**settings))
    return prepare(reading, *_choose(reading.corpus, settings)[:2])


def _is_open(data: Data, preset: Preset, settings: Settings) -> bool:
    """Tell whether the model is ours to choose. The bundled job keeps the paper's."""
    return data is not None and preset is None and not names_a_model(settings)


def _choose(corpus: Corpus, settings: Settings) -> tuple[Preset, Settings, str]:
    """Return the preset and the settings that suit a corpus, and why."""
    if corpus.is_sentences:
        return None, settings, ""
    config = completed(corpus, load_config(PRESET, **settings))
    corpus = trained_corpus(corpus, config)
    if is_task(corpus):
        reason = f"Chose --config {TASK_PRESET}, which suits G2P and inflection."
        return TASK_PRESET, settings, reason
    if (sets := linked_sets(corpus)) >= MANY_SETS:
        reason = (
            f"Chose --config {PRESET} --set members=1: on {sets:,} cognate sets, one pointer model "
            "is more accurate than the paper's model. For that, which is faster, add "
            "--setup m-nmt+m."
        )
        return PRESET, {"members": 1, **settings}, reason
    reason = (
        f"Chose --config {PRESET}: {sets:,} cognate sets are too few for the paper's model, so "
        "pointer models, which learn from few, are pooled with SMT."
    )
    between = [d for d in scored_directions(corpus, config) if not d.is_diagonal]
    tested = config.test_share * median([len(corpus.pairs(d)) for d in between] or [0])
    has_own_split = corpus.has_split or settings.keys() & {"folds", "test_share"}
    if tested >= FEW_WORDS or sets < 2 * FOLDS or has_own_split:
        return PRESET, settings, reason
    reason += (
        f" A direction would have about {tested:.0f} test words, so {FOLDS} folds test each word "
        "once instead."
    )
    return PRESET, {"folds": FOLDS, "dev_share": 0, **settings}, reason
