"""Write laws as a script for foma (Hulden 2009)."""

from collections.abc import Iterable, Sequence

from jaxcog.comparative.laws.cascade import Alphabet
from jaxcog.comparative.laws.notation import Law, bare
from jaxcog.comparative.laws.sounds import unstressed

HOW = """\
# Compile it:  foma -e 'source laws.foma' -e 'save stack laws.bin' -s
# Run it:      echo 'k ˈa n e' | flookup -i laws.bin
# A word has spaces between its phones. The nets on the stack apply in turn, since to compose
# so many laws takes long.
"""


def as_foma(laws: Sequence[Law], inventory: Iterable[str]) -> str:
    alphabet = Alphabet.for_laws(laws, [tuple(inventory)])
    # A space after each phone keeps t ʃ apart from tʃ, as each net reads its input anew.
    symbols = {phone: _quoted(f"{phone} ") for phone in alphabet.phones}

    def run(phones: Iterable[str]) -> str:
        return " ".join(map(symbols.__getitem__, phones)) or "0"

    def context(items: Sequence[str]) -> str:
        sets = (
            (" | ".join(symbols.get(p, ".#.") for p in alphabet.members(x)), n)
            for x, n in map(bare, items)
        )
        return " ".join(
            f"({own})" if often == "?" else f"[{own}]{often}"
            for found, often in sets
            for own in [found or '"∅"']
        )

    def rule(law: Law) -> str:
        if not (
            changes := {a: b for a, b in alphabet.changes(law).items() if a != b or len(a) > 1}
        ):
            return "Word"
        arrow = "@->" if len(law.target) > 1 else "->"
        pairs = ", ".join(
            f"{run(old) if old else '[..]'} {arrow} {run(new)}" for old, new in changes.items()
        )
        places = ", ".join(
            f"{context(law.left)} _ {context(right)}" for right in alphabet.rights(law)
        )
        return f"Word .o. [{pairs}{f' || {places}' if law.left or law.right else ''}]"

    ending = " | ".join(f"{symbol}:{symbols[unstressed((p,))[0]]}" for p, symbol in symbols.items())
    nets = [
        ("Each phone ends in a space.", '?* 0:" "'),
        *((f"{number}. {law}", rule(law)) for number, law in enumerate(laws, 1)),
        ("Stress marks go.", f"[{ending}]*"),
    ]
    lines = [HOW, f"define Word [{' | '.join(symbols.values())}]*;"]
    return "\n".join([*lines, *(f"# {title}\nregex {net};" for title, net in nets), ""])


def _quoted(text: str) -> str:
    return '"' + text.replace('"', "\\u0022") + '"'
