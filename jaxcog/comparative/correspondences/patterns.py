"""LingRex clusters the columns of the aligned sets into patterns over all languages (List 2019)."""

from jaxcog.comparative.classes import kind_of
from jaxcog.comparative.correspondences.evidence import Evidence
from jaxcog.comparative.correspondences.rows import Pattern
from jaxcog.data.corpus import Form
from jaxcog.data.phones import GAP, sounds_of
from jaxcog.data.sound_classes import lingpy

MOST_FORMS = 3000  # of the fullest sets, since clustering takes quadratic time
FEWEST_SITES = 3


def find_patterns(evidence: Evidence) -> list[Pattern]:
    """Return the patterns that recur, the most frequent first."""
    corpus, sets = evidence.corpus, dict[str, dict[str, Form]]()
    for form in corpus.forms:
        if sounds_of(form.phones):
            sets.setdefault(form.set, {}).setdefault(form.language, form)
    names = sorted((name for name in sets if len(sets[name]) > 1), key=lambda n: -len(sets[n]))
    # LingRex gives some signs a meaning of their own, so it gets only numbers.
    phones = sorted({phone for form in corpus.forms for phone in form.phones})
    code = {phone: f"p{index}" for index, phone in enumerate(phones)} | {GAP: "-"}
    rows = [["doculect", "concept", "cogid", "tokens", "alignment", "structure"]]
    for number, name in enumerate(names, 1):
        if len(rows) > MOST_FORMS:
            break
        forms = list(sets[name].values())
        for form, row in zip(forms, evidence.aligned_set(forms)):
            own, language = sounds_of(form.phones), f"l{corpus.languages.index(form.language)}"
            words = [code[p] for p in own], [code[p] for p in row], [kind_of(p) or "T" for p in own]
            rows.append([language, f"c{number}", number, *words])  # type: ignore[list-item]
    if not names:
        return []
    with lingpy():
        from lingrex.copar import CoPaR

        found = CoPaR(dict(enumerate(rows)), ref="cogid", minrefs=2, transcription="concept")
        found.get_sites()
        found.cluster_sites()
    phone_of = {value: phone for phone, value in code.items()}
    patterns = []
    for (_, sounds), sites in found.clusters.items():
        by_number = sorted(
            (int(language[1:]), sound) for language, sound in zip(found.cols, sounds)
        )
        own_sounds = {corpus.languages[i]: phone_of[s] for i, s in by_number if s in phone_of}
        own_sets = list(dict.fromkeys(names[number - 1] for number, _ in sites))
        support = {n: sum(n in sets[name] for name in own_sets) for n in own_sounds}
        patterns.append(Pattern(own_sounds, len(sites), own_sets, support))
    return sorted((p for p in patterns if p.times >= FEWEST_SITES), key=lambda p: -p.times)
