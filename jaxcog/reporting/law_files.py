"""Write sound laws for a terminal, for a linguist to edit, for foma, or as a table."""

from collections.abc import Iterable, Sequence
from pathlib import Path

from jaxcog.comparative.laws.foma import as_foma
from jaxcog.comparative.laws.notation import Law
from jaxcog.comparative.laws.rows import Derivation, Laws, SoundLaw
from jaxcog.files import atomic_write
from jaxcog.reporting.exports import TABLE_FILES, check_export, export
from jaxcog.reporting.tables import Table

SIGNS = (
    "The laws apply in order. _ is the sound's place, # the word's edge, $ a syllable's end, V a "
    "vowel, C a consonant, C* any number of them, and ∅ no sound."
)
SHOWN, UNEXPLAINED_SHOWN = 3, 40


def check_law_file(path: Path, force: bool, inputs: Iterable[Path]) -> None:
    check_export(path, force, inputs, (".txt", ".foma", *TABLE_FILES))


def write_laws(path: Path, found: Laws, laws: Sequence[Law], inventory: Iterable[str]) -> None:
    if path.suffix.lower() in TABLE_FILES:
        return export(path, as_table(found))
    if path.suffix.lower() == ".foma":
        text = _commented([*_heading(found), ""]) + as_foma(laws, inventory)
    else:
        rows = (f"{row.law}  // {_counts(row)}: {'; '.join(row.examples[:2])}" for row in found)
        text = _commented([*_heading(found), SIGNS]) + "".join(f"{row}\n" for row in rows)
        text += "\n" + _commented(["Unexplained:", *map(_mismatch, found.unexplained)])
    with atomic_write(path) as partial:
        partial.write_text(text, encoding="utf-8")


def as_table(found: Laws) -> Table:
    rows = [
        [
            *map(str, (row.number, row.law, row.mends, row.spoils)),
            "; ".join(row.examples[:1]),
            "" if row.recurs is None else f"{row.recurs:.0%}",
            str(row.precedes or ""),
        ]
        for row in found
    ]
    header = ["no.", "law", "mends", "spoils", "example", "recurs", "must precede"]
    return Table("laws", " ".join(_heading(found)), [header, *rows], [header.index("example")])


def as_text(found: Laws) -> str:
    if found.derivations:
        return "\n\n".join([*found.notes, *(_steps(found, one) for one in found.derivations)])
    lines = [*_heading(found), SIGNS, ""]
    for row in found:
        lines.append(f"{row.number}. {row.law}  ({_counts(row)})")
        lines += [f"    {_firmness(found, row)}"] * bool(_firmness(found, row))
        for label, words in (("as in", row.examples), ("but", row.counterexamples)):
            lines += [f"    {label} {'; '.join(words[:SHOWN])}"] if words else []
    if count := len(found.unexplained):
        lines += [
            "",
            f"No law explains these {count} words. They are loans, slips or laws to find:",
        ]
        lines += [f"    {_mismatch(one)}" for one in found.unexplained[:UNEXPLAINED_SHOWN]]
        lines += ["    … The file of --out NAME.txt lists them all."] * (count > UNEXPLAINED_SHOWN)
    return "\n".join(lines)


def summary(found: Laws) -> str:
    parts = (
        f"{right} of {total} {part} words ({right / total:.0%})".replace(" all ", " ")
        for part, (right, total) in found.right.items()
    )
    return f"{len(found)} laws from {found.source} to {found.target} derive {', '.join(parts)}."


def _heading(found: Laws) -> list[str]:
    return [summary(found), *found.notes]


def _counts(row: SoundLaw) -> str:
    return f"mends {row.mends}, spoils {row.spoils}"


def _firmness(found: Laws, row: SoundLaw) -> str:
    parts = [f"must precede {row.precedes}"] * bool(row.precedes)
    if row.recurs is not None:
        parts.append(f"recurs in {row.recurs * found.resamples:.0f} of {found.resamples} resamples")
    return "; ".join(parts)


def _mismatch(one: Derivation) -> str:
    return f"{one.word} > {one.derived}, but {one.attested}" + f" ‘{one.gloss}’" * bool(one.gloss)


def _steps(found: Laws, one: Derivation) -> str:
    lines = [one.word + f" ‘{one.gloss}’" * bool(one.gloss)]
    lines += [f"  > {form}    {number}. {found[number - 1].law}" for number, form in one.steps]
    return "\n".join([*lines, *[f"  attested: {one.attested}"] * bool(one.attested)])


def _commented(lines: Iterable[str]) -> str:
    return "".join(f"# {line}".rstrip() + "\n" for line in lines)
