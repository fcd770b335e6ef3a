"""Choose the ancestor that sound laws start from. Where the data has none, propose one."""

import os
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from jaxcog.comparative.correspondences.finding import ancestor_in, star_of
from jaxcog.comparative.laws.account import Account
from jaxcog.comparative.laws.notation import Law, parse_laws
from jaxcog.comparative.laws.rows import Derivation, Laws
from jaxcog.comparative.wordlist import evidence_of, with_proposed, write_wordlist
from jaxcog.config import Config
from jaxcog.data.corpus import SEGMENTED, Direction, Form
from jaxcog.data.names import one_of, spelt_as_in
from jaxcog.data.phones import clean, read_input
from jaxcog.data.predictions import Query
from jaxcog.exceptions import JaxcogError, some
from jaxcog.filling import ancestor
from jaxcog.reading.draft import DETECTED, Reading
from jaxcog.reading.formats.text import read_lines

PROTO = "Proto"


class History:
    """`History` is a corpus with an ancestor, attested or proposed, and its daughters."""

    def __init__(
        self, reading: Reading, config: Config, source: str | None, target: str | None = None
    ) -> None:
        corpus, self.notes = reading.corpus, [DETECTED] * reading.is_detected
        if corpus.is_sentences:
            raise JaxcogError("Sound laws are about words, and this data has sentences.")
        self.target = target and one_of(corpus.languages, target)
        named = source or ancestor_in(reading, config.ancestor, self.target) or PROTO
        self.source = spelt_as_in(
            [*corpus.languages, *(f.language for f, _ in reading.proposed)], named
        )
        if _is_to_be_proposed(reading, self.source):
            reading = with_proposed(reading, _proposed(reading, self.source, config))
        self.reading, self.evidence = reading, evidence_of(reading)
        self.corpus = corpus = self.evidence.corpus
        if count := sum(form.language == self.source for form in self.evidence.proposed):
            total = len(corpus.words(self.source))
            self.notes.append(
                f"Of the {total} {self.source} forms, {count} are proposed by `reconstruct`."
                + " To start from an attested language, name it with --from." * (count == total)
            )
        others = [
            name for name in corpus.languages if name != self.source and self.source in corpus.sets
        ]
        self.daughters = [
            name for name in others if len(corpus.pairs(Direction(self.source, name)))
        ]

    def only_target(self) -> str:
        if (self.target or "") in self.daughters or (not self.target and len(self.daughters) == 1):
            return self.target or self.daughters[0]
        choices = some(self.daughters, 30) or "there is none"
        raise JaxcogError(
            f"Name a language that shares sets with {self.source}, by --to: {choices}."
        )

    def account(self, target: str) -> Account:
        return Account(self.evidence, Direction(self.source, target))

    def read(self, rules: str | os.PathLike | Sequence[str], account: Account) -> list[Law]:
        if not isinstance(rules, str | os.PathLike):
            return parse_laws(rules, account.inventory, "The laws")
        return parse_laws(read_lines(Path(rules)), account.inventory, rules)

    def explain(
        self,
        account: Account,
        laws: Sequence[Law],
        words: Sequence[str] = (),
        resampled: Sequence[Sequence[Law]] = (),
    ) -> Laws:
        """Return the laws with their evidence, and the derivations of some typed words."""
        notation = self.corpus.notation.get(self.source, SEGMENTED)
        typed = [read_input(clean(w), notation, account.inventory, stress=True) for w in words]
        found = account.of(laws, typed, resampled)
        found.notes = self.notes
        return found

    def follow(
        self, account: Account, laws: Sequence[Law], forms: Iterable[Form]
    ) -> Iterator[tuple[Form, Derivation]]:
        """Derive those of some forms that are the daughter's, from each ancestor in their sets."""
        ancestors, old = self.corpus.sets[self.source], self.corpus.forms
        own = (form for form in forms if form.language == account.direction.target)
        pairs = [(old[index], form) for form in own for index in ancestors.get(form.set, ())]
        found = account.follow(laws, [(source[:2], form[:2]) for source, form in pairs])
        return zip((form for _, form in pairs), found)

    def write(self, path: Path, account: Account, laws: Sequence[Law]) -> None:
        """Write the wordlist, with what the laws derive where that is not the daughter's word."""
        found = self.follow(account, laws, self.corpus.forms)
        derived = {form[:3]: one.derived * (one.derived != one.attested) for form, one in found}
        write_wordlist(path, self.reading, self.evidence, {"DERIVED": derived})


def _is_to_be_proposed(reading: Reading, name: str) -> bool:
    """Tell whether an ancestor is new, or is one whose reconstruction has only begun."""
    sets = reading.corpus.sets
    if name not in sets or any(form.language == name for form, _ in reading.proposed):
        return True
    counts = Counter(one for language in sets.keys() - {name} for one in sets[language])
    is_begun = 2 * len(sets[name]) < sum(count > 1 for count in counts.values())
    return is_begun and (name in reading.asked or bool(star_of(reading, name)))


def _proposed(reading: Reading, name: str, config: Config) -> list[Form]:
    """Return a proto-form for each set of two languages or more that has none."""
    corpus = reading.corpus
    ancestor.check_new_name(corpus, name)
    if corpus.listed is not None:
        raise JaxcogError("Pair files have no sets to reconstruct. Name a language with --from.")
    sets: dict[tuple[str, ...], dict] = {}
    glosses, earlier = {f.set: f.gloss for f in corpus.forms}, {f.set for f, _ in reading.proposed}
    for form in corpus.forms:
        sets.setdefault((form.set, form.part), {}).setdefault(form.language, form.phones)
    sets = {
        k: one
        for k, one in sets.items()
        if len(one) > 1 and name not in one and k[0] not in earlier
    }
    if not sets:
        return []
    system, _ = ancestor.comparative_systems(corpus, name, config, corpus)
    (found,) = system.predictor.search([[Query(one, name) for one in sets.values()]], config.beam)
    return [
        Form(name, beam[0].phones, own, glosses[own], part)
        for (own, part), beam in zip(sets, found)
        if beam
    ]
