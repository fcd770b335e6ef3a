"""A law is obeyed as its writer means it, or else refused with its line and column."""

import contextlib
import shutil
import subprocess

import numpy as np
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

import jaxcog
from jaxcog import JaxcogError
from jaxcog.comparative.correspondences.evidence import Evidence
from jaxcog.comparative.laws.account import Account
from jaxcog.comparative.laws.cascade import derivations
from jaxcog.comparative.laws.foma import as_foma
from jaxcog.comparative.laws.notation import parse_laws
from jaxcog.comparative.laws.sounds import unstressed
from jaxcog.data.corpus import Direction
from tests.support import INPUTS

INVENTORY = ["p", "t", "k", "b", "s", "tʃ", "ʃ", "l", "r", "n", "a", "ˈa", "e", "i", "aː", "o"]
CASES = [
    ("k > s / _ [front vowel]", "k i k a k e", "s i k a s e"),
    ("k→tʃ/_{i,e}", "k i k a", "tʃ i k a"),
    ("[voiceless stop] > [voiced] / V_V", "p a t a k a", "p a d a ɡ a"),
    ("p, t > b, d / _ #", "p a t", "p a d"),
    ("0 -> e / # _ sC", "s t a s t a", "e s t a s t a"),
    ("∅ > a / C _ #", "t a t", "t a t a"),
    ("[unstressed vowel] > ∅ / ˈV C₀ _ C V", "k a l ˈa t i r a", "k a l ˈa t r a"),
    ("ˈa > j e / _ $", "p ˈa t r a n", "p j ˈe t r a n"),
    ("a > e / _ $", "a r t a", "a r t e"),
    ("l > w / _ $", "a l t a l a l", "a w t a l a w"),
    ("V > [nasal] / _ N {C, #}", "a n a n", "a n ã n"),
    ("[long] > [short]", "aː t", "a t"),
    ("kt > tʃ", "o k t o t ʃ", "o tʃ o t ʃ"),
    ("t t > t", "t t t", "t t"),
    ("a > o / a _", "a a a", "a o o"),
    ("e > i / _ (C) i", "e i e t i e t t i", "i i i t i e t t i"),
    ("[+cons -son] > ∅ / _ #  // a comment", "l a t", "l a"),
    ("[t] > [d]", "t a", "d a"),
    ("[p t] > [b d] / _ a", "p a t a t", "b a d a t"),
    ("t > d / _ V  # stops", "t a t", "d a t"),
    ("t > d # stops", "t a t", "d a d"),
    ("t > d  // mends 2, spoils 0: ta > da ‘go_up’", "t a", "d a"),
    ("o > i // _ r", "o r o", "o r i"),
    ("o > i / C _ // t _, _ #  // not after t", "t o p o p o", "t o p i p o"),
    ("k > s / _ i, a _ #", "k i k a k", "s i k a s"),
    ("k > s / _ i | _ e", "k i k e k a", "s i s e k a"),
    ("k > s / _ i, e", "k i k e k a", "s i s e k a"),
    ("t > s / _ !V", "t a t k a t", "t a s k a s"),
    ("a > e / !{p, t} _", "p a k a", "p a k e"),
    ("Stop = p, t, k\nStop > s / _ Stop", "a k t", "a s t"),
    ("P = p t\nB = b d\nP > B / V_V", "a p a t a", "a b a d a"),
    ("front = {i, e}\nk > s / _ @front", "k e k a", "s e k a"),
    ("o > i / _ {n t, s}", "o n o n t o s", "o n i n t i s"),
    ("{k t, s, t} > {tʃ, ∅, r}", "k t a s t", "tʃ a r"),
    ("C₁ r > r C₁", "a t r a", "a r t a"),
    ("V1 C2 > C2 V1 / _ #", "t ˈa l", "t l ˈa"),
    ("C₁ > C₁ C₁ / ˈV _ V", "ˈa t a t a", "ˈa t t a t a"),
    ("C₁ C₁ > C₁ː", "a t t a t k", "a tː a t k"),
    ("k > C₁ / _ C₁", "a k t a k s", "a t t a s s"),
    ("∅ > V₁ / V₁ C _ #", "t o p", "t o p o"),
    ("t > ∅ // V₁ _ V₁", "a t a t o", "a t a o"),
    ("N > [αplace] / _ C[αplace]", "n p a n k a n t", "m p a ŋ k a n t"),
    ("[obstruent] > [αvoiced] / _ [obstruent αvoiced]", "s b a b t", "z b a p t"),
    ("C > Cʲ / _ i", "t i t a", "tʲ i t a"),
    ("V N > Ṽ / _ #", "ˈa n ˈa n", "ˈa n ˈã"),
    ("Vː > V", "aː t", "a t"),
    ("k > s / V[long] _", "aː k a k", "aː s a k"),
    ("t > ∅ / V[stop] _", "a p t", "a p"),
    ("[mid vowel] > [high]", "é t òː", "í t ùː"),
    ("[voiceless stop] > [fricative]", "p t k", "ɸ θ x"),
    ("[stop] > [voiced]", "tʰ pʷ", "dʰ bʷ"),
    ("V > [stressed] / # C* _", "t a t a", "t ˈa t a"),
    ("[high vowel] > [glide] / _ V", "i a", "j a"),
    ("t > s / $ _", "a t k a t a", "a t k a s a"),
    ("V a > e", "p i a a", "p e a"),
]


