"""Files of pairs as they are published, and the account of what became of each line."""

import warnings

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import jaxcog
from jaxcog import Config, JaxcogError, JaxcogWarning
from jaxcog.data.corpus import TAGGED, Direction
from jaxcog.data.phones import read_form, read_input
from jaxcog.data.splits import Splitter
from tests.data.test_layouts import LAYOUTS, concepts, flat
from tests.data.test_round_trip import save
from tests.support import INPUTS, pairs, read, words

LEXICONS = INPUTS / "lexicons"


def as_lexicon(table):
    return [[word, " ".join(word.replace("͡", ""))] for word, _ in flat(table.values()) if word]


def as_inflection(table):
    return [[word, word + "t", "N;PL"] for word, _ in as_lexicon(table)]


@pytest.mark.parametrize(
    ("name", "has_classes", "lay_out"),
    [*LAYOUTS, ("pairs", False, as_lexicon), ("inflection", False, as_inflection)],
)
@settings(max_examples=8)
@given(st.integers(0, 10**6), st.sampled_from([".tsv", ".csv", ".xlsx"]), st.data())
def test_every_line_and_column_is_accounted_for(
    tmp_path_factory, name, has_classes, lay_out, seed, suffix, data
):
    body = lay_out(concepts(seed, has_classes))
    heads = {"pairs": 0, "inflection": 0, "two-row-header": 2}.get(name, 1)
    lines = [("of the header" if i < heads else "read", row) for i, row in enumerate(body)]
    for reason, row in data.draw(
        st.lists(st.sampled_from([("empty", []), ("of comments", ["# checked"])]), max_size=3)
    ):
        lines.insert(data.draw(st.integers(0, len(lines) - 1)), (reason, row))
    if heads and data.draw(st.booleans()):
        lines.insert(0, ("above the header", ["Spring trip"]))
    save(path := tmp_path_factory.mktemp("data") / f"a{suffix}", [row for _, row in lines])
    with warnings.catch_warnings(action="ignore"):
        found = jaxcog.inspect(path).details
    expected = {}
    for number, (reason, _) in enumerate(lines, 1):
        expected.setdefault(reason, []).append(number)
    assert found["layouts"] == {path.name: name}
    assert found["lines"][path.name] == {
        reason: {"count": len(own), "first": own[:5]} for reason, own in expected.items()
    }
    roles = found["columns"][path.name]
    assert not [name for name in roles if name.startswith("column") and roles[name] == "ignore"]


@pytest.mark.parametrize(
    ("file", "column"),
    [("number-column-in-pairs.tsv", "column 3"), ("unnamed-group-column.csv", "column 1")],
)
def test_a_column_that_the_layout_leaves_out_is_named(file, column):
    assert jaxcog.inspect(LEXICONS / file).details["columns"][file][column] == "ignore"


def test_a_file_of_which_much_is_set_aside_is_not_read_as_if_all_were_well(tmp_path):
    path, table = tmp_path / "a.tsv", "Gloss\taa\tbb\nhand\ttalu\tdalu\n"
    path.write_text("".join(f"entry{n}\n" for n in range(30)) + table)
    with pytest.raises(JaxcogError, match="set aside lines 1, 2, 3 and 27 more, and read only 1"):
        read(path)
    path.write_text(table + "".join(f"concept {n}\t\t\n" for n in range(30)))
    with pytest.warns(JaxcogWarning, match="set aside 30 lines, and read 1"):
        read(path)


def test_a_first_row_that_looks_like_the_rest_is_not_taken_for_the_header(tmp_path):
    (path := tmp_path / "words.tsv").write_text(
        "noche\tnotte\nocho\totto\nleche\tlatte\nnene\tnino\n"
    )
    with pytest.raises(JaxcogError, match="--layout table or --layout pairs"):
        read(path)
    assert len(pairs(read(path, layout="pairs"), "source", "target")) == 4


@pytest.mark.parametrize("first", ["a\taː", "A\te", "'\tʔ", "ぁ\ta̠", "ab\ta b"])
def test_a_lexicon_keeps_its_first_entry(tmp_path, first):
    (tmp_path / "a.tsv").write_text(f"{first}\nebal\te b a l\nfanu\tf a n u\n")
    assert words(read(tmp_path / "a.tsv"))["source"][0] == " ".join(first.split("\t")[0])


