import itertools
import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import hypergeom

import jaxcog
from benchmarks.sound_laws import judge, planted
from jaxcog.comparative.correspondences.contexts import surprise
from jaxcog.comparative.correspondences.evidence import Evidence
from jaxcog.comparative.correspondences.patterns import clustered
from jaxcog.comparative.correspondences.reasons import reason_for
from jaxcog.comparative.reflexes.regularity import Regularity
from jaxcog.data.phones import GAP, canonical
from jaxcog.data.sound_classes import likeness, lingpy, sound_class

STEMS = [a + b for a in ("pa", "mu", "lo", "se", "ni") for b in ("ma", "lu", "no", "pe")]


def with_palatals():
    """In B, t is tʃ before i, h is lost, and r gets an e before it at a word's start."""
    changes = {"ti": "t͡ʃi", "ta": "ta", "tu": "tu", "te": "te", "ha": "a", "ra": "era"}
    rows = [(f"*{old}{stem}", new + stem) for old, new in changes.items() for stem in STEMS]
    rows += [(f"*{stem}ra", f"{stem}ra") for stem in STEMS] + [("*tisasa", "tisasa")]
    return [{"Gloss": f"w{i}", "Old": a, "B": b, "C": a[1:]} for i, (a, b) in enumerate(rows)]


def stated(rules):
    return {f"{r['from']} > {r['to']} / {r['context']}".strip("/ "): r for r in rules}


def test_a_change_has_its_context_count_examples_and_exceptions():
    rules = jaxcog.correspondences(with_palatals(), target="b")
    found = stated(rules)
    assert rules.source == "Old"  # by its stars
    assert {name for name, rule in found.items() if rule["from"] != rule["to"]} == {
        "t > t͡ʃ / _ i",
        "h > ∅",
        "∅ > e / # _ r",
    }
    palatal = found["t > t͡ʃ / _ i"]
    assert (palatal["count"], palatal["total"], found["t > t"]["count"]) == (20, 21, 60)
    assert palatal["exceptions"] == ["tisasa > tisasa ‘w140’"]
    assert palatal["examples"][0] == "tipama > t͡ʃipama ‘w0’"


def test_a_lost_morpheme_an_ending_and_one_word_make_no_rule():
    rows = [(f"fa-fi{stem}", f"fi{stem}") for stem in STEMS[:6]] + [("mawawawa", "mamamama")]
    rows += [(f"{stem}us", f"{stem}u") for stem in STEMS] + [
        (f"{s}ns", f"{s}nte") for s in STEMS[:8]
    ]
    rules = jaxcog.correspondences([{"Old": a, "B": b} for a, b in rows], "Old")
    assert {(r["from"], r["to"]) for r in rules if r["from"] != r["to"] or r["exceptions"]} <= {
        ("s", GAP),
        ("s", "s"),
    }


def test_a_pattern_shows_each_language_s_own_support(tmp_path):
    rows = [row | {"C": row["C"] * (number < 2)} for number, row in enumerate(with_palatals())]
    rules = jaxcog.correspondences(rows, "Old", patterns=True, out=tmp_path / "a.tsv")
    (palatal,) = (one for one in rules.patterns if one.sounds.get("B") == "t͡ʃ")
    assert (
        palatal.support == {"Old": 20, "B": 20, "C": 2}
        and "\tt (2)\t" in (tmp_path / "a.tsv").read_text()
    )


def test_planted_changes_are_found_and_few_contexts_are_made_up():
    found, planted_laws, spurious, contexts = map(
        sum, zip(*(judge(s, 300, 0.03) for s in range(6)))
    )
    assert found >= 0.9 * planted_laws and spurious <= 0.05 * contexts


def test_a_change_that_strikes_by_chance_gets_no_context():
    corpus, laws = planted(0, 300, noise=0.25)
    changed = {law.phone for law in laws}
    rules = jaxcog.correspondences(corpus, "A", "B")
    assert not [rule for rule in rules if rule["context"] and rule["from"] not in changed]


def test_the_textbook_changes_from_proto_polynesian_come_out(shared):
    rules = jaxcog.correspondences(shared / "polynesian" / "sets.tsv")
    found = {
        (r["target"], r["from"], r["to"]) for r in rules if r["share"] > 0.8 and not r["context"]
    }
    hawaiian = {("Hawaiian", *change) for change in ("tk", "kʔ", "ŋn")}
    assert found >= hawaiian | {("Samoan", "k", "ʔ"), ("Maori", "l", "r")}