def parsed(*lines):
    return parse_laws("\n".join(lines).split("\n"), INVENTORY, "laws.txt")


@pytest.mark.parametrize(("law", "word", "expected"), CASES)
def test_a_law_does_what_it_says_whatever_other_words_there_are(law, word, expected):
    laws = parsed(law)
    for others in ([], [(*INVENTORY, "ɸ", "ɪ", "ʒ")]):
        assert " ".join(derivations(laws, [tuple(word.split()), *others])[-1][0]) == expected
    assert parsed(str(laws[0])) == laws


@pytest.mark.parametrize(
    ("law", "column", "message"),
    [
        ("k s", 4, "one arrow"),
        ("k > s > t", 7, "one arrow"),
        ("k > s / i", 9, "one _"),
        ("k > s / _ [frnt vowel]", 12, "'frnt' is no sound"),
        ("∅ > e", 1, "insertion needs"),
        ("k > V", 5, "After the arrow"),
        ("{p, t} > {b, d, s}", 10, "as long"),
        ("k > s / _ {i", 13, "never closed"),
        ("-s > ∅", 1, "edge write #"),
        ("k > s / _ (i, e)", 13, "braces"),
        ("t > d / _ V # stops", 9, "Begin a comment with //"),
        ("k > C₁", 5, "not in the target"),
        ("a > e / _ . C", 11, "syllable"),
    ],
)
def test_a_faulty_law_names_its_line_and_column(law, column, message):
    with pytest.raises(JaxcogError, match=f"laws.txt, line 2, column {column}: .*{message}"):
        parsed("# Mine", law)


@given(
    st.lists(st.sampled_from("ptka"), max_size=6), st.sampled_from("pta#"), st.sampled_from("pta#")
)
def test_a_law_equals_a_plain_loop(word, left, right):
    edged = ["#", *word, "#"]
    expected = [
        "s" if around == (left, "t", right) else around[1]
        for around in zip(edged, edged[1:], edged[2:])
    ]
    found = derivations(parsed(f"t > s / {left} _ {right}"), [tuple(word), ("t",), tuple(word)])
    assert found[-1][0] == found[-1][2] == tuple(expected)


SOUNDS = ["p", "t", "s", "r", "a", "ˈa", "i", "aː", "V", "C", "N", "X", "[stop]", "!V", "{p, a}"]
AROUND = [*SOUNDS, "(C)", "C*", "$", "{a t, s}", "{V, #}", "V₁", "(r a)", "[αvoiced]"]
CHANGES = [
    *("∅ > a", "∅ > t i", "V a > e", "{a t, a, s} > {∅, i i, r}", "C₁ V₂ > V₂ C₁", "V₁ V₁ > V₁ː"),
    *("C > [voiced]", "V > [stressed]", "C > Cʲ", "C > [αvoiced]", "V₁ > ∅", "t > V₁"),
    *(f"{sound} > {result}" for sound in SOUNDS for result in ("∅", "i")),
]


def random_law(rng):
    def contexts():
        def side():
            return " ".join(rng.choice(AROUND, rng.choice(3, p=[0.4, 0.45, 0.15])))

        ends = (rng.choice(["", "#"], 2, p=[0.85, 0.15]) for _ in range(rng.integers(1, 3)))
        return ", ".join(f"{a} {side()} _ {side()} {z}" for a, z in ends)

    while True:
        text = f"{rng.choice(CHANGES)} / {contexts()}" + f" // {contexts()}" * (rng.random() < 0.3)
        with contextlib.suppress(JaxcogError):
            return parsed(text)[0]


@given(st.integers(0, 10**6))
def test_a_law_is_printed_as_it_is_read_again(seed):
    law = random_law(np.random.default_rng(seed))
    assert parsed(str(law)) == [law]


