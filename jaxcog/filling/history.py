"""Choose the ancestor that sound laws start from. Where the data has none, propose one."""

import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from jaxcog.comparative.correspondences.finding import ancestor_in
from jaxcog.comparative.laws.account import Account
from jaxcog.comparative.laws.notation import Law, parse_laws
from jaxcog.comparative.laws.rows import Laws
from jaxcog.config import Config
from jaxcog.data.corpus import Corpus, Direction, Form
from jaxcog.data.names import one_of, spelt_as_in
from jaxcog.data.phones import SEGMENTED, clean, read_input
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
        self.source = spelt_as_in(corpus.languages, named)
        if self.source not in corpus.languages:
            corpus = _with_proposed(corpus, self.source, config)
            self.notes.append(
                f"The data has no ancestor, so the {self.source} forms are those that "
                "`reconstruct` proposes. To start from one of its languages, name it with --from."
            )
        self.corpus, others = corpus, [name for name in corpus.languages if name != self.source]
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
        return Account(self.corpus, Direction(self.source, target))

    def read(self, rules: str | os.PathLike | Sequence[str], account: Account) -> list[Law]:
        if not isinstance(rules, str | os.PathLike):
            return parse_laws(rules, account.inventory, "The laws")
        return parse_laws(read_lines(Path(rules)), account.inventory, rules)

    def explain(self, account: Account, laws: Sequence[Law], words: Sequence[str] = ()) -> Laws:
        """Return the laws with their evidence, and the derivations of some typed words."""
        notation = self.corpus.notation.get(self.source, SEGMENTED)
        typed = [read_input(clean(w), notation, account.inventory, stress=True) for w in words]
        found = account.of(laws, typed)
        found.notes = self.notes
        return found


def _with_proposed(corpus: Corpus, name: str, config: Config) -> Corpus:
    """Add a proto-form to each set of two languages or more."""
    ancestor.check_new_name(corpus, name)
    if corpus.listed is not None:
        raise JaxcogError("Pair files have no sets to reconstruct. Name a language with --from.")
    sets: dict[tuple[str, ...], dict] = {}
    glosses = {form.set: form.gloss for form in corpus.forms}
    for form in corpus.forms:
        sets.setdefault((form.set, form.part), {}).setdefault(form.language, form.phones)
    sets = {key: one for key, one in sets.items() if len(one) > 1}
    system, _ = ancestor.comparative_systems(corpus, name, config, corpus)
    (found,) = system.predictor.search([[Query(one, name) for one in sets.values()]], config.beam)
    forms = [
        Form(name, beam[0].phones, own, glosses[own], part)
        for (own, part), beam in zip(sets, found)
        if beam
    ]
    notation = corpus.notation | {name: next(iter(corpus.notation.values()), SEGMENTED)}
    languages = name, *corpus.languages
    return replace(corpus, languages=languages, forms=(*forms, *corpus.forms), notation=notation)
