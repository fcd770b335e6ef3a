"""Data and settings that come from memory."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import jaxcog
from jaxcog import Config, JaxcogError
from tests.support import INPUTS, SMALL, rows, words

FIELD = ["brackets", "gap-marks", "loan-column", "notes-in-cells", "starling", "ids-per-concept"]


@pytest.mark.filterwarnings("ignore::jaxcog.JaxcogWarning")
@pytest.mark.parametrize("name", FIELD)
def test_a_table_in_memory_is_read_as_its_file_is(name):
    path = INPUTS / "field" / f"{name}.tsv"
    frame = pd.read_csv(path, sep="\t", keep_default_na=False, na_values=[""])
    shapes = rows(path), frame, frame.convert_dtypes(), frame.to_dict("list")
    for data in (*shapes, frame.set_index(frame.columns[0]), jaxcog.read_corpus(path)):
        assert jaxcog.read_corpus(data) == jaxcog.read_corpus(path)


CELLS = st.sampled_from(["p a", "t a / d a", "k u (rare)", "?", "-", "", None, "m a n", "*s i"])


@pytest.mark.filterwarnings("ignore::jaxcog.JaxcogWarning")
@given(st.lists(st.tuples(CELLS, CELLS, CELLS), max_size=6))
def test_any_frame_is_read_as_the_csv_that_pandas_writes(tmp_path_factory, cells):
    frame = pd.DataFrame([("p a", "f a", "b a"), *cells], columns=["es", "it", "pt"])
    frame.to_csv(path := tmp_path_factory.getbasetemp() / "frame.csv", index=False)
    assert jaxcog.read_corpus(frame) == jaxcog.read_corpus(path)


def test_a_corpus_goes_through_pandas_and_takes_a_choice_of_languages(table):
    corpus = jaxcog.read_corpus(table)
    assert jaxcog.read_corpus(pd.DataFrame(corpus.forms)).forms == corpus.forms
    assert jaxcog.read_corpus(corpus, languages="l0,L2") == jaxcog.read_corpus(
        table, languages="L0,L2"
    )
    assert words(jaxcog.read_corpus([{"a": ["tʃ", "a"], "b": np.array(["t", "ʃ"])}])) == {
        "a": ["tʃ a"],
        "b": ["t ʃ"],
    }


def test_a_frame_trains_the_run_that_its_file_does(run, table, tmp_path):
    settings = {key: np.array(value)[()] for key, value in SMALL.items()}
    frame = pd.read_csv(table, sep="\t")
    again = jaxcog.train(frame, out=tmp_path / "run", progress=False, **settings)
    assert (again.config, again.scores) == (run.config, run.scores)
    with pytest.warns(jaxcog.JaxcogWarning, match="pairs in data in memory, those that"):
        assert {score.split for score in run.evaluate(frame[:20])} == {"test"}


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (3, "not as 3"),
        ([], "found no table"),
        ({"es": "p a", "it": "f a"}, "a list for each column"),
        ({"es": ["p a"], "it": []}, "differ in length"),
        ([{"es": "p a", "it": "f a", "SPLIT": "later"}], "data in memory, line 2"),
    ],
)
def test_wrong_data_in_memory_names_the_cause(data, message):
    with pytest.raises(JaxcogError, match=message):
        jaxcog.read_corpus(data)


def test_numpy_values_are_settings():
    config = Config(
        hidden=np.float64(64),
        dropout=np.float32(0.1),
        tied=np.True_,
        seeds=np.arange(2, 4),
        languages=pd.Series(["es", "it"]).unique(),
        options={"beta": np.float32(0.3)},
        images=Path("a"),
    )
    expected = {"hidden": 64, "dropout": 0.1, "tied": True, "seeds": "2-3", "languages": "es,it"}
    assert repr(config) == repr(Config(**expected, options="beta=0.3", images="a"))
