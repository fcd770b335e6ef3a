"""`fill` reads the gaps, learns, predicts, and writes the sheets."""

import os
from collections.abc import Iterable, Mapping
from functools import cached_property
from pathlib import Path
from typing import Any

from jaxcog.comparative.evidence import Evidence
from jaxcog.comparative.regularity import Regularity
from jaxcog.config import Config, load_config
from jaxcog.data.corpus import Corpus
from jaxcog.data.draft import Reading
from jaxcog.data.formats.sheet import WORKBOOKS, address, write_sheet
from jaxcog.data.names import folded, one_of
from jaxcog.data.read import Data, described, read_data
from jaxcog.exceptions import JaxcogError, warn
from jaxcog.files import atomic_write, check_output
from jaxcog.filling import sheets
from jaxcog.filling.ancestor import settings_for
from jaxcog.filling.doubts import doubts
from jaxcog.filling.gaps import Gap, Table, missing_concepts, missing_in, read_table
from jaxcog.filling.guesser import Guesser
from jaxcog.filling.guesses import guess, queries_for
from jaxcog.filling.rows import Filled, FilledForm
from jaxcog.filling.workbook import Workbook
from jaxcog.runs.run import Run


class Filling:
    """`Filling` is one call of `fill`, in steps. The first checks all that it can, and is quick."""

    def __init__(
        self,
        data: Path | Corpus,
        config: Config,
        out: Path | None,
        doubtful: Path | bool,
        force: bool,
        only: str | None = None,
    ) -> None:
        """`only` names the one language whose gaps are to be filled."""
        self.data, self.config, self.out, self.doubtful = data, config, out, doubtful
        self.name, self.only, self.filled = described(data), only, Filled()
        self.table = None if isinstance(data, Corpus) else read_table(data, config)
        self.beside = None
        if out and out.name and self.table:
            suffix = ".xlsx" if out.suffix.lower() in WORKBOOKS else out.suffix
            self.beside = out.with_name(f"{out.stem}-candidates{suffix}")
        self.filled.files = [
            path for path in (out, self.beside, doubtful) if isinstance(path, Path)
        ]
        _check_outputs(self.filled.files, force)
        self.check_is_no_output(data, but=out if self.table and self.table.is_kept_whole else None)
        self.gaps = self._gaps(only)
        self.answered: list[tuple[Gap, FilledForm]] = []
        self.workbook = None
        if out and self.table and self.table.is_workbook and out.suffix.lower() in WORKBOOKS:
            self.workbook = Workbook(self.table.sheet.path, self.table.sheet.title, out.suffix)

    @cached_property
    def reading(self) -> Reading:
        return read_data(self.data, self.config)

    @cached_property
    def evidence(self) -> Evidence:
        """This is the evidence of the data's own attested forms."""
        return Evidence(self.reading.corpus)

    def check_is_no_output(self, data: Data, but: Path | None = None) -> None:
        """Refuse to write over data that is read, even with `force`."""
        for path in self.filled.files if isinstance(data, str | os.PathLike) else ():
            if path is not but and path.resolve() == Path(data).resolve():  # type: ignore[arg-type]
                raise JaxcogError(
                    f"{path} holds your data, which would be lost. Choose another name."
                )

    def predict(self, guesser: Guesser, n_best: int, is_own: bool) -> None:
        """Fill the gaps. `is_own` says that the guesser has learnt from this very data."""
        table, queries = self.table, queries_for(guesser, self.gaps, is_read=not self.table)
        learnt = Evidence(guesser.split.training_corpus())
        evidence = self.evidence if is_own else learnt
        found = (
            guess(guesser, Regularity(learnt), self.gaps, queries, self.only) if self.gaps else []
        )
        for gap, query, candidates in zip(self.gaps, queries, found):
            if query and candidates:
                reason = evidence.reason(*query[:2], tuple(candidates[0].form.split()))
                cell = table.address(gap) if table else ""
                self.answered.append(
                    (gap, sheets.filled_form(gap, candidates, n_best, cell, reason))
                )
        self.filled += [row for _, row in self.answered]
        self.filled.missing = len(self.gaps)
        if table:
            self._write_table(table)
        _write(self.beside or self.out, sheets.candidates(self.filled))

    def doubt(self, guesser: Guesser, is_shown: bool) -> None:
        found = doubts(guesser, self.evidence, is_shown)
        self.filled.doubts = list(sheets.doubtful_forms(found, self.reading.records))
        _write(self.doubtful, sheets.doubtful(self.filled.doubts))

    def _gaps(self, only: str | None) -> list[Gap]:
        if not self.table:
            return (
                missing_in(self.reading, only)
                if only
                else missing_concepts(self.reading, self.name)
            )
        gaps = [g for g in self.table.gaps if not only or folded(g.language) == folded(only)]
        if only and not gaps:
            name = one_of(self.table.sheet.header.cells, only, f"column in {self.name}:")
            raise JaxcogError(
                f"{self.name}: put ? in each cell of {name} that is to be reconstructed."
            )
        if left := len(self.table.gaps) - len(gaps):
            warn(f"{left} ? cells of other languages are left as they are. `fill` predicts those.")
        return gaps

    def _write_table(self, table: Table) -> None:
        habits = table.habits
        entries = {
            g.cell: sheets.entry(row, habits[g.language], row.cell) for g, row in self.answered
        }
        rows = table.filled({cell: entry.form for cell, entry in entries.items()})
        self.filled.table = [dict(zip(rows[0], row)) for row in rows[1:]]
        if not self.out or self.out.suffix.lower() not in WORKBOOKS:
            return _write(self.out, rows)
        with atomic_write(self.out) as partial:
            if not (workbook := self.workbook):
                write_sheet(partial, rows, self.out.suffix)
                workbook = Workbook(partial, "", self.out.suffix)
                entries = {
                    c: e._replace(address=address(c[0] + 2, c[1])) for c, e in entries.items()
                }
            workbook.write(partial, entries.values())


