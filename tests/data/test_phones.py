import unicodedata

import pytest
import sentencepiece
from hypothesis import given
from hypothesis import strategies as st

from jaxcog.data.corpus import SEGMENTED, UNSEGMENTED
from jaxcog.data.phones import clean, read_form, read_input
from jaxcog.data.phonology import _features, segments
from jaxcog.data.vocabulary import UNKNOWN, Vocabulary


@pytest.mark.parametrize(
    ("text", "phones"),
    [
        ("ˈnot͡ʃe", "n o t͡ʃ e"),
        ("[ˈnɔt.ˌte]", "n ɔ t t e"),
        ("nɔtːe", "n ɔ tː e"),
        ("ma:no", "m a: n o"),
        ("mɛ̃", "m ɛ̃"),
        ("ⁿdaᵐba", "ⁿd a ᵐb a"),
        ("maʰtʰa", "m a ʰtʰ a"),
        ("tʰa⁵⁵ma˨˩", "tʰ a ⁵⁵ m a ˨˩"),
        ("ma55", "m a 55"),
        ("sɔl+ɛj-a", "s ɔ l + ɛ j + a"),
        ("a casa", "a _ c a s a"),
        ("*kʷel-", "kʷ e l"),
        ("niño", "n i ñ o"),
        ("ˈ", ""),
    ],
)
def test_unsegmented_text_gives_its_phones_in_nfc_and_nfd(text, phones):
    for form in ("NFC", "NFD"):
        assert " ".join(read_form(clean(unicodedata.normalize(form, text)), UNSEGMENTED)) == clean(
            phones
        )


@pytest.mark.parametrize(
    ("text", "phones"),
    [("s ó/o l", "s o l"), ("m á/a.i h/", "m a i"), ("tʃ", "tʃ"), ("iau", "iau")],
)
def test_segmented_text_follows_lingpy(text, phones):
    assert " ".join(read_form(text, SEGMENTED)) == phones


@given(st.text("atʃˈ.ːʰⁿ͡ ̃⁵+-/*[]:", max_size=8), st.sampled_from([SEGMENTED, UNSEGMENTED]))
def test_any_text_gives_phones_without_spaces(text, notation):
    for phones in (read_form(clean(text), notation), read_input(clean(text), notation, {"tʃ"})):
        assert all(phone and " " not in phone for phone in phones)


def test_input_may_be_typed_in_the_other_notation():
    assert (
        read_input("not͡ʃe", SEGMENTED, {"tʃ", "t"})
        == read_input("notʃe", SEGMENTED, {"tʃ"})
        == ("n", "o", "tʃ", "e")
    )
    assert read_input("n o t͡ʃ e", UNSEGMENTED, ()) == ("n", "o", "t͡ʃ", "e")


@given(
    st.lists(
        st.text(st.characters(exclude_categories=("Cs", "Cc", "Z")), min_size=1, max_size=3),
        max_size=20,
    )
)
def test_each_phone_is_one_token_and_comes_back_unchanged(extra):
    phones = ("tʃ", "t", "ʃ", "ɛ̃", "k:", "tʰ", "ⁿd", "⁵⁵", '"', ",", "<unk>", "▁", *extra)
    vocabulary = Vocabulary(Vocabulary.fit([phones]).model)
    assert tuple(vocabulary.spell(vocabulary.encode(phones))) == phones
    assert vocabulary.encode(("unseen",)) == [UNKNOWN]


def test_sentencepiece_itself_reads_a_phone_as_one_piece():
    processor = sentencepiece.SentencePieceProcessor(
        model_proto=Vocabulary.fit([("tʰ", "ɛ̃", "k:")]).model
    )
    assert processor.encode("tʰɛ̃k:", out_type=str) == ["tʰ", "ɛ̃", "k:"]


def test_features_are_those_of_the_longest_segments_in_the_table():
    def having(phone, name):
        return [features[name] for features in _features(unicodedata.normalize("NFD", phone))]

    assert having("pʰb", "sg") == [1, -1] and having("pʰb", "voi") == [-1, 1]
    assert having("ãa", "nas") == [1, -1]
    assert having("t͡ʃ", "delrel") == [1] and having("tʃ", "cont") == [-1, 1]
    assert all(segments(phone) for phone in ["a", "ɛ", "ʎ", "ɲ", "ʁ", "θ", "ɨ", "ə"])
