"""Write the linguist's page: correspondences, aligned sets, predictions and doubts."""

from pathlib import Path
from typing import Any

from jaxcog.comparative.finding import find_rules, source_of
from jaxcog.comparative.patterns import find_patterns
from jaxcog.comparative.rows import EVIDENCE
from jaxcog.data.corpus import Form
from jaxcog.filling.fill import Filling
from jaxcog.filling.rows import DoubtfulForm
from jaxcog.filling.sets import Member, aligned_sets
from jaxcog.filling.sheets import percent
from jaxcog.reporting.html import check_page, render
from jaxcog.reporting.ownership import write_stamped
from jaxcog.reporting.sound_tables import SIGNS, by_sound, change

DOUBTS_SHARE, FEWEST_DOUBTS = 0.1, 20


class LinguistPage:
    """Making a `LinguistPage` checks what it can. It is written once the gaps are filled."""

    def __init__(self, filling: Filling, out: Path, source: str | None, force: bool) -> None:
        check_page(out, force)
        self.filling, self.out, self.force = filling, out, force
        source = source or source_of(filling.reading, filling.evidence, filling.config.ancestor)
        self.rules = find_rules(filling.evidence, source, None)

    def write(self) -> None:
        filling, rules = self.filling, self.rules
        filled, corpus, sets = filling.filled, filling.reading.corpus, list(aligned_sets(filling))
        doubts = filled.doubts[: max(FEWEST_DOUBTS, round(DOUBTS_SHARE * len(filled.doubts)))]
        data = {
            "rules": [
                [sound, [[{**rule, "change": change(rule)} for rule in cell] for cell in row]]
                for sound, row in by_sound(rules).items()
            ],
            "sets": [
                one._asdict() | {"members": list(map(self._member, one.members))} for one in sets
            ],
            "doubts": list(map(self._doubt, doubts)),
            "patterns": [
                [str(times), *(sounds.get(n, "") for n in corpus.languages), ", ".join(names[:5])]
                for sounds, times, names in find_patterns(filling.evidence)
            ],
        }
        content = render(
            "linguist",
            Path(filling.name).name or filling.name,
            data,
            summary=f"{len(corpus.forms):,} attested forms in {len(corpus.languages)} languages "
            f"and {len(sets):,} cognate sets, and {len(filled):,} predicted forms.",
            example=f"a gloss, a form, {rules.targets[0]}, t > k",
            languages=list(corpus.languages),
            source=rules.source,
            targets=rules.targets,
            signs=SIGNS,
            evidence=EVIDENCE,
        )
        check_page(self.out, self.force)
        write_stamped(self.out, content)
        filled.files.append(self.out)

    def _spelt(self, language: str, phones: str) -> str:
        return self.filling.evidence.spelt(Form(language, tuple(phones.split()), ""))

    def _member(self, member: Member) -> dict[str, Any]:
        form, aligned, row = member
        shown = {"language": form.language, "form": self.filling.evidence.spelt(form)}
        if not row:
            return shown | {"aligned": aligned}
        others = [f"{self._spelt(row.variety, f)} ({p:.0%})" for f, p in row.alternatives.items()]
        lines = [*row.reason.lines(), f"Alternatives: {', '.join(others) or 'none'}"]
        predicted = {"confidence": percent(row.confidence), "least_sure": row.reason.least_sure}
        return shown | {"aligned": aligned, "predicted": predicted | {"lines": lines}}

    def _doubt(self, row: DoubtfulForm) -> list[str]:
        forms = (self._spelt(row.variety, form) for form in (row.form, row.expected))
        cognates = ", ".join(f"{n} {self._spelt(n, form)}" for n, form in row.source_forms.items())
        place = str(row.rank), row.cell, row.set, row.gloss, row.variety
        return [*place, *forms, row.odd_phone, f"{row.surprise:.1f}", cognates]