def by_foma(laws, words, folder):
    (folder / "laws.foma").write_text(as_foma(laws, INVENTORY), encoding="utf-8")
    run = {"cwd": folder, "capture_output": True, "encoding": "utf-8", "check": True}
    subprocess.run(["foma", "-e", "source laws.foma", "-e", "save stack laws.bin", "-s"], **run)
    text = "".join(" ".join(word) + "\n" for word in words)
    lines = subprocess.run(["flookup", "-i", "laws.bin"], input=text, **run).stdout.splitlines()
    return [tuple(line.split("\t")[1].split()) for line in lines if line]


@pytest.mark.skipif(not shutil.which("foma"), reason="foma is not installed")
@pytest.mark.parametrize("seed", range(12))
def test_foma_derives_the_same_forms_and_only_those(tmp_path, seed):
    rng = np.random.default_rng(seed)
    laws = [*parsed(*(case[0] for case in CASES[seed::12])), *(random_law(rng) for _ in range(4))]
    words = [tuple(rng.choice(INVENTORY, rng.integers(3, 8)).tolist()) for _ in range(300)]
    expected = derivations(laws, words, INVENTORY)[-1]
    assert by_foma(laws, words, tmp_path) == list(map(unstressed, expected))


SIGNS = [
    *AROUND,
    *"{}[]()#$*,/|_!=>∅0₁₀ʲːˈ\\.-@αVCt ",
    " > ",
    " / ",
    " // ",
    " _ ",
    "voiced",
    "\u0303",
]


def is_obeyed_or_refused(text):
    with contextlib.suppress(JaxcogError):
        laws = parsed(text)
        derivations(laws, [tuple(INVENTORY), ("t",)])
        assert parsed(*map(str, laws)) == laws


@settings(max_examples=400)
@given(
    st.sampled_from(CASES),
    st.lists(st.tuples(st.integers(0, 40), st.integers(0, 3), st.sampled_from(SIGNS)), max_size=3),
)
def test_no_line_gives_a_traceback(case, edits):
    text = case[0]
    for at, length, sign in edits:
        text = text[: at % len(text)] + sign + text[at % len(text) + length :]
    assume(text != case[0])
    is_obeyed_or_refused(text)


def test_words_that_grow_without_bound_are_refused():
    with pytest.raises(JaxcogError, match="over 256 phones"):
        derivations(parsed(*["a > a a"] * 40), [("p", "a")])


def test_the_report_derives_each_word_as_derive_does():
    table, rules = INPUTS / "laws" / "grimm.tsv", INPUTS / "laws" / "grimm.txt"
    options = {"cognates": "given", "rules": rules}
    unexplained = jaxcog.laws(table, "PIE", "PGmc", **options).unexplained
    asked = jaxcog.laws(table, "PIE", "PGmc", derive=[one.word for one in unexplained], **options)
    assert asked.derivations == unexplained
    brother = jaxcog.laws(table, "PIE", "PGmc", derive="ˈbʱ r aː t eː r", **options)
    assert brother.derivations[0].derived == "b r oː θ eː r"


@pytest.mark.parametrize("sign", ["C", "N", "S", "#", "{", "$", "0", "V"])
def test_a_sound_that_is_also_a_sign_gets_its_law_and_reads_back(sign, tmp_path):
    rng = np.random.default_rng(0)
    old = [
        [rng.choice(own) for _ in range(3) for own in ([*"ptkmn", sign], [*"aiu"])]
        for _ in range(80)
    ]
    forms = [
        jaxcog.Form(
            name,
            tuple(own if own != sign or name == "Old" else "s" for own in map(str, word)),
            str(n),
        )
        for n, word in enumerate(old)
        for name in ("Old", "New")
    ]
    corpus = jaxcog.Corpus(("Old", "New"), tuple(forms))
    found = jaxcog.laws(corpus, "Old", resamples=0, out=tmp_path / "laws.txt")
    assert (len(found), found.right) == (1, {"all": (80, 80)})
    assert jaxcog.laws(corpus, "Old", rules=tmp_path / "laws.txt") == found


def test_a_class_is_spelt_out_by_the_sounds_that_the_words_have_by_then():
    pairs = [("p a l a", "p a r a"), ("t i k a", "t i ɡ a"), ("m a t i", "m a d i")]
    forms = [
        jaxcog.Form(name, tuple(word.split()), str(index))
        for index, pair in enumerate(pairs)
        for name, word in zip("AB", pair)
    ]
    account = Account(Evidence(jaxcog.Corpus(("A", "B"), tuple(forms))), Direction("A", "B"))
    lines = ["p > f", "[voiceless stop] > [voiced] / V _ V", "[liquid] > r"]
    _, voicing, merger = account.reach(parse_laws(lines, account.inventory, "test"))
    assert voicing == ([("k", "ɡ"), ("t", "d")], {"[voiceless stop]": "k t"})
    assert merger == ([("l", "r")], {"[liquid]": "l"})
