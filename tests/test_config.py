import pytest

from jaxcog import Config, JaxcogError
from jaxcog.config import PRESETS, load_config
from scripts import write_settings


@pytest.mark.parametrize("path", sorted(PRESETS.glob("*.toml")), ids=lambda path: path.stem)
def test_preset_survives_being_stored(path):
    config = load_config(path.stem)
    assert Config().replace(**config.to_dict()) == config


def test_text_is_read_as_the_setting_s_type():
    config = load_config(
        "paper", dropout="0.3", input_feeding="False", hidden="7", languages="es, it"
    )
    assert (config.dropout, config.input_feeding, config.hidden) == (0.3, False, 7)
    assert (config.languages, config.split) == (("es", "it"), "mirrored")


@pytest.mark.parametrize(
    ("given", "seeds"),
    [(3, (0, 1, 2)), ("2", (0, 1)), ("7-9", (7, 8, 9)), ("7,4", (4, 7)), ("7,", (7,))],
)
def test_seeds_are_a_count_a_range_or_a_list(given, seeds):
    assert load_config(seeds=given).seeds == seeds


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"droput": 0.1}, "Choose from: .*dropout"),
        ({"setup": "mnmt"}, "Choose from: .*m-nmt"),
        ({"dropout": 1.5}, "from 0 to 0.95"),
        ({"learning_rate": "nan"}, "finite"),
        ({"hidden": "big"}, "whole number"),
        ({"hidden": True}, "whole number"),
        ({"languages": 3}, "list of names"),
        ({"seeds": 0}, "seeds must be"),
        ({"seeds": "999999999"}, "seeds must be"),
    ],
)
def test_wrong_setting_says_what_is_valid(changes, message):
    with pytest.raises(JaxcogError, match=message):
        load_config(**changes)


def test_wrong_preset_or_file_is_named(tmp_path):
    with pytest.raises(JaxcogError, match=r"Choose from: .*paper"):
        load_config("papre")
    (tmp_path / "a.toml").write_text("hidden = 3\ndropout 2\n")
    with pytest.raises(JaxcogError, match=r"a\.toml.*line 2"):
        load_config(tmp_path / "a.toml")


def test_the_settings_page_is_current():
    assert write_settings.PATH.read_text(encoding="utf-8") == write_settings.page()
