"""Show sound correspondences and reasons as text for a terminal."""

from itertools import zip_longest
from textwrap import indent

from jaxcog.comparative.rows import EVIDENCE, Correspondence, Reason, Rules
from jaxcog.reporting.terminal import aligned

SIGNS = (
    "_ is the sound's place, # the word's edge, V a vowel, C a consonant, and ∅ no sound. A rule "
    "holds where no rule above it does."
)
SHOWN = 3  # examples, and exceptions


def change(rule: Correspondence) -> str:
    return f"{rule['to']} / {rule['context']}" if rule["context"] else rule["to"]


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
            lines += [f"    {label} {'; '.join(words[:SHOWN])}"] if words else []
    return "\n".join(lines) if rules else "Too few cognates: no correspondence recurs."


def of_all(rules: Rules) -> str:
    if not rules:
        return of_one_language(rules)
    rows = [[rules.source, *rules.targets]]
    for sound, row in by_sound(rules).items():
        cells = ([f"{change(r)} ({r['count']}/{r['total']})" for r in cell] for cell in row)
        rows += map(list, zip_longest([sound], *cells, fillvalue=""))
    return f"{aligned(rows, 'left')}\n\n{SIGNS} For examples and exceptions, add --to LANGUAGE."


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
    return aligned([["times", *languages, "as in sets"], *rows], "left")


def reason_as_text(reason: Reason) -> str:
    rows = aligned([[name, *row] for name, row in reason.aligned.items()], "left")
    return indent("\n".join([rows, *reason.lines(), EVIDENCE]), "    ")
