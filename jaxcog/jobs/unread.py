"""A setting or an option that nothing reads is most likely a mistake, and so gets a warning."""

import dataclasses
from collections.abc import Sequence
from pathlib import Path

from jaxcog.config import Config, differences, load_config, names_in, option_in, preset_of
from jaxcog.engine.settings import BankSettings
from jaxcog.engine.train.settings import TrainingSettings
from jaxcog.exceptions import warn
from jaxcog.models.settings import ARCHITECTURE_SETTINGS, ARCHITECTURES, ModelSettings

_OF_SOME_ARCHITECTURES = names_in(*ARCHITECTURE_SETTINGS)
_NOT_FOR_SMT = {
    *names_in(ModelSettings, BankSettings, TrainingSettings),
    *_OF_SOME_ARCHITECTURES,
    *("batching", "buckets", "replicas_at_once", "checkpoint_seconds", "kernels", "deterministic"),
} - {"select", "options"}  # the first ranks a sweep's points, and each option is named alone


def warn_of_unread(configs: Sequence[Config], source: Config | str | Path | None) -> None:
    """Warn of what the user changed and none of some configs reads. A preset's own values pass."""
    base = load_config(preset_of(source))
    of_the_data = "scaled", *base.scaled
    changed = {name: None for config in configs for name in differences(base, config, of_the_data)}
    options = {f"options.{name}": None for config in configs for name in config.given_options}
    for name in changed | options:
        if all(reasons := [why_unread(name, config) for config in configs]):
            label = name.replace("options.", "option ") if name in options else f"setting {name}"
            warn(f"The {label} has no effect: {reasons[0]}.")


def why_unread(name: str, config: Config) -> str:
    """Return why a config does not read a setting or `options.NAME`, or nothing if it does."""
    is_option = name.startswith("options.")
    if config.setup == "smt" and (is_option or name in _NOT_FOR_SMT):
        return "smt does not read it"
    if is_option or name in _OF_SOME_ARCHITECTURES:
        reason = f"the architecture {config.architecture} does not read it"
        return "" if _architecture_may_read(name, config) else reason
    only = next(spec for spec in dataclasses.fields(config) if spec.name == name).metadata["only"]
    return f"it is read only {only.text}" if only and not only.holds(config) else ""


def _architecture_may_read(name: str, config: Config) -> bool:
    """Go by what a shipped architecture declares, or by what a user's code is seen to read."""
    if config.architecture in ARCHITECTURES and not (config.loss and option_in(name)):
        return name in names_in(*ARCHITECTURES[config.architecture].settings)
    from jaxcog.engine.conformance import settings_read_by
    from jaxcog.models.registry import architecture

    model = architecture(config.architecture)
    try:
        return name in settings_read_by(model, config)
    except Exception:  # its extra inputs may need real words, and training reports any other fault
        return True
