"""`Config` joins every package's settings under flat keys. Presets list only what they change."""

import dataclasses
import tomllib
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from jaxcog.comparative.laws.settings import LawSettings
from jaxcog.data.settings import ReadingSettings, SentenceSettings, SplitSettings
from jaxcog.engine.decode.settings import DecodingSettings
from jaxcog.engine.hardware.settings import SpeedSettings
from jaxcog.engine.settings import BankSettings, SetupSettings
from jaxcog.engine.train.settings import TrainingSettings
from jaxcog.exceptions import JaxcogError, unknown
from jaxcog.models.settings import HeadSettings, LayerSettings, ModelSettings, RecurrentSettings
from jaxcog.setting import checked, parse

# A wheel holds the presets inside the package, and a checkout beside it.
_PACKAGE = Path(__file__).parent
PRESETS = _PACKAGE / "configs" if (_PACKAGE / "configs").is_dir() else _PACKAGE.parent / "configs"


# A dataclass takes its bases' fields from the last base to the first.
@dataclass(frozen=True, kw_only=True)
class Config(
    SpeedSettings,
    DecodingSettings,
    LawSettings,
    TrainingSettings,
    BankSettings,
    RecurrentSettings,
    HeadSettings,
    LayerSettings,
    ModelSettings,
    SetupSettings,
    SplitSettings,
    SentenceSettings,
    ReadingSettings,
):
    """A config holds the settings of a run. `docs/settings.md` lists them.

    >>> Config(hidden=64).replace(seeds="2").seeds
    (0, 1)
    """

    def __post_init__(self) -> None:
        for spec in dataclasses.fields(self):
            object.__setattr__(self, spec.name, checked(spec, getattr(self, spec.name)))
        if self.joint and self.is_neural and self.setup != "shared_all":
            raise JaxcogError(
                f"A joint model is one for all languages, so setup must be shared_all, not "
                f"{self.setup}. Or set joint=false."
            )
        if self.folds == 1:
            raise JaxcogError("folds must be 2 or more, or else 0 for a single split.")
        if self.joint and self.images:
            raise JaxcogError("A joint model reads no images. Leave out one of the two.")

    @property
    def is_neural(self) -> bool:
        return self.setup not in ("smt", "rules")

    @property
    def each_fold(self) -> range:
        """Return the folds' numbers. A run without cross-validation has one."""
        return range(self.folds or 1)

    def is_backward(self, member: int) -> bool:
        return self.both_ways and member % 2 == 1

    @property
    def replicas_per_seed(self) -> int:
        return self.members * len(self.each_fold)

    @property
    def given_options(self) -> dict[str, str]:
        """Return `options` as each name's text."""
        return dict(text.replace(" ", "").partition("=")[::2] for text in self.options)

    def option(self, name: str, default: Any) -> Any:
        """Return the value that `options` gives for `name`, as the type of `default`."""
        given = self.given_options
        value = parse(given[name], type(default)) if name in given else default
        if not isinstance(value, type(default)):
            raise JaxcogError(f"The option {name} must be like {default!r}, not {value!r}.")
        return value

    def replace(self, **changes: Any) -> "Config":
        """Return a copy with some settings changed.

        Values may be text, as typed on a command line. The key `options.NAME` changes one option,
        and keeps the others.

        >>> Config(options="kernel=3,beta=0.1").replace(**{"options.beta": 1.0}).options
        ('kernel=3', 'beta=1.0')
        """
        check_keys(changes)
        options = {option_in(key): changes.pop(key) for key in list(changes) if option_in(key)}
        changes.setdefault("scaled", [name for name in self.scaled if name not in changes])
        config = dataclasses.replace(self, **changes)
        return config.replace(options=config.given_options | options) if options else config

    def value_of(self, key: str) -> Any:
        """Return a setting, or `options.NAME` as a number if it looks like one."""
        if not option_in(key):
            return getattr(self, key)
        text = self.given_options.get(option_in(key), "")
        found = (parse(text, kind) for kind in (int, float, bool))
        return next((value for value in found if not isinstance(value, str)), text)

    def unmet_condition(self, name: str) -> str:
        """Return the condition under which a setting is read, if this config does not meet it."""
        only = self.__dataclass_fields__[name].metadata["only"]
        return only.text if only and not only.holds(self) else ""

    def to_dict(self) -> dict[str, Any]:
        return dataclasses.asdict(self)


