import shutil

import pytest

import jaxcog
from jaxcog import JaxcogError
from jaxcog.jobs import etymology
from jaxcog.reading import espeak
from tests.support import SMALL, read, rows, words

needs_espeak = pytest.mark.skipif(
    not shutil.which("espeak-ng"), reason="espeak-ng is not installed"
)

VALUES = """1 la 0 noctem|2 es 0 noche|3 it 0 notte|4 fro 0 noit|5 fr 0 nuit|6 es 0 nocturno
7 la 0 octō|8 es 0 ocho|9 it 0 otto|10 it 0 ottimo|11 es 0 medianoche|12 la 0 medius|13 es 0 Noche
14 fr 0 huit|15 fro 0 uit|16 es 0 ambos"""
LINKS = """inh 2 1|inh 3 1|inh 5 4|inh 4 1|inh 4 5|bor 6 1|inh 8 7|inh 9 -2|inh 10 7|inh 11 -1
inh 13 1|inh 14 15|inh 15 14|inh 2 999|inh 999 1|inh 16 1|inh 16 12|inh 8 -3"""


@pytest.fixture
def etymdb(tmp_path):
    """With a loan, a compound, a name, two cycles, dangling links and a word of two etyma."""
    for name, text in (
        ("values", VALUES),
        ("links_info", LINKS),
        ("links_index", "-1 12 1|-2 7|-3"),
    ):
        (tmp_path / f"etymdb_{name}.csv").write_text(
            text.replace("|", "\n").replace(" ", "\t"), encoding="utf-8"
        )
    return tmp_path


def test_only_inherited_words_with_one_etymon_make_sets(etymdb):
    assert etymology.cognate_sets(etymology.read_etymdb(etymdb), ["es", "fr", "it"], "la") == {
        "noctem": {"la": "noctem", "es": "noche", "it": "notte", "fr": "nuit"},
        "octo": {"la": "octo", "es": "ocho", "it": "otto"},
    }
    assert (
        "fr"
        not in etymology.cognate_sets(
            etymology.read_etymdb(etymdb), ["es", "fr"], "la", via=["osp"]
        )["noctem"]
    )


@needs_espeak
def test_build_writes_phones_and_spelling(etymdb, cli):
    assert cli("data", "build", etymdb / "out", "--languages", "es,it", "--etymdb", etymdb)[0] == 0
    assert words(read(etymdb / "out"))["es"] == ["n o tʃ e", "o tʃ o"]
    assert words(read(etymdb / "out", phonetize=True)) == words(read(etymdb / "out"))
    assert [row["it"] for row in rows(etymdb / "out" / "spelling.tsv")] == ["notte", "otto"]
    assert "eSpeak NG" in (etymdb / "out" / "README.md").read_text()


@needs_espeak
def test_words_and_phones_stay_in_step():
    awkward = [
        "",
        "...",
        "sí. no, ¿qué?",
        "907",
        "[[a]]",
        "--help",
        "a" * 2000,
        "novecientos siete",
    ]
    found = espeak.phonetize([word for odd in awkward for word in (odd, "noche")], "es")
    assert found[1::2] == [("n", "o", "tʃ", "e")] * len(awkward)
    assert (
        espeak.phonetize(["football", "nuit"], "French", ["French=fr"])[0] == ()
    )  # read as English
    with pytest.raises(JaxcogError, match="--set voices=Ruritanian=VOICE"):
        espeak.phonetize(["a"], "Ruritanian")


@needs_espeak
def test_run_takes_spelling(tmp_path):
    (tmp_path / "a.csv").write_text("es,it\nnoche,notte\nocho,otto\nleche,latte\n")
    run = jaxcog.train(
        tmp_path / "a.csv",
        out=tmp_path / "run",
        phonetize=True,
        progress=False,
        **SMALL | {"seeds": 1, "epochs": 60},
    )
    assert run.predict("noche", "es", "it")[0].prediction == " ".join(
        espeak.phonetize(["notte"], "it")[0]
    )


def test_missing_espeak_says_how_to_install_it(monkeypatch):
    monkeypatch.setenv("PATH", "")
    with pytest.raises(JaxcogError, match="apt install espeak-ng"):
        espeak.phonetize(["noche"], "es")
