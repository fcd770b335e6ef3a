"""Choose the languages of `jaxcog correspondences`, and gather their rules."""

import re
from collections import Counter
from collections.abc import Sequence

from jaxcog.comparative.correspondences.evidence import Evidence
from jaxcog.comparative.correspondences.rows import Etymology, Rules
from jaxcog.data.names import one_of, spelt_as_in
from jaxcog.exceptions import JaxcogError
from jaxcog.reading.draft import Reading


def source_of(
    reading: Reading, evidence: Evidence, ancestor: str, target: str | None = None
) -> str:
    """Return the language that correspondences start from, if the user names none.

    That is the `ancestor`, or one whose stars or name show it to be one, or the best attested.
    """
    languages = [*evidence.corpus.languages]
    if len(languages) > 1 and target:
        languages.remove(target := one_of(languages, target))
    return ancestor_in(reading, ancestor, target) or max(
        languages, key=lambda a: sum(evidence.shared(a, b) for b in languages)
    )


def ancestor_in(reading: Reading, named: str, daughter: str | None = None) -> str | None:
    """Return the language that is named as the ancestor, or that looks like one."""
    corpus = reading.corpus
    proposed = dict.fromkeys(form.language for form, _ in reading.proposed)
    languages = [name for name in (*corpus.languages, *proposed) if name != daughter]
    for name in (spelt_as_in(languages, named), corpus.ancestor, *proposed):
        if name in languages:
            return name
    stars = Counter[str]()
    for form, entry in reading.records:
        stars[form.language] += 1 if entry.word.cell.startswith("*") else -1
    found = [n for n in languages if stars[n] > 0 or re.match("proto", n, re.IGNORECASE)]
    return max(found, key=lambda name: len(corpus.sets[name]), default=None)


def star_of(reading: Reading, language: str) -> str:
    """Return the star that marks a language's forms if they are reconstructed, or else nothing."""
    cells = (entry.word.cell for form, entry in reading.records if form.language == language)
    is_marked = "proto" in language.casefold() or any(cell.startswith("*") for cell in cells)
    is_marked |= any(form.language == language for form, _ in reading.proposed)
    return "*" * (is_marked and language == ancestor_in(reading, ""))


def find_rules(
    evidence: Evidence, source: str, target: str | None, with_rare: bool = False
) -> Rules:
    """Return the rules. `with_rare` adds the reflexes of the sounds that are too rare for any."""
    corpus = evidence.corpus
    if corpus.is_sentences:
        raise JaxcogError("Sound correspondences are between words, and this data has sentences.")
    source = one_of(corpus.languages, source)
    asked = [one_of(corpus.languages, target)] if target else corpus.languages
    if not (targets := [name for name in asked if evidence.shared(source, name)]):
        if target and asked == [source]:
            raise JaxcogError(f"Name two different languages, and not {source} twice.")
        raise JaxcogError(f"{source} shares no cognate set with {target or 'another language'}.")
    found = [evidence.between(source, name) for name in targets]
    rules = ((one, rule) for one in found for rule in one.rules + (one.rare if with_rare else []))
    return Rules((evidence.row(*own) for own in rules), source, targets)


def find_etymologies(evidence: Evidence, source: str, targets: Sequence[str]) -> list[Etymology]:
    """Return each of the source's forms that has a reflex, in alphabetical order."""
    forms, found = evidence.corpus.forms, dict[int, Etymology]()
    for name in targets:
        between = evidence.between(source, name)
        odd = {tuple(form.phones for form in between.pairs[pair]) for pair in between.irregular}
        for s, t, _ in evidence.corpus.pairs(between.direction).tolist():
            form = forms[s]
            new = Etymology(
                form.set, form.gloss, evidence.spelt(form), form in evidence.proposed, {}
            )
            reflex = evidence.spelt(forms[t]), (form.phones, forms[t].phones) not in odd
            found.setdefault(s, new).reflexes.setdefault(name, []).append(reflex)
    return sorted(found.values(), key=lambda row: row.form)
