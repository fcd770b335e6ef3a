"""Write the linguist's page: correspondences, laws, aligned sets, predictions and doubts."""

from collections import defaultdict
from pathlib import Path
from typing import Any

from jaxcog.comparative.correspondences.finding import find_rules, source_of, star_of
from jaxcog.comparative.correspondences.patterns import find_patterns
from jaxcog.comparative.correspondences.rows import EVIDENCE
from jaxcog.comparative.laws.rows import Derivation
from jaxcog.comparative.wordlist import evidence_of
from jaxcog.data.corpus import Form
from jaxcog.filling.fill import Filling
from jaxcog.filling.history import History
from jaxcog.filling.rows import DoubtfulForm, FilledForm
from jaxcog.filling.sets import Member, aligned_sets
from jaxcog.filling.sheets import percent
from jaxcog.reading.draft import DETECTED
from jaxcog.reporting import law_files
from jaxcog.reporting.html import check_page, render
from jaxcog.reporting.ownership import write_stamped
from jaxcog.reporting.sound_tables import SIGNS, SUPPORT, by_sound, change, pattern_row, starred

DOUBTS_SHARE, FEWEST_DOUBTS = 0.1, 20
LAW_STEPS = 200_000  # for all the daughters together


class LinguistPage:
    """Making a `LinguistPage` checks what it can. It is written once the gaps are filled."""

    def __init__(self, filling: Filling, out: Path, source: str | None, force: bool) -> None:
        check_page(out, force)
        self.filling, self.out, self.force = filling, out, force
        reading, named = filling.reading, filling.config.ancestor
        self.evidence = evidence_of(reading) if reading.proposed else filling.evidence
        self.rules = find_rules(
            self.evidence,
            source or source_of(reading, self.evidence, named),
            None,
            with_rare=True,
        )
        self.history = History(reading, filling.config, source)
        self.starred = {name for name in self.evidence.corpus.languages if star_of(reading, name)}

    def write(self) -> None:
        filling, rules, history = self.filling, self.rules, self.history
        filled, corpus = filling.filled, self.evidence.corpus
        sets = list(aligned_sets(filling, self.evidence))
        doubts = filled.doubts[: max(FEWEST_DOUBTS, round(DOUBTS_SHARE * len(filled.doubts)))]
        laws, derived = self._laws([member.form for one in sets for member in one.members])
        star = "*" * (rules.source in self.starred)
        data = {
            "rules": [
                [
                    starred(sound, star),
                    [[{**r, "change": change(r)} for r in cell] for cell in row],
                ]
                for sound, row in by_sound(rules).items()
            ],
            "laws": laws,
            "sets": [
                one._asdict()
                | {"members": [self._member(m) | {"derived": derived[m.form]} for m in one.members]}
                for one in sets
            ],
            "field": list(map(self._to_ask, sorted(filled, key=lambda row: row.variety))),
            "doubts": list(map(self._doubt, doubts)),
            "patterns": [
                pattern_row(one, corpus.languages) for one in find_patterns(self.evidence)
            ],
            "example": self._example(star),
        }
        content = render(
            "linguist",
            Path(filling.name).name or filling.name,
            data,
            summary=self._summary(len(sets)),
            languages=list(corpus.languages),
            source=rules.source,
            targets=rules.targets,
            ancestor=history.source,
            notes=[note for note in history.notes if note != DETECTED],
            signs=SIGNS,
            law_signs=law_files.SIGNS,
            support=SUPPORT,
            evidence=EVIDENCE,
        )
        check_page(self.out, self.force)
        write_stamped(self.out, content)
        filled.files.append(self.out)

    def _laws(self, forms: list[Form]) -> tuple[list[Any], dict[Form, list[Derivation]]]:
        """Return every daughter's laws, and each form's derivations from its set's ancestors."""
        history, rows, derived = self.history, [], defaultdict(list)
        for name in history.daughters:
            account = history.account(name)
            laws = account.search().laws(most_steps=LAW_STEPS // len(history.daughters))
            for row, reach in zip(history.explain(account, laws), account.reach(laws)):
                counts = map(str, (row.number, row.law, row.mends, row.spoils))
                rows.append([[name, *counts, "; ".join(row.examples[:2])], *reach])
            for form, one in history.follow(account, laws, forms):
                derived[form].append(one)
        return rows, derived

    def _summary(self, sets: int) -> str:
        reading, predicted = self.filling.reading, len(self.filling.filled)
        corpus = reading.corpus
        proto = sum(form.language in self.starred for form in corpus.forms)
        text = f"{len(corpus.forms) - proto:,} attested forms"
        text += f" in {len({*corpus.languages} - self.starred)} languages, "
        text += f"{proto:,} reconstructed forms, " * bool(proto)
        text += f"and {predicted:,} predicted forms, in {sets:,} cognate sets."
        return text + f" {DETECTED}" * reading.is_detected

    def _example(self, star: str) -> str:
        """Return things to search for that this data has."""
        changes = [
            rule for rule in self.rules if rule["from"] != rule["to"] and rule["from"] != "∅"
        ]
        commonest = sorted(changes, key=lambda rule: -rule["count"])[:1]
        glosses = [form.gloss for form in self.filling.reading.corpus.forms if form.gloss][:1]
        found = (
            *glosses,
            self.rules.targets[0],
            *(f"{star}{r['from']} > {r['to']}" for r in commonest),
        )
        return ", ".join(found)

    def _spelt(self, language: str, phones: str) -> str:
        form = Form(language, tuple(phones.split()), "")
        return "*" * (language in self.starred) + self.filling.evidence.spelt(form)

    def _alternatives(self, row: FilledForm) -> str:
        forms = (
            f"{self._spelt(row.variety, f)} ({percent(p)})" for f, p in row.alternatives.items()
        )
        return ", ".join(forms).replace(" (unknown)", "")

    def _member(self, member: Member) -> dict[str, Any]:
        form, aligned, row = member
        spelt = self._spelt(form.language, " ".join(form.phones))
        spelt += " (proposed)" * (form in self.evidence.proposed)
        shown = {"language": form.language, "form": spelt, "aligned": aligned}
        if not row:
            return shown
        lines = [*row.reason.lines(), f"Alternatives: {self._alternatives(row) or 'none'}"]
        predicted = {"confidence": percent(row.confidence), "least_sure": row.reason.least_sure}
        return shown | {"predicted": predicted | {"lines": lines}}

    def _to_ask(self, row: FilledForm) -> list[str]:
        form = self._spelt(row.variety, row.prediction)
        return [
            row.variety,
            row.set,
            row.gloss,
            form,
            percent(row.confidence),
            self._alternatives(row),
        ]

    def _doubt(self, row: DoubtfulForm) -> list[str]:
        forms = (self._spelt(row.variety, form) for form in (row.form, row.expected))
        cognates = ", ".join(f"{n} {self._spelt(n, form)}" for n, form in row.source_forms.items())
        sheets = self.filling.reading.decisions.sheets.values()
        cell = f"{', '.join(sheets)}!{row.cell}" if len(sheets) == 1 and row.cell else row.cell
        place = str(row.rank), cell, row.set, row.gloss, row.variety
        return [*place, *forms, row.odd_phone, f"{row.surprise:.1f}", cognates]