def test_the_command_prints_rules_a_table_patterns_and_json(cli, tmp_path):
    jaxcog.convert(jaxcog.read_corpus(with_palatals()), path := tmp_path / "sets.tsv")
    one = cli("correspondences", path, "--from", "Old", "--to", "B")[1]
    assert "t > t͡ʃ / _ i  (20 of 21, 95%)" in one and "but t i s a s a >" in one
    table = cli("correspondences", path, "--from", "Old")[1].splitlines()
    assert table[0].split() == ["Old", "B", "C"]
    assert ["h", "∅", "(20/20)", "h", "(20/20)"] in [line.split() for line in table]
    rules = json.loads(cli("correspondences", path, "--from", "Old", "--json")[1])
    assert rules == jaxcog.correspondences(path, "Old")
    patterns = json.loads(cli("correspondences", path, "--patterns", "--json")[1])
    assert {"Old": "t", "B": "t͡ʃ", "C": "t"} in [p["sounds"] for p in patterns if p["times"] == 20]
    for wrong, message in (("Z", "Unknown language 'Z'"), ("Old", "two different")):
        code, _, err = cli("correspondences", path, "--from", "Old", "--to", wrong)
        assert code == 2 and message in err


def test_a_reason_has_an_attested_parallel_for_each_phone_but_the_least_sure():
    evidence = Evidence(jaxcog.read_corpus(with_palatals()))
    reason = reason_for(evidence, {"Old": tuple("tihamu")}, "B", ("t͡ʃ", "i", "a", "p", "u"))
    assert reason.aligned == {"B": ["t͡ʃ", "i", GAP, "a", "p", "u"], "Old": list("tihamu")}
    assert reason.phones[0][:5] == ("t͡ʃ", "Old", "t > t͡ʃ / _ i", 20, 21)
    assert reason.lines()[reason.least_sure] == "p (least sure): no parallel"
    assert reason.lines()[-1].startswith("lost: Old h > ∅, 20 of 20, as in ha")
    assert "not the network's workings" in str(reason)


def test_predict_explains_each_row(run, cli):
    word = " ".join(run.corpus.words("L0")[0])
    asked = "predict", run.path, "--from", "L0", "--n-best", 2, "--explain", "", word
    rows = json.loads(cli(*asked, "--json")[1])
    assert len(rows) == 4
    for row in rows:
        assert " ".join(one["phone"] for one in row["reason"]["phones"]) == row["prediction"]
        assert list(row["reason"]["aligned"]) == [row["target"], "L0"]
    assert cli(*asked)[1].count("(least sure)") == 4


@pytest.mark.parametrize("typo", ["tapuma", "tapma", "taspama", "tapaam"])
def test_a_slip_is_irregular_and_is_mended(typo):
    rows = with_palatals()
    rows[20]["B"] = typo
    regularity = Regularity(Evidence(jaxcog.read_corpus(rows)))
    cognates = dict.fromkeys(["Old", "C"], tuple("tapama"))
    (odd,) = regularity.corrections(cognates, "B", tuple(typo), 1)
    word = tuple("tapalu")
    (sound,) = regularity.corrections(dict.fromkeys(cognates, word), "B", word, 1)
    assert odd.word == tuple("tapama") and odd.gain > 0 > sound.gain


def test_textbook_changes_from_latin_come_out_of_the_bundled_data():
    rules = jaxcog.correspondences(source="la", languages="es,it")
    found = {(rule["target"], rule["from"], rule["to"]) for rule in rules}
    assert found >= {("es", "t", "ð"), ("es", "∅", "e"), ("it", "k", "tʃ")}
    assert ("es", "s", "t") not in found


def test_the_latex_table_has_stars_italics_and_the_rare_sounds(tmp_path):
    stems = ["ama", "ana", "ima", "uni", "umu", "ina", "amu", "ani", "una", "imi", "afu"]
    rows = [{"Old": f"*t{stem}", "East": f"k{stem}", "West": f"t{stem}"} for stem in stems]
    jaxcog.correspondences(rows, out=tmp_path / "a.tex")
    lines = (tmp_path / "a.tex").read_text(encoding="utf-8").splitlines()
    assert r"{}Old & East & West \\" in lines
    assert r"{}\textit{*t} & \textit{k} (11/11) & \textit{t} (11/11) \\" in lines
    assert r"{}\textit{*f} & \textit{f} (1/1) & \textit{f} (1/1) \\" in lines


