"""`Config` joins every package's settings under flat keys. Presets list only what they change."""

import dataclasses
import tomllib
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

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
@dataclass(frozen=True)
class Config(
    SpeedSettings,
    DecodingSettings,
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
        if self.joint and self.setup not in ("shared_all", "smt"):
            raise JaxcogError(
                f"A joint model is one for all languages, so setup must be shared_all, not "
                f"{self.setup}. Or set joint=false."
            )
        if self.joint and self.images:
            raise JaxcogError("A joint model reads no images. Leave out one of the two.")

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

        Values may be text, as typed on a command line.
        """
        names = [spec.name for spec in dataclasses.fields(self)]
        for key in changes:
            if key not in names:
                raise unknown("setting", key, names)
        return dataclasses.replace(self, **changes)

    def to_dict(self) -> dict[str, Any]:
        return dataclasses.asdict(self)


def names_in(*groups: Any) -> tuple[str, ...]:
    """Return the flat keys of some groups of settings."""
    return tuple(spec.name for group in groups for spec in dataclasses.fields(group))


SPEED_SETTINGS = names_in(SpeedSettings)
# A trained run can be opened with other values of these.
DECODING = (*names_in(DecodingSettings), "images", "kernels", "deterministic")


def preset_paths() -> dict[str, Path]:
    return {path.stem: path for path in sorted(PRESETS.glob("*.toml"))}


def preset_of(source: "Config | str | Path | None") -> str | None:
    """Return the preset that a valid source of `load_config` is or builds on, if there is one."""
    if source is None or isinstance(source, Config):
        return None
    if str(source) in preset_paths():
        return str(source)
    return tomllib.loads(Path(source).read_text(encoding="utf-8-sig")).get("preset")


def load_config(source: "Config | str | Path | None" = None, /, **changes: Any) -> Config:
    """Return the defaults, changed by a preset or a TOML file, and then by `changes`."""
    if isinstance(source, Config):
        return source.replace(**changes)
    if source is None:
        return Config().replace(**changes)
    presets = preset_paths()
    path = presets.get(str(source), Path(source))
    if not path.is_file():
        raise unknown("preset or config file", str(source), presets)
    try:
        given = tomllib.loads(path.read_text(encoding="utf-8-sig"))
        if (base := given.pop("preset", "default")) not in list(presets):
            raise unknown("preset", base, presets)
        config = load_config(None if base == "default" else base, **given)
    except (tomllib.TOMLDecodeError, UnicodeDecodeError, JaxcogError) as error:
        raise JaxcogError(f"{path}: {error}") from None
    file, _, name = config.architecture.rpartition(":")
    if file.endswith(".py") and (path.parent / file).is_file():
        config = config.replace(architecture=f"{path.parent / file}:{name}")
    return config.replace(**changes)


def differences(old: Config, new: Config, ignore: tuple[str, ...] = ()) -> Mapping[str, Any]:
    """Return the settings of `new` that `old` has otherwise."""
    before = old.to_dict()
    return {k: v for k, v in new.to_dict().items() if v != before[k] and k not in ignore}
