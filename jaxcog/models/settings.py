"""List the architectures that ship, and declare the settings that each reads."""

from dataclasses import dataclass
from typing import NamedTuple

from jaxcog.setting import setting

ATTENTION_KINDS = ("dot", "general", "concat", "bahdanau")


@dataclass(frozen=True, kw_only=True)
class ModelSettings:
    """Every architecture reads these settings."""

    architecture: str = setting(
        "gru", "One that ships, such as transformer, or FILE.py:Class.", is_code=True
    )
    options: tuple[str, ...] = setting(
        (), "Settings of your own code, such as kernel=3. The key options.kernel changes one alone."
    )
    embedding: int = setting(20, "Width of a phone's embedding.", low=1, high=4096)
    hidden: int = setting(50, "Width of a hidden state.", low=1, high=4096)


@dataclass(frozen=True, kw_only=True)
class LayerSettings:
    """Architectures that stack layers read this setting."""

    layers: int = setting(1, "Layers in an encoder, and in a decoder.", low=1, high=48)


@dataclass(frozen=True, kw_only=True)
class HeadSettings:
    """Architectures that attend in several heads read this setting."""

    heads: int = setting(2, "Attention heads of a transformer or a pointer.", low=1, high=64)


@dataclass(frozen=True, kw_only=True)
class RecurrentSettings:
    """The paper's recurrent decoder reads these settings."""

    attention: str = setting(
        "dot", "How the decoder scores a source phone.", choices=ATTENTION_KINDS
    )
    input_feeding: bool = setting(False, "Feed each step's attentional state to the next.")


class Architecture(NamedTuple):
    """This names an architecture's class without importing it, and the settings that it reads."""

    location: str
    settings: tuple[type, ...]


# The groups that only some architectures read.
ARCHITECTURE_SETTINGS = (LayerSettings, HeadSettings, RecurrentSettings)
ARCHITECTURES = {
    "gru": Architecture(
        "jaxcog.models.recurrent:RecurrentModel", (LayerSettings, RecurrentSettings)
    ),
    "lstm": Architecture("jaxcog.models.lstm:LSTMModel", (LayerSettings, RecurrentSettings)),
    "transformer": Architecture(
        "jaxcog.models.transformer:Transformer", (LayerSettings, HeadSettings)
    ),
    "pointer": Architecture("jaxcog.models.pointer:Pointer", (LayerSettings, HeadSettings)),
}