def fill(
    filling: Filling,
    *,
    train: Data,
    run: Run | None,
    keep: Path | None,
    n_best: int,
    preset: Config | str | Path,
    is_shown: bool,
    settings: Mapping[str, Any],
) -> None:
    """Learn, predict and doubt. The settings `sheet` and `columns` are about the table alone."""
    table, name, is_own = filling.table, filling.name, train is None and not run
    filling.check_is_no_output(train)
    if not filling.gaps and not filling.doubtful:
        lack = "has no ? cell" if table else "has every concept in every variety"
        lack = f"has a {filling.only} form in every set" if filling.only else lack
        raise JaxcogError(f"{name} {lack}, so there is nothing to fill.")
    if table and table.is_sigtyp_test and is_own:
        warn(f"{name} has each answer in another row. For a fair score, learn from --train FILE.")
    if is_own or filling.doubtful:
        filling.evidence  # noqa: B018  # a fault in the data is told before any training
    own = {k: v for k, v in settings.items() if train is None or k not in ("sheet", "columns")}
    learnt = filling.data if train is None else train
    if filling.only and not run:
        own["ancestor"] = filling.only
        corpus = read_data(learnt, load_config(preset, **own)).corpus
        own = settings_for(corpus, filling.only, described(learnt)) | own
    guesser = Guesser.of(run) if run else Guesser.learn(learnt, preset, own, keep, is_shown)
    filling.predict(guesser, n_best, is_own and not filling.reading.corpus.has_split)
    if filling.doubtful:
        filling.doubt(guesser, is_shown)


def reading_config(preset: Config | str | Path, run: Run | None, settings: Mapping) -> Config:
    """Return the settings by which the table is read. A run reads it as it read its own data."""
    config = load_config(preset, **settings)
    return (
        config.replace(phonetize=run.config.phonetize, voices=run.config.voices) if run else config
    )


def _check_outputs(outputs: list[Path], force: bool) -> None:
    """Refuse outputs that cannot be written, or would replace a file.

    An earlier sheet may hold a fieldworker's notes by now.
    """
    taken = []
    for path in outputs:
        if path.suffix.lower() not in (".tsv", ".csv", ".txt", *WORKBOOKS) or path.is_dir():
            raise JaxcogError(f"{path}: name a file that ends in .tsv, .csv or .xlsx.")
        check_output(path, force)
        if path.resolve() in taken:
            raise JaxcogError(f"{path} would be written twice. Choose another name.")
        taken.append(path.resolve())


def _write(path: Path | bool | None, rows: Iterable[list[str]]) -> None:
    if not isinstance(path, Path):
        return
    with atomic_write(path) as partial:
        write_sheet(partial, rows, path.suffix)
