"""Fill a file's gaps: read it, get a trained system, predict, and rank the doubtful forms."""

import contextlib
import math
import os
from collections import defaultdict
from collections.abc import Callable
from dataclasses import replace
from functools import cache, cached_property, partial
from pathlib import Path
from typing import cast

import numpy as np

from jaxcog.comparative.correspondences.evidence import Evidence
from jaxcog.comparative.correspondences.reasons import reason_for
from jaxcog.config import Config, Preset, Settings, load_config
from jaxcog.data.corpus import Corpus
from jaxcog.data.extras import refuse_extras
from jaxcog.data.names import folded, one_of, spelt_as_in
from jaxcog.data.predictions import Query
from jaxcog.data.splits import Split
from jaxcog.exceptions import JaxcogError, some, warn
from jaxcog.filling import ancestor, sheets, sigtyp
from jaxcog.filling.calibrating import FEWEST_SETS, calibration_of
from jaxcog.filling.doubts import doubts
from jaxcog.filling.folds import folds_like
from jaxcog.filling.gaps import Gap, asked_concepts, missing_concepts, missing_in, read_table
from jaxcog.filling.guesses import Candidate, guesses, training_sets
from jaxcog.filling.outputs import Outputs
from jaxcog.filling.queries import queries_for
from jaxcog.filling.retention import retention
from jaxcog.filling.rows import ONE_WITNESS, Filled
from jaxcog.jobs import training
from jaxcog.jobs.choice import names_a_model
from jaxcog.jobs.job import prepare
from jaxcog.loading import read_data
from jaxcog.models.base import extras_of
from jaxcog.models.registry import architecture
from jaxcog.predicting.run import Run
from jaxcog.predicting.system import System
from jaxcog.predicting.together import Together
from jaxcog.reading.draft import Reading
from jaxcog.reading.formats.memory import Table, as_path
from jaxcog.reading.layouts.sheets import read_layout
from jaxcog.reading.read import Data, described

OF_THE_TABLE = ("sheet", "layout", "columns")  # these settings do not hold for other training data