@pytest.mark.parametrize(
    "text",
    [
        "set\tsets\tV;PRS\ncat\tcats\tN;PL\ndog\tdogs\tN;PL\n",
        "go\tgo\tV\ncat\tcats\tN;PL\ndog\tdogs\tN;PL\n",
        "form\t/form/\ncasa\t/kasa/\nmasa\t/masa/\n",
        "सेट\tset\t2\nअंक\tank\t3\nघर\tghar\t1\n",
        "Москва\tMoskva\nТула\tTula\nОмск\tOmsk\n",
        "<unk> spn\ncat k ae t\ndog d ao g\n",
    ],
)
def test_a_first_entry_that_could_pass_for_names_is_kept(tmp_path, text):
    (tmp_path / "train.tsv").write_text(text)
    assert len(pairs(read(tmp_path / "train.tsv"), "source", "target")) == 3


@pytest.mark.parametrize("spelt", [["中国", "人", "山水"], ["ɛkɔ", "ɔbɛ", "kɛ"]])
def test_a_lexicon_s_spelling_is_read_by_character_in_any_script(tmp_path, spelt):
    (tmp_path / "a.tsv").write_text("".join(f"{word}\tk a t\n" for word in spelt))
    assert read(tmp_path / "a.tsv").words("source") == list(map(tuple, spelt))


def test_a_dictionary_of_the_old_kind_has_its_own_comments_and_variants(tmp_path):
    text = ";;; a comment, at length\nBLICK  B L IH1 K\nBLICK(1)  B L IY1 K\nBRUM  B R AH1 M\n"
    (tmp_path / "dictionary").write_text(text)
    assert pairs(read(tmp_path / "dictionary"), "source", "target") == [
        ("B L I C K", "B L IH1 K"),
        ("B L I C K", "B L IY1 K"),
        ("B R U M", "B R AH1 M"),
    ]


@pytest.mark.parametrize("split", ["sets", "mirrored", "pairs"])
def test_one_spelling_is_one_word_on_one_side_of_the_split(split):
    corpus, direction = read(LEXICONS / "variants-across-split.tsv"), Direction("source", "target")
    for seed in range(5):
        parts = Splitter(corpus, Config(split=split, test_share=0.3))(seed)
        tested, trained = (parts.inputs(direction, part) for part in ("test", "train"))
        assert tested and all(len(golds) == 2 for golds in tested.values())
        assert not {corpus.forms[i].phones for i in tested} & {
            corpus.forms[i].phones for i in trained
        }


def test_inspect_counts_the_test_inputs_that_a_given_split_trains_on(tmp_path):
    (tmp_path / "x_train.tsv").write_text("bare\tb a r e\ndole\td o l e\n")
    (tmp_path / "x_test.tsv").write_text("bare\tb a r ə\nfime\tf i m e\n")
    found = jaxcog.inspect(tmp_path / "x_train.tsv", dev_share=0).details["revealed"]["given"]
    assert (found["pairs"], found["inputs"]) == (0, 0.5)


@pytest.mark.parametrize(
    ("tags", "expected"),
    [
        ("N;NOM(INDF;PL)", "[N] [NOM(INDF)] [NOM(PL)]"),
        ("V;ERG(3;PSS(1;SG));PST", "[V] [ERG(3)] [ERG(PSS(1))] [ERG(PSS(SG))] [PST]"),
        ("POS=N,CASE=NOM", "[POS=N] [CASE=NOM]"),
    ],
)
def test_a_tag_is_whole(tags, expected):
    assert read_form(f"ku {tags}", TAGGED) == ("k", "u", *expected.split())


def test_a_run_that_learnt_nested_tags_in_halves_is_still_given_those():
    halves = "[N]", "[NOM(INDF]", "[PL)]"
    assert read_input("ku N;NOM(INDF;PL)", TAGGED, set(halves)) == ("k", "u", *halves)


def test_a_tag_with_spaces_is_no_part_of_the_lemma():
    assert "k u [ADP+PRO]" in words(read(LEXICONS / "tags-with-spaces.tsv"))["source"]


def test_inspect_opens_with_what_was_read_and_what_is_doubtful(cli):
    lines = cli("data", "inspect")[1].splitlines()
    assert lines[0].startswith("Columns of") and len(lines) < 80
    starts = [line.split(" ")[0] for line in lines]
    assert starts.index("Its") < starts.index("Split") < starts.index("direction")


@pytest.mark.parametrize("count", ["3", "n/a", "3E+00"])
def test_an_odd_cell_in_a_column_of_counts_loses_no_entry(tmp_path, count):
    text = (LEXICONS / "number-column-in-pairs.tsv").read_text().replace("3", count, 1)
    (tmp_path / "a.tsv").write_text(text)
    assert len(pairs(read(tmp_path / "a.tsv"), "source", "target")) == 7
