import pytest

from jaxcog.analysis.mistakes import align, analyse
from jaxcog.data import phonology
from jaxcog.data.corpus import Direction
from jaxcog.data.phones import GAP
from jaxcog.predicting.answers import Answer


@pytest.mark.parametrize(
    "phones", ["b β", "p b", "g ɣ", "g ɡ", "e ɛ", "t tː", "k: kː", "ẽ e", "tʃ dʒ", "r ɾ", "i ɪ"]
)
def test_close_phones(phones):
    assert phonology.is_close(*phones.split())


@pytest.mark.parametrize("phones", ["b v", "b a", "i u", "i j", "p n", "k s", "⁵⁵ ²¹", "a ∅"])
def test_phones_that_are_not_close(phones):
    assert not phonology.is_close(*phones.split())


def test_classes_follow_the_ipa_chart():
    assert [phonology.vowel_pole(p) for p in ["i", "ɛ̃", "uː", "ɔ", "a", "ɐ", "ə", "aɪ", "p"]] == [
        *["i/e"] * 2,
        *["u/o"] * 2,
        "a",
        "a",
        *[None] * 3,
    ]
    chart = {
        "p": ("stop", "labial"),
        "g": ("stop", "velar/uvular"),
        "tʃ": ("affricate", "postalveolar/palatal"),
        "θ": ("fricative", "dental/alveolar"),
        "ɲ": ("nasal", "postalveolar/palatal"),
        "h": ("fricative", "glottal"),
        "lʲ": ("liquid", "dental/alveolar"),
        "j": ("glide", "postalveolar/palatal"),
        "a": (None, None),
        "⁵⁵": (None, None),
    }
    assert {phone: (phonology.manner(phone), phonology.place(phone)) for phone in chart} == chart


def test_alignment_is_over_whole_phones():
    assert align(("n", "o", "tʃ", "e"), ("n", "o", "t")) in (
        [("n", "n"), ("o", "o"), ("tʃ", "t"), ("e", GAP)],
        [("n", "n"), ("o", "o"), ("tʃ", GAP), ("e", "t")],
    )


def test_tables_on_a_worked_example():
    direction = Direction("A", "B")
    words = [
        ("bora", "βroa"),
        ("bora", "βroa"),
        ("kim", "kin"),
    ]  # the last is seen in one word only
    answers = [
        Answer(seed, direction, "", (str(i),), (tuple(g),), tuple(p))
        for i, (g, p) in enumerate(words)
        for seed in (0, 1)
    ]
    found = analyse(answers)
    assert found.filtered_unigrams[direction] == {"correct": 4, "close": 4, "wrong": 8}
    assert found.filtered_bigrams[direction] == {"one wrong": 8, "two wrong": 4, "metathesis": 4}
    assert found.unigrams[direction] == {"correct": 8, "close": 4, "wrong": 10}
    assert found.bigrams[direction] == {
        "correct": 2,
        "one wrong": 10,
        "two wrong": 4,
        "metathesis": 4,
    }
    assert {confusion[2:6] for confusion in found} == {
        ("b", "β", "close", 4),
        ("o", "r", "wrong", 4),
        ("r", "o", "wrong", 4),
        ("m", "n", "wrong", 2),
    }


def test_a_missing_phone_is_wrong_and_its_2_grams_are_counted_apart():
    direction = Direction("A", "B")
    found = analyse([Answer(0, direction, "", ("x",), (tuple("pata"),), tuple("pat"))])
    assert found.bigrams[direction] == {"correct": 2, "with a gap": 1}
    assert found.unigrams[direction] == {"correct": 3, "wrong": 1}


def test_a_vowel_is_as_close_to_its_neighbour_at_the_back_as_at_the_front():
    assert phonology.is_close("o", "u") and phonology.is_close("e", "i")


def test_errors_command_shows_confusions(run, cli):
    code, out, _ = cli("errors", run.path)
    assert (code, "L0>L1" in out, "most frequent confusions" in out) == (0, True, True)