Preset = Config | str | Path | None  # a preset's name, a TOML file, or the settings themselves
Settings = Mapping[str, Any]


def option_in(key: str) -> str:
    """Return the NAME of a key `options.NAME`, or nothing for another key."""
    return key.removeprefix("options.") if key.startswith("options.") else ""


def check_keys(keys: Iterable[str]) -> None:
    names = names_in(Config)
    for key in keys:
        if key not in names and not option_in(key):
            raise unknown("setting", key, names)


def names_in(*groups: Any) -> tuple[str, ...]:
    """Return the flat keys of some groups of settings."""
    return tuple(spec.name for group in groups for spec in dataclasses.fields(group))


SPEED_SETTINGS = names_in(SpeedSettings)
CODE = tuple(spec.name for spec in dataclasses.fields(Config) if spec.metadata["is_code"])
# Runs are scored on the same words only if they agree in these.
SAME_WORDS = (
    *(n for n in names_in(ReadingSettings, SplitSettings) if n not in ("stress", "train_share")),
    "test_set",
    "images",
    "image_width",
    "init",
)
# A trained run can be opened with other values of these.
DECODING = (*names_in(DecodingSettings), "images", "deterministic")


def preset_paths() -> dict[str, Path]:
    return {path.stem: path for path in sorted(PRESETS.glob("*.toml"))}


def load_config(preset: Preset = None, /, **changes: Any) -> Config:
    """Return the defaults, changed by a preset or a TOML file, and then by `changes`."""
    given = preset_settings(preset)
    config = Config().replace(**given).replace(**changes)
    if config.setup == "rules" and "stress" not in given | changes:
        config = config.replace(stress=True)
    # Folds test each word once, and so take one seed unless given more.
    return config.replace(seeds=1) if config.folds and "seeds" not in given | changes else config


def preset_settings(preset: Preset) -> dict[str, Any]:
    """Return the settings that a preset or a TOML file gives, with those of its own `preset`."""
    if preset is None or isinstance(preset, Config):
        return preset.to_dict() if preset else {}
    presets = preset_paths()
    if not (path := presets.get(str(preset), Path(preset))).is_file():
        raise unknown("preset or config file", str(preset), presets)
    try:
        given = settings_in(path)
        if (base := given.pop("preset", None)) not in [None, *presets]:
            raise unknown("preset", base, presets)
        config = load_config(base, **given)
    except (tomllib.TOMLDecodeError, UnicodeDecodeError, JaxcogError) as error:
        raise JaxcogError(f"{path}: {error}") from None
    # A path in a file is relative to that file.
    for key in CODE:
        file, _, name = getattr(config, key).rpartition(":")
        if file.endswith(".py") and (path.parent / file).is_file():
            given[key] = f"{path.parent / file}:{name}"
    if config.init and (path.parent / config.init).is_dir():
        given["init"] = path.parent / config.init
    return preset_settings(base) | given | {"scaled": config.scaled}


def settings_in(path: Path) -> dict[str, Any]:
    from jaxcog.runs import migrate  # which imports NumPy

    return migrate.settings(tomllib.loads(path.read_text(encoding="utf-8-sig")))


def config_for_reading(command: str, settings: Settings, *groups: type) -> Config:
    """Return the config of a command that trains nothing. Refuse the settings that it ignores."""
    config, read = load_config(**settings), names_in(ReadingSettings, SentenceSettings, *groups)
    if unread := [name for name in settings if name not in read]:
        raise JaxcogError(f"{command} does not read the setting {unread[0]}. Leave it out.")
    return config


def differences(old: Config, new: Config, ignore: tuple[str, ...] = ()) -> Mapping[str, Any]:
    """Return the settings of `new` that `old` has otherwise."""
    before = old.to_dict()
    return {k: v for k, v in new.to_dict().items() if v != before[k] and k not in ignore}
