import pytest

from benchmarks.family import family
from jaxcog.config import load_config
from jaxcog.data.scaling import scaled


def steps(preset, sets, **settings):
    config = scaled(load_config(preset, **settings), family(2, sets))
    return config.updates, config.learning_rate


def test_best_takes_fewer_and_larger_steps_on_a_short_list_alone():
    assert steps("best", 100) == (200, 0.02)
    assert steps("best", 400) == (650, 0.01)
    assert steps("best", 800) == (1130, 0.01)


@pytest.mark.parametrize(
    ("preset", "settings", "expected"),
    [
        ("fill", {}, (1040, 0.01)),
        ("best", {"group_size": 0}, (520, 0.01)),
        ("best", {"joint": False}, (520, 0.01)),
        ("best", {"init": "earlier"}, (520, 0.01)),
        ("best", {"learning_rate": 0.0003, "updates": 777}, (777, 0.0003)),
    ],
)
def test_whole_sets_fine_tuning_and_a_user_s_values_keep_their_steps(preset, settings, expected):
    assert steps(preset, 100, **settings) == pytest.approx(expected, rel=0.011)
