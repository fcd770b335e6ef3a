"""This module holds sound correspondences and reasons as text for a terminal."""

from collections.abc import Sequence
from itertools import zip_longest
from textwrap import indent

from rich.cells import cell_len

from jaxcog.comparative.rows import EVIDENCE, Correspondence, Reason, Rules

SIGNS = (
    "_ is the sound's place, # the word's edge, V a vowel, C a consonant, and ∅ no sound. A rule "
    "holds where no rule above it does."
)
SHOWN = 3  # examples, and exceptions


def change(rule: Correspondence) -> str:
    return rule["to"] + f" / {rule['context']}" * bool(rule["context"])


def by_sound(rules: Rules) -> dict[str, list[list[Correspondence]]]:
    """Return each source sound's rules in each of the targets."""
    table: dict[str, list[list[Correspondence]]] = {}
    for rule in sorted(rules, key=lambda rule: rule["from"]):
        row = table.setdefault(rule["from"], [[] for _ in rules.targets])
        row[rules.targets.index(rule["target"])].append(rule)
    return table


def of_one_language(rules: Rules) -> str:
    lines = [f"{rules.source} > {rules.targets[0]}. {SIGNS}", ""]
    for rule in rules:
        counts = f"{rule['count']} of {rule['total']}, {rule['share']:.0%}"
        lines.append(f"{rule['from']} > {change(rule)}  ({counts})")
        for label, words in (("as in", rule["examples"]), ("but", rule["exceptions"])):
            lines += [f"    {label} {'; '.join(words[:SHOWN])}"] * bool(words)
    return "\n".join(lines) if rules else "Too few cognates: no correspondence recurs."


def of_all(rules: Rules) -> str:
    if not rules:
        return of_one_language(rules)
    rows = [[rules.source, *rules.targets]]
    for sound, row in by_sound(rules).items():
        cells = ([f"{change(r)} ({r['count']}/{r['total']})" for r in cell] for cell in row)
        rows += map(list, zip_longest([sound], *cells, fillvalue=""))
    return f"{_columns(rows)}\n\n{SIGNS} For examples and exceptions, add --to LANGUAGE."


def of_patterns(rules: Rules) -> str:
    languages = list(dict.fromkeys(name for row in rules.patterns for name in row.sounds))
    rows = [
        [
            str(row.times),
            *(row.sounds.get(name, "") for name in languages),
            ", ".join(row.sets[:SHOWN]),
        ]
        for row in rules.patterns
    ]
    return _columns([["times", *languages, "as in sets"], *rows])


def reason_as_text(reason: Reason) -> str:
    rows = _columns([[name, *row] for name, row in reason.aligned.items()])
    return indent("\n".join([rows, *reason.lines(), EVIDENCE]), "    ")


def _columns(rows: Sequence[Sequence[str]]) -> str:
    """Line cells up on the left. A diacritic takes no room."""
    widths = [max(map(cell_len, column)) for column in zip(*rows)]
    return "\n".join(
        "".join(
            cell + " " * (width + 2 - cell_len(cell)) for cell, width in zip(row, widths)
        ).rstrip()
        for row in rows
    )
