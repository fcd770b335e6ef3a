"""Write what `data inspect` prints: what was read, then what is doubtful, then the counts."""

from collections.abc import Iterator, Sequence
from typing import Any

from jaxcog.data.corpus import Language
from jaxcog.exceptions import some
from jaxcog.reporting.terminal import aligned

MOST_DIRECTIONS = 16  # `--json` has them all


def inspection_as_text(languages: Sequence[Language], found: dict[str, Any]) -> str:
    header = ["language", "words", "distinct phones", "written", "example"]
    table = aligned([header, *(list(map(str, row)) for row in languages)])
    parts = _read(found), [table], _doubtful(found), _directions(found["directions"])
    return "\n\n".join(filter(None, map("\n".join, parts)))


def _read(found: dict[str, Any]) -> Iterator[str]:
    for file, roles in found["columns"].items():
        sheet = f", sheet {found['sheets'][file]!r}" if file in found["sheets"] else ""
        layout = f", laid out as {found['layouts'][file]}" if file in found["layouts"] else ""
        yield f"Columns of {file}{sheet}{layout}:"
        for role in dict.fromkeys(roles.values()):
            yield f"  {role}: {', '.join(name for name in roles if roles[name] == role)}"
        if lines := found["lines"].get(file):
            yield f"Its {sum(own['count'] for own in lines.values())} lines:"
            for reason, own in sorted(lines.items(), key=lambda item: item[0] != "read"):
                numbers = ", ".join(map(str, own["first"])) + ", …" * (
                    own["count"] > len(own["first"])
                )
                yield f"  {own['count']} {reason}" + f": line {numbers}" * (reason != "read")
    if found["columns"]:
        yield "To change that, add --column NAME=ROLE, --layout NAME or --sheet NAME."
    for setting, value in found["choices"].items():
        yield f"Read with {setting}={value}. To change that, add --set {setting}=VALUE."


def _doubtful(found: dict[str, Any]) -> Iterator[str]:
    for kind, change in found["changes"].items():
        yield f"{change['count']} {kind}, first at {', '.join(change['lines'])}"
    for group in found["look_alikes"]:
        coded = (f"{p} ({' '.join(f'U+{ord(c):04X}' for c in p)})" for p in group)
        yield f"Look-alikes: {' and '.join(coded)}"
    for split, shares in found["revealed"].items():
        yield (
            f"Split {split}: training has {shares['pairs']:.0%} of the test pairs, either way "
            f"round, {shares['inputs']:.0%} of their inputs and {shares['targets']:.0%} of their "
            "targets."
        )
    for title, key in (("Rare phones", "rare_phones"), ("Words in several sets", "duplicates")):
        for language, items in found[key].items():
            yield f"{title} in {language} ({len(items)}): {some(items)}"
    if repeated := found["duplicate_pairs"]:
        yield f"Repeated pairs: {some(f'{count} in {d}' for d, count in repeated.items())}"


def _directions(directions: dict[str, dict[str, float]]) -> Iterator[str]:
    header = ["direction", "pairs", "words", "phones", "distinct phones", "mean length"]
    names = list(directions)
    if len(names) > MOST_DIRECTIONS:
        names = sorted(names, key=lambda name: directions[name]["pairs"])[:MOST_DIRECTIONS]
        yield f"The smallest of {len(directions)} directions. --json has them all."
    yield aligned([header, *([name, *map(str, directions[name].values())] for name in names)])
