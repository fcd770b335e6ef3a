import warnings
from dataclasses import fields

import numpy as np
import pytest

import jaxcog
from jaxcog import Config, JaxcogWarning
from jaxcog.config import PRESETS, load_config, names_in
from jaxcog.engine.conformance import settings_read_by
from jaxcog.jobs.unread import warn_of_unread
from jaxcog.models.base import source_of
from jaxcog.models.registry import architecture
from jaxcog.models.settings import ARCHITECTURE_SETTINGS, ARCHITECTURES

CONVOLUTIONAL = f"{PRESETS.parent / 'examples/convolutional.py'}:Convolutional"


def warnings_of(*configs, preset=None):
    with warnings.catch_warnings(record=True, action="always", category=JaxcogWarning) as caught:
        warn_of_unread([load_config(preset, **settings) for settings in configs], preset)
    return [str(warning.message) for warning in caught if warning.category is JaxcogWarning]


@pytest.mark.parametrize(
    ("settings", "named"),
    [
        ({"options": "kernal=5,kernel=3", "architecture": CONVOLUTIONAL}, "option kernal"),
        ({"heads": 5, "architecture": CONVOLUTIONAL}, "setting heads"),
        ({"options": "kernel=5"}, "option kernel"),
        ({"heads": 5, "layers": 2}, "setting heads"),
        ({"attention": "general", "architecture": "transformer"}, "setting attention"),
        ({"blocks": 3, "sampling": "round_robin"}, "setting blocks"),
        ({"masking": 0.1}, "setting masking"),
        ({"temperature": 0.1, "sampling": "proportional"}, "setting temperature"),
        ({"updates": 5, "epochs": 3}, "setting updates"),
        ({"setup": "smt", "hidden": 9, "beam": 3}, "setting hidden"),
    ],
)
def test_what_nothing_reads_is_named(settings, named):
    (message,) = warnings_of(settings)
    assert message.startswith(f"The {named} has no effect")


def test_a_preset_s_own_values_and_what_some_point_reads_get_no_warning():
    assert not warnings_of({"epochs": 2, "architecture": "gru"}, preset="best")
    assert not warnings_of(*({"heads": 5, "architecture": a} for a in ("gru", "transformer")))


def test_the_warning_comes_from_training(table, tmp_path):
    with pytest.warns(JaxcogWarning, match="option kernal"):
        jaxcog.train(
            table,
            out=tmp_path,
            setup="smt",
            seeds=1,
            directions="L0>L1",
            options="kernal=5",
            progress=False,
        )


@pytest.mark.parametrize("name", ARCHITECTURES)
def test_an_architecture_declares_the_settings_that_it_reads(name):
    read = settings_read_by(architecture(name), Config(embedding=4, hidden=4))
    declared = names_in(*ARCHITECTURES[name].settings)
    assert read & set(names_in(*ARCHITECTURE_SETTINGS)) == set(declared)


def test_config_s_arguments_keep_the_places_that_they_were_released_with():
    released = """languages directions ancestor cognates phonetize voices pieces test_set images
    image_width split dev_share test_share seeds setup architecture options embedding hidden layers
    heads attention input_feeding tied start joint members epochs updates patience select sampling
    temperature block_size blocks learning_rate schedule warmup dropout masking weight_decay
    label_smoothing scheduled_sampling self_critical clip average precision beam n_best
    length_penalty sources reverse consensus batching buckets replicas_at_once checkpoint_seconds"""
    assert [spec.name for spec in fields(Config) if not spec.kw_only] == released.split()


EXTRA = """
import numpy as np
from jaxcog.models import Extra
from jaxcog.models.recurrent import RecurrentModel

class Flag(Extra):
    def __call__(self, form):
        return np.float32([{}])

class Flagged(RecurrentModel):
    extras = dict(flag=Flag)
"""


@pytest.mark.parametrize(
    ("value", "count"), [("self.config.option('flag', 1)", 1), ("dict(es=1)[form.language]", 0)]
)
def test_an_extra_input_may_read_options_or_need_real_words(tmp_path, value, count):
    (file := tmp_path / "flagged.py").write_text(EXTRA.format(value))
    found = warnings_of({"architecture": f"{file}:Flagged", "options": "flag=2,flog=2"})
    assert ["option flog" in message for message in found] == [True] * count


def test_a_source_still_unpacks_as_it_was_released():
    tokens = np.array([4, 3])
    for extras in ({}, {"image": np.ones((1, 2))}):
        _, _, found, image = source_of(np.ones((2, 3)), tokens, extras)
        assert (found is tokens, image is not None) == (True, bool(extras))
