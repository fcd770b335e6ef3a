import pytest

from jaxcog import Config, JaxcogError
from jaxcog.config import PRESETS, load_config, names_in
from jaxcog.engine.conformance import settings_read_by
from jaxcog.jobs.unread import refuse_unread
from jaxcog.models.registry import architecture
from jaxcog.models.settings import ARCHITECTURE_SETTINGS, ARCHITECTURES

CONVOLUTIONAL = f"{PRESETS.parent / 'examples/convolutional.py'}:Convolutional"


def refusal_of(*configs, preset=None):
    try:
        refuse_unread([load_config(preset, **own) for own in configs], preset, configs[0])
    except JaxcogError as error:
        return str(error)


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
    assert refusal_of(settings).startswith(f"The {named} would have no effect")


def test_a_preset_s_own_values_and_what_some_point_reads_pass():
    assert not refusal_of({"epochs": 2, "architecture": "gru"}, preset="best")
    assert not refusal_of(*({"heads": 5, "architecture": a} for a in ("gru", "transformer")))


def test_a_run_s_own_config_passes_with_what_its_preset_does_not_read():
    assert not refusal_of({}, preset=load_config("wmt18-cgru"))
    assert "setting heads" in refusal_of({}, preset=Config(heads=5))


@pytest.mark.parametrize("name", ARCHITECTURES)
def test_an_architecture_declares_the_settings_that_it_reads(name):
    read = settings_read_by(architecture(name), Config(embedding=4, hidden=4))
    declared = names_in(*ARCHITECTURES[name].settings)
    assert read & set(names_in(*ARCHITECTURE_SETTINGS)) == set(declared)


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
    found = refusal_of({"architecture": f"{file}:Flagged", "options": "flag=2,flog=2"})
    assert ("option flog" in found) if count else not found
