"""Show sound correspondences and reasons as text for a terminal."""

from collections.abc import Sequence
from itertools import zip_longest
from textwrap import indent

from jaxcog.comparative.correspondences.rows import EVIDENCE, Correspondence, Pattern, Reason, Rules
from jaxcog.reporting.tables import Table
from jaxcog.reporting.terminal import aligned

SIGNS = (
    "_ is the sound's place, # the word's edge, V a vowel, C a consonant, and ∅ no sound. A rule "
    "holds where no rule above it does."
)
SUPPORT = "Beside each sound is the number of sets in which its own language shows the pattern."
SHOWN = 3  # examples, and exceptions


def change(rule: Correspondence) -> str:
    context = context_of(rule)
    return f"{rule['to']} / {context}" if context else rule["to"]


def context_of(rule: Correspondence) -> str:
    return rule["context"] or (rule["tendency"] and f"perhaps {rule['tendency']}")


def starred(sound: str, star: str) -> str:
    return star * (sound != "∅") + sound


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
    table = aligned(as_table(rules).rows, "left")
    return f"{table}\n\n{SIGNS} For examples and exceptions, add --to LANGUAGE."


def of_patterns(rules: Rules) -> str:
    table = as_table(rules, of_patterns=True)
    return f"{aligned(table.rows, 'left')}\n\n{SUPPORT}"


def as_table(rules: Rules, of_patterns: bool = False, star: str = "") -> Table:
    """Return the patterns, one language's rules with an example each, or all the languages'."""
    caption = f"Sound correspondences from {rules.source}. {SIGNS}"
    if of_patterns:
        names = list(dict.fromkeys(name for row in rules.patterns for name in row.sounds))
        rows = [["times", *names, "as in sets"], *(pattern_row(p, names) for p in rules.patterns)]
        caption = f"Correspondence patterns. {SUPPORT}"
    elif len(rules.targets) == 1:
        rows = [[rules.source, *rules.targets, "context", "places", "of", "example"]]
        for rule in rules:
            sounds, counts = (
                (starred(rule["from"], star), rule["to"]),
                (rule["count"], rule["total"]),
            )
            examples = [star + text for text in rule["examples"][:1]]
            rows.append([*sounds, context_of(rule), *map(str, counts), *examples])
    else:
        rows = [[rules.source, *rules.targets]]
        for sound, row in by_sound(rules).items():
            cells = ([f"{change(r)} ({r['count']}/{r['total']})" for r in cell] for cell in row)
            rows += map(list, zip_longest([starred(sound, star)], *cells, fillvalue=""))
    words = {"times", "as in sets", "context", "places", "of"}
    italic = [column for column, name in enumerate(rows[0]) if name not in words]
    return Table("correspondences", " ".join([caption, *rules.notes]), rows, italic)


def etymology_table(rules: Rules, star: str = "") -> Table:
    rows = [[rules.source, "gloss", *rules.targets]]
    for _, gloss, form, is_proposed, reflexes in rules.etymologies:
        words = (reflexes.get(name, ()) for name in rules.targets)
        cells = (
            ", ".join(word + " (!)" * (not is_regular) for word, is_regular in w) for w in words
        )
        rows.append([star + form + " (?)" * is_proposed, gloss and f"‘{gloss}’", *cells])
    caption = f"Reflexes of {rules.source}. (!) marks a reflex that no correspondence gives"
    caption += (
        ", and (?) a form that jaxcog proposed." if any(r[3] for r in rules.etymologies) else "."
    )
    italic = [0, *range(2, len(rows[0]))]
    return Table("etymologies", " ".join([caption, *rules.notes]), rows, italic)


def of_etymologies(rules: Rules) -> str:
    table = etymology_table(rules)
    return f"{aligned(table.rows, 'left')}\n\n{table.caption}"


def pattern_row(row: Pattern, languages: Sequence[str]) -> list[str]:
    cells = (f"{row.sounds[n]} ({row.support[n]})" if n in row.sounds else "" for n in languages)
    return [str(row.times), *cells, ", ".join(row.sets[:SHOWN])]


def reason_as_text(reason: Reason) -> str:
    rows = aligned([[name, *row] for name, row in reason.aligned.items()], "left")
    return indent("\n".join([rows, *reason.lines(), EVIDENCE]), "    ")
