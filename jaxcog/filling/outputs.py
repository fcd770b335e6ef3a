"""Check, and then write, the files that `fill` gives back."""

from collections.abc import Iterable, Sequence
from pathlib import Path

from jaxcog.comparative.wordlist import evidence_of, with_proposed, write_wordlist
from jaxcog.data.corpus import Form
from jaxcog.exceptions import JaxcogError
from jaxcog.files import atomic_write, check_output
from jaxcog.filling import sheets
from jaxcog.filling.gaps import Gap, Table
from jaxcog.filling.rows import Filled
from jaxcog.filling.text import TextFile
from jaxcog.filling.workbook import Entry, Workbook
from jaxcog.reading.draft import Reading
from jaxcog.reading.formats.sheet import WORKBOOKS, write_plain, write_sheet
from jaxcog.reading.read import Data, files_of
from jaxcog.reading.write import is_wordlist


class Outputs:
    """These are the files of one `fill`. Making this checks them, before any work is done."""

    def __init__(
        self,
        table: Table | None,
        out: Path | None,
        doubtful: Path | None,
        force: bool,
        is_ancestor: bool,
    ) -> None:
        self.table, self.out, self.doubtful, self.candidates = table, out, doubtful, out
        is_workbook = out is not None and out.suffix.lower() in WORKBOOKS
        self.wordlist = out if out and is_ancestor and not table and is_wordlist(out) else None
        if out and out.name and (table or self.wordlist):
            suffix = ".xlsx" if is_workbook else out.suffix
            self.candidates = out.with_name(f"{out.stem}-candidates{suffix}")
        self.files = list(
            filter(None, (out if table else self.wordlist, self.candidates, doubtful))
        )
        for path in self.files:
            if path.suffix.lower() not in (".tsv", ".csv", ".txt", *WORKBOOKS) or path.is_dir():
                raise JaxcogError(f"{path}: name a file that ends in .tsv, .csv or .xlsx.")
            check_output(path, force)  # an earlier sheet may hold a fieldworker's notes by now
            if sum(other.resolve() == path.resolve() for other in self.files) > 1:
                raise JaxcogError(f"{path} would be written twice. Choose another name.")
        self.workbook, self.text = None, TextFile.of(table, out) if out and table else None
        if out and table and table.is_workbook and is_workbook:
            self.workbook = Workbook(table.sheet.path, table.sheet.title, out.suffix)

    def protect(self, data: Data, is_table: bool = False) -> None:
        """Refuse to write over data that is read. Only a whole copy may replace the table."""
        is_copy = is_table and self.table and not self.table.is_sigtyp_test
        for path in self.files if data is not None else ():
            if not (is_copy and path is self.out):
                check_output(path, force=True, inputs=files_of(data))

    def write_predictions(self, filled: Filled, gaps: Sequence[Gap], is_detected: bool) -> None:
        """Write the filled table and the candidates. `gaps` has the gap of each row of `filled`."""
        if table := self.table:
            formats = table.formats
            entries = {
                g.cell: sheets.entry(row, formats[g.language]) for g, row in zip(gaps, filled)
            }
            forms = {cell: entry.form for cell, entry in entries.items()}
            header, *rows = table.filled(forms, is_marked=True)
            filled.table = [dict(zip(header, row)) for row in rows]
            if self.out:
                with atomic_write(self.out) as partial:
                    self._write_table(table, partial, self.out.suffix.lower(), entries)
        _write(self.candidates, sheets.candidates(filled, is_detected))

    @staticmethod
    def write_proto_forms(path: Path, filled: Filled, reading: Reading) -> None:
        parts = {form.set: form.part for form in reading.corpus.forms}
        forms = [
            Form(r.variety, tuple(r.prediction.split()), r.set, r.gloss, parts[r.set])
            for r in filled
        ]
        reading = with_proposed(reading, forms)
        write_wordlist(path, reading, evidence_of(reading))

    def write_doubts(self, filled: Filled, reading: Reading) -> None:
        if not self.doubtful or not is_wordlist(self.doubtful):
            return _write(self.doubtful, sheets.doubtful(filled.doubts))
        rows = {(row.variety, tuple(row.form.split()), row.set): row for row in filled.doubts}
        ranks = {form: str(row.rank) for form, row in rows.items()}
        expected = {form: row.expected for form, row in rows.items()}
        columns = {"DOUBT_RANK": ranks, "DOUBT_EXPECTED": expected}
        write_wordlist(self.doubtful, reading, evidence_of(reading), columns)

    def _write_table(
        self, table: Table, path: Path, suffix: str, entries: dict[tuple[int, int], Entry]
    ) -> None:
        forms = {cell: entry.form for cell, entry in entries.items()}
        if self.workbook:
            self.workbook.write(path, entries.values())
        elif suffix in WORKBOOKS:
            write_sheet(path, table.as_in_file({}), suffix)
            moved = (
                e._replace(address=table.address_as_written(*cell)) for cell, e in entries.items()
            )
            Workbook(path, "", suffix).write(path, moved)
        elif table.is_sigtyp_test and suffix != ".csv":
            write_plain(path, table.filled(forms, is_marked=False))
        elif self.text:
            self.text.write(path, forms)
        else:
            rows = table.filled(forms, False) if table.is_sigtyp_test else table.as_in_file(forms)
            write_sheet(path, rows, suffix)


def _write(path: Path | None, rows: Iterable[list[str]]) -> None:
    if path:
        with atomic_write(path) as partial:
            write_sheet(partial, rows, path.suffix)