def test_two_reflexes_are_not_each_other_s_exceptions_and_a_likely_condition_is_shown():
    rounded, other = ["ona", "umi", "ola", "uni", "omu", "ula", "ima"], ["ana", "ema", "ila", "ami"]
    other += ["ena", "ini", "alu", "emu", "una"]
    rows = [(f"f{s}", f"h{s}") for s in rounded] + [(f"f{s}", f"f{s}") for s in other]
    rows += [("fele", "vele"), *((f"s{s}", f"s{s}") for s in other[:5])]
    rows += [("sona", "ʃona"), ("sami", "ʃami")]
    rules = jaxcog.correspondences([{"Old": a, "New": b} for a, b in rows], "Old")
    found = {(rule["from"], rule["to"]): rule for rule in rules}
    assert found["f", "h"]["exceptions"] == found["f", "f"]["exceptions"] == ["fele > vele"]
    assert not found["f", "h"]["context"] and "vowel]" in found["f", "h"]["tendency"]
    assert (found["s", "ʃ"]["count"], found["s", "ʃ"]["total"]) == (2, 7)


def test_a_rare_sound_gets_no_reflex_from_a_word_that_is_irregular_elsewhere(tmp_path):
    rows = [(f"t{stem}", f"k{stem}") for stem in STEMS] + [("fama", "hama"), ("wono", "sili")]
    jaxcog.correspondences([{"Old": a, "New": b} for a, b in rows], "Old", out=tmp_path / "a.tsv")
    listed = [line.split("\t")[:2] for line in (tmp_path / "a.tsv").read_text().splitlines()]
    assert ["f", "h"] in listed and "w" not in [row[0] for row in listed]


def test_the_table_of_etymologies_marks_irregular_reflexes(tmp_path):
    rules = jaxcog.correspondences(with_palatals(), etymologies=True, out=tmp_path / "a.tex")
    lines = (tmp_path / "a.tex").read_text(encoding="utf-8").splitlines()
    assert r"{}\textit{*tipama} & ‘w0’ & \textit{t͡ʃipama} & \textit{tipama} \\" in lines
    odd = [row.form for row in rules.etymologies if not row.reflexes["B"][0][1]]
    assert odd == ["tisasa"] and len(rules.etymologies) == 141


@given(st.data())
def test_fisher_s_test_is_scipy_s(data):
    total = data.draw(st.integers(1, 3000))
    drawn, wanted = (data.draw(st.integers(1, total)) for _ in "ab")
    hits = data.draw(st.integers(max(1, drawn + wanted - total), min(drawn, wanted)))
    expected = -hypergeom.logsf(hits - 1, total, wanted, drawn)
    assert surprise(hits, drawn, wanted, total) == pytest.approx(expected, abs=1e-6)


@given(st.lists(st.tuples(*[st.integers(0, 4)] * 4), min_size=1, max_size=30, unique=True))
def test_a_pattern_has_just_the_sounds_of_its_columns(columns):
    patterns, labels = clustered(np.array(columns), [1] * len(columns))
    for label, pattern in enumerate(patterns.tolist()):
        own = [column for column, its in zip(columns, labels) if its == label]
        assert [{*sounds} - {0} for sounds in zip(*own)] == [{sound} - {0} for sound in pattern]


def test_columns_that_lack_a_language_join_the_pattern_that_they_fit():
    patterns, labels = clustered(np.array([[2, 3, 0], [2, 3, 4], [0, 3, 5], [2, 0, 4]]), [1] * 4)
    assert [patterns[label].tolist() for label in labels] == [[2, 3, 4]] * 2 + [
        [0, 3, 5],
        [2, 3, 4],
    ]


def test_sound_classes_and_their_scores_are_lingpy_s():
    corpus = jaxcog.read_corpus()
    phones = {phone for name in corpus.languages for phone in corpus.inventory(name)}
    phones = sorted(phones | {"ˈa", "ⁿd", "ʰt", "t͡sʰ", "⁵⁵", "+", "ǃ", "☃"})
    with lingpy() as library:
        model, of = library.rc("sca"), library.sequence.sound_classes.token2class
        classes = [of(canonical(phone), model) for phone in phones]
    assert list(map(sound_class, phones)) == classes
    for (a, x), (b, y) in itertools.combinations(zip(phones, classes), 2):
        assert "0" in (x, y) or likeness(a, b) == max(model.scorer[x, y] / 5 - 0.3, -4)
