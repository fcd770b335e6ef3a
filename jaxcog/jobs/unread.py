"""Refuse a setting or an option that nothing reads, since it is most likely a mistake."""

from collections.abc import Sequence
from pathlib import Path

from jaxcog.config import (
    Config,
    Preset,
    Settings,
    differences,
    load_config,
    names_in,
    option_in,
    preset_paths,
    settings_in,
)
from jaxcog.data.scaling import SCALABLE
from jaxcog.data.selection import asked_directions, trained_corpus
from jaxcog.engine.settings import BankSettings
from jaxcog.engine.train.settings import TrainingSettings
from jaxcog.exceptions import JaxcogError
from jaxcog.models.settings import ARCHITECTURE_SETTINGS, ARCHITECTURES, ModelSettings
from jaxcog.reading.draft import Reading

_OF_SOME_ARCHITECTURES = names_in(*ARCHITECTURE_SETTINGS)
_NOT_FOR_SMT = {
    *names_in(ModelSettings, BankSettings, TrainingSettings),
    *_OF_SOME_ARCHITECTURES,
    *("batching", "buckets", "replicas_at_once", "checkpoint_seconds", "deterministic"),
} - {"select", "options"}  # the first ranks a sweep's points, and each option is named alone


def refuse_unread(
    configs: Sequence[Config],
    preset: Preset,
    settings: Settings,
    reading: Reading | None = None,
    varied: Sequence[str] = (),
) -> None:
    """Raise if the user chose a setting that none of some configs reads."""
    for name in dict.fromkeys([*_chosen(preset, settings), *varied]):
        if all(reasons := [_why_unread(name, config, reading) for config in configs]):
            label = f"option {option_in(name)}" if option_in(name) else f"setting {name}"
            raise JaxcogError(f"The {label} would have no effect: {reasons[0]}. Leave it out.")


def _chosen(preset: Preset, settings: Settings) -> list[str]:
    """Return the settings and `options.NAME` whose values are neither defaults nor a preset's."""
    config, presets = load_config(preset, **settings), preset_paths()
    is_ours = str(preset) in presets
    # A user's file, or a run's config, may build on any preset of its architecture.
    bases = [load_config(name) for name in ([preset] if is_ours else presets if preset else [])]
    bases = [
        Config(),
        *(base for base in bases if is_ours or base.architecture == config.architecture),
    ]
    # A run's config holds the values that followed the size of its data.
    followed = set(SCALABLE) - settings.keys() if isinstance(preset, Config) else ()
    changed = [differences(base, config, ignore=("scaled", "split", *followed)) for base in bases]
    chosen = [name for name in changed[0] if all(name in others for others in changed)]
    # Naming even the default split matters, since the data's own would overrule it.
    in_file = () if is_ours or not isinstance(preset, str | Path) else settings_in(Path(preset))
    if "split" in (*settings, *in_file) and config.split != "given":
        chosen.append("split")
    return [*chosen, *(f"options.{name}" for name in config.given_options)]


def _why_unread(name: str, config: Config, reading: Reading | None) -> str:
    """Return why a config does not read a setting or `options.NAME`, or nothing if it does."""
    if not config.is_neural and (option_in(name) or name in _NOT_FOR_SMT):
        return f"{config.setup} does not read it"
    if name == "effort" and config.setup != "rules":
        return "only the rules setup reads it"
    if option_in(name) or name in _OF_SOME_ARCHITECTURES:
        reader = f"the architecture {config.architecture}"
        reason = f"neither {reader} nor the loss reads it"
        reason = reason if config.loss else f"{reader} does not read it"
        return "" if _architecture_may_read(name, config) else reason
    if name == "label_smoothing" and config.architecture not in ARCHITECTURES and not config.loss:
        from jaxcog.models import base, registry

        if base.has_likelihood(registry.architecture(config.architecture)):
            reason = f"{config.architecture} is trained on its own `log_likelihood`"
            return "" if _architecture_may_read(name, config) else reason
    if reading and (reason := _why_unread_on(reading, name, config)):
        return reason
    if ":" in config.optimiser:  # its conditions look at the object itself
        from jaxcog.models.registry import with_code_loaded

        config = with_code_loaded(config)
    return (condition := config.unmet_condition(name)) and f"it is read only {condition}"


def _why_unread_on(reading: Reading, name: str, config: Config) -> str:
    corpus = trained_corpus(reading.corpus, config)
    is_unsliced = reading.decisions.columns and "slices" not in reading.decisions.choices
    if name in ("slices", "first_slice") and is_unsliced:
        return "the data has no Segment_Slice"
    if name in ("split", "test_share", "dev_share") and corpus.has_split:
        has_dev = any(item.part == "dev" for item in corpus.listed or corpus.forms)
        if name != "dev_share" or has_dev:
            return "the data has a split of its own, which --column SPLIT=ignore sets aside"
    if name == "reverse" and config.setup in ("bi-nmt", "bi-nmt+m", "m-nmt"):
        asked = asked_directions(corpus, config)
        sources, targets = ({direction[end] for direction in asked} for end in (0, 1))
        if config.setup == "m-nmt":
            has_opposite = any(source in targets and target in sources for source, target in asked)
        else:
            has_opposite = any(direction[::-1] in asked for direction in asked)
        if asked and not has_opposite:
            return "it needs the opposite direction, which this job does not train"
    return ""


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