class Filling:
    """This is one call of `fill` or `reconstruct`. Making it checks all that it can, quickly."""

    def __init__(
        self,
        data: Table | Corpus,
        preset: Preset,
        settings: Settings,
        out: Path | None,
        doubtful: Path | bool,
        force: bool,
        progress: bool,
        only: str | None = None,
    ) -> None:
        """`only` names the ancestor, where its gaps alone are to be filled."""
        self.data = data = data if isinstance(data, Corpus) else as_path(data)
        self.names_a_model = names_a_model(preset, settings)
        self.preset = preset = preset or ("reconstruct" if only else "fill")
        self.settings = settings
        self.only = only
        self.has_doubts = bool(doubtful)
        self.progress = progress
        self._held_out: Callable[[], System | None] | None = None  # gives models to calibrate by
        self._run: Path | None = None
        self.config = config = load_config(preset, **settings)
        is_sheet = isinstance(data, Path) and not data.is_dir() and data.suffix.lower() != ".json"
        self.layout = read_layout(cast(Path, data), config) if is_sheet else None
        self.table = self.layout and read_table(self.layout, config)
        doubts_file = doubtful if isinstance(doubtful, Path) else None
        if self.table and config.detects:
            raise JaxcogError(
                "A ? cell is predicted from its whole row, so detected sets would not hold for it. "
                "Write them to a wordlist with `jaxcog data convert`, and fill that."
            )
        self.outputs = Outputs(self.table, out, doubts_file, force, bool(only))
        self.outputs.protect(data, is_table=True)
        self.name, self.filled, self.has_learnt_itself = described(data), Filled(), False
        self.gaps = self._find_gaps()
        self.answered: list[Gap] = []  # the gap of each row of `filled`
        self.filled.files, self.filled.missing = list(self.outputs.files), len(self.gaps)
        if not self.gaps and not doubtful:
            lack = "has no ? cell" if self.table else "has every concept in every variety"
            lack = f"has a {only} form in every set" if only else lack
            raise JaxcogError(f"{self.name} {lack}, so there is nothing to fill.")

    @cached_property
    def reading(self) -> Reading:
        return read_data(self.data, self.config, self.layout)

    @cached_property
    def evidence(self) -> Evidence:
        """Return the evidence of the data's own attested forms."""
        return Evidence(self.reading.corpus)

    def learn(self, data: Data, sheet: str, keep: str | os.PathLike | None) -> System:
        """Train on a sheet of `data`, or else on the file itself, into the folder `keep` if any."""
        preset, settings = self.preset, self.settings
        if self.table and self.table.has_its_answers:
            data = sigtyp.training_file(self.table.sheet.path, data)
        self.outputs.protect(data)
        if data is None or self.has_doubts:  # a fault in the file is told before any training
            reading, self.has_learnt_itself = self.reading, data is None
        if data is not None:
            settings = {k: v for k, v in settings.items() if k not in OF_THE_TABLE}
            settings |= {"sheet": sheet} if sheet else {}
            reading = read_data(data, load_config(preset, **settings))
        if self.only:
            corpus, config = reading.corpus, load_config(preset, **settings)
            is_few = len(ancestor.known_sets(corpus, self.only)) < ancestor.FEW_FORMS
            if is_few and not self.names_a_model:
                ancestor.refuse_a_network_s([*settings, *["--keep"] * bool(keep)])
                return self._compare(corpus, self.only, config)
            name = self.name if data is None else described(data)
            settings = ancestor.settings_for(corpus, self.only, config, name) | dict(settings)
        job = prepare(reading, preset, settings, Path(keep) if keep else None, resume=True)
        if not keep:
            if "folds" in settings or ("seeds" in settings and len(job.config.seeds) > 1):
                raise JaxcogError("One seed fills the gaps, without folds. Set members=N instead.")
            job = replace(job, config=job.config.replace(seeds=job.config.seeds[:1], folds=0))
        self._check_system(job.config, job.split(job.config.seeds[0], 0))
        if job.config.is_neural:
            refuse_extras(extras_of(architecture(job.config.architecture)), "fill")
        systems = training.train([job], progress=self.progress)
        split = job.split(job.config.seeds[0], 0)
        config, learnt = job.config, job.corpus
        if learnt.has_split:  # its training pairs are thinned already
            config, learnt = config.replace(train_share=1), split.training_corpus()
        self._held_out = partial(folds_like, config, learnt, self.only, self.progress)
        return self.system_of(job.run()) if keep else systems[0]

    def system_of(self, run: Run) -> System:
        """Return the first seed of a trained run, with its folds together."""
        seed = run.config.seeds[0]
        system, split = run.system((seed,), None), run.split_of(seed, None)
        with contextlib.suppress(JaxcogError):  # filling scores nothing, so it can do without
            split = run.split_of(seed, None, with_lineage=True)
        if isinstance(system.predictor, Together):  # each fold's test words give the confidence
            folds = System(run.config, system.predictor.folds, cache(partial(run.split_of, seed)))
            self._held_out = lambda: folds
        else:
            self._run = run.path
        self._check_system(run.config, split)
        refuse_extras(system.predictor.extras, "fill")
        return replace(system, split_of=lambda _: split)

    def predict(self, system: System | None, n_best: int) -> None:
        """Fill the gaps, rank the doubts if they are asked for, and write the files."""
        if system and self.gaps:
            self._fill(replace(system, config=system.config.replace(sources="all")), n_best)
        is_detected = not self.table and self.reading.is_detected
        self.outputs.write_predictions(self.filled, self.answered, is_detected)
        if self.outputs.wordlist:
            self.outputs.write_proto_forms(self.outputs.wordlist, self.filled, self.reading)
        if self.has_doubts:
            other = None if self.has_learnt_itself else system
            known = training_sets(other.split_of(0)) if other else []
            spelt = cache(partial(spelt_as_in, self.reading.corpus.languages))
            found = doubts(self.evidence, [{spelt(n): one[n] for n in one} for one in known])
            self.filled.doubts = list(sheets.doubtful_forms(found, self.reading.records))
            self.outputs.write_doubts(self.filled, self.reading)

    def _fill(self, system: System, n_best: int) -> None:
        asked = self._queries(system)
        calibration = calibration_of(system, self.only, self._held_out, self._run)
        if not calibration:
            warn(f"No confidence is given: that takes {FEWEST_SETS} held-out sets with an answer.")
        found = guesses(system, self.only, [query for _, query in asked], calibration)
        evidence, gaps = self._evidence_for(system, asked, found), [gap for gap, _ in asked]
        kept = [math.nan] * len(gaps)
        if not self.table and not self.only:
            kept = retention((form for form, _ in self.reading.records), gaps)
        for index in np.argsort(-np.array(kept), kind="stable").tolist():
            if candidates := found[index]:
                gap, query = asked[index]
                words = {tuple(form.split()): chance for form, chance in candidates}
                reason = reason_for(
                    evidence, query.cognates, query.target, next(iter(words)), words
                )
                cell = self.table.address(gap) if self.table else ""
                shown = [c if calibration else c._replace(chance=math.nan) for c in candidates]
                row = sheets.filled_form(gap, shown[:n_best], cell, reason, kept[index])
                is_lone = self.only and len(query.cognates) == 1
                self.filled.append(row._replace(caution=ONE_WITNESS) if is_lone else row)
                self.answered.append(gap)

    def _queries(self, system: System) -> list[tuple[Gap, Query]]:
        """Return the gaps that can be predicted, each with its query. The rest are named."""
        gaps = list(zip(self.gaps, queries_for(system, self.gaps, is_segmented=not self.table)))
        others = {*(self.table.languages if self.table else self.reading.corpus.languages)}
        has_several = self.only and len({folded(n) for n in others} - {folded(self.only)}) > 1
        # A wordlist's lone words are no sets, unless the ancestor has a ? for their concept.
        wanted = asked_concepts(self.layout, self.only) if self.layout and self.only else set()
        earlier = set() if self.table else {form.set for form, _ in self.reading.proposed}
        asked, left = [], defaultdict(list)
        for gap, query in gaps:
            is_wanted = self.table or gap.gloss in wanted or gap.set in earlier
            if not query:
                left["for lack of a cognate that the model can read"].append(gap)
            elif has_several and len(gap.cognates) < 2 and not is_wanted:
                left["since one language's word may be a loan, or new"].append(gap)
            else:
                asked.append((gap, query))
        for cause, own in left.items():
            warn(f"No prediction, {cause}: {some(f'{g.language} in {g.set}' for g in own)}.")
        if lone := [gap.set for gap, query in asked if has_several and len(query.cognates) == 1]:
            warn(f"{len(lone)} proto-forms rest on one witness each: {some(lone)}.")
        return asked

    def _compare(self, corpus: Corpus, name: str, config: Config) -> System:
        """Return a system that reconstructs by the comparative method alone."""
        ancestor.check_new_name(corpus, name)
        system, folds = ancestor.comparative_systems(corpus, name, config, self.reading.corpus)
        self._held_out = lambda: folds
        return system

    def _evidence_for(
        self, system: System, asked: list[tuple[Gap, Query]], found: list[list[Candidate]]
    ) -> Evidence:
        """Return the words that reasons may cite. Proto-forms from few also cite each other."""
        split = system.split_of(0)
        may_cite_all = self.has_learnt_itself and not split.corpus.has_split
        evidence = self.evidence if may_cite_all else Evidence(split.training_corpus())
        if not isinstance(system.predictor, ancestor.ComparativePredictor):
            return evidence
        return evidence.with_proposed(
            (gap.gloss, query.cognates, query.target, tuple(candidates[0].form.split()))
            for (gap, query), candidates in zip(asked, found)
            if candidates
        )

    def _check_system(self, config: Config, split: Split) -> None:
        if self.table and self.table.has_its_answers:
            sigtyp.check_unseen(self.reading.corpus, self.name, split, config)

    def _find_gaps(self) -> list[Gap]:
        table, only = self.table, self.only
        if not table:
            return (
                missing_in(self.reading, only)
                if only
                else missing_concepts(self.reading, self.name)
            )
        gaps = [gap for gap in table.gaps if not only or folded(gap.language) == folded(only)]
        if only and not gaps:
            try:
                name = one_of(table.sheet.header.cells, only, f"column in {self.name}:")
            except JaxcogError as error:
                raise JaxcogError(f"{error} Or add that column, with ? in its cells.") from None
            raise JaxcogError(
                f"{self.name}: put ? in each cell of {name} that is to be reconstructed."
            )
        if left := len(table.gaps) - len(gaps):
            warn(f"{left} ? cells of other languages are left as they are. `fill` predicts those.")
        return gaps
