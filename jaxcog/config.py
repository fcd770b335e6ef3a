"""Every setting, with its default and a line of help. Presets list only what they change."""

import dataclasses
import math
import re
import tomllib
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from jaxcog.errors import JaxcogError, unknown

SETUPS = ("smt", "bi-nmt", "bi-nmt+m", "m-nmt", "m-nmt+m", "shared_emb", "shared_all")
ARCHITECTURES = {
    "gru": "jaxcog.models.recurrent:RecurrentModel",
    "lstm": "jaxcog.models.lstm:LSTMModel",
    "transformer": "jaxcog.models.transformer:Transformer",
    "pointer": "jaxcog.models.pointer:Pointer",
    "cgru": "jaxcog.models.conditional:Conditional",
    "cgru-init": "jaxcog.models.multimodal:ImageInitialised",
    "cgru-filtered": "jaxcog.models.multimodal:FilteredAttention",
    "deepgru": "jaxcog.models.multimodal:DeepGRU",
    "image-token": "jaxcog.models.multimodal:ImageToken",
    "imagination": "jaxcog.models.multimodal:Imagination",
}
MAX_SEEDS = 10_000

# A wheel holds the presets inside the package, and a checkout beside it.
_PACKAGE = Path(__file__).parent
PRESETS = _PACKAGE / "configs" if (_PACKAGE / "configs").is_dir() else _PACKAGE.parent / "configs"


def setting(
    default: Any,
    help: str,
    *,
    choices: tuple[str, ...] = (),
    low: float = 0,
    high: float = math.inf,
    kw_only: bool = False,
) -> Any:
    metadata = {"help": help, "choices": choices, "range": (low, high)}
    return field(default=default, metadata=metadata, kw_only=kw_only)


@dataclass(frozen=True)
class Config:
    """The settings of a run. `docs/settings.md` lists them."""

    # Data
    languages: tuple[str, ...] = setting((), "Languages to use. Empty: all.")
    directions: tuple[str, ...] = setting((), "Directions to score, such as es>it. Empty: all.")
    ancestor: str = setting("la", "A language kept with the run, and trained on only if asked for.")
    cognates: str = setting(
        "given",
        "Take the file's cognate sets, or find them with LingPy.",
        choices=("given", "detect"),
    )
    sheet: str = setting("", "A workbook's sheet. Empty: the largest table.", kw_only=True)
    columns: tuple[str, ...] = setting(
        (), "Roles of columns, such as English=gloss or 3=ignore.", kw_only=True
    )
    ids: str = setting(
        "auto",
        "Whether a cognate id holds throughout, or within its concept.",
        choices=("auto", "global", "concept"),
        kw_only=True,
    )
    slices: str = setting(
        "auto",
        "What CLDF's Segment_Slice counts.",
        choices=("auto", "morphemes", "segments"),
        kw_only=True,
    )
    first_slice: str = setting(
        "auto", "What CLDF's slices count from.", choices=("auto", "0", "1"), kw_only=True
    )
    question_mark: str = setting(
        "auto",
        "What ? is at the edge of a form.",
        choices=("auto", "doubt", "letter"),
        kw_only=True,
    )
    phonetize: bool = setting(False, "The forms are spelling, for eSpeak NG to read.")
    voices: tuple[str, ...] = setting(
        (), "eSpeak voices where the name is none, such as Spanish=es."
    )
    pieces: int = setting(0, "For sentences: BPE pieces in a vocabulary. 0: words.", high=64_000)
    test_set: str = setting("", "For sentences: which test files to score. Empty: the last.")
    images: str = setting("", "For sentences: a folder with an .npy file for each text file.")
    image_width: int = setting(0, "Features of an image. It is taken from the files.")
    split: str = setting("sets", "What is held out.", choices=("sets", "pairs"))
    dev_share: float = setting(0.075, "Share held out to pick the best epoch.", high=0.45)
    test_share: float = setting(0.075, "Share held out for the final scores.", high=0.45)
    seeds: tuple[int, ...] = setting((0, 1, 2), "A count (3), a range (10-19) or a list (4,7).")

    # Model
    setup: str = setting("m-nmt+m", "What the directions share.", choices=SETUPS)
    architecture: str = setting("gru", f"{', '.join(ARCHITECTURES)}, or FILE.py:Class.")
    options: tuple[str, ...] = setting((), "Settings of your own architecture, such as kernel=3.")
    embedding: int = setting(20, "Width of a phone's embedding.", low=1, high=4096)
    hidden: int = setting(50, "Width of a hidden state.", low=1, high=4096)
    layers: int = setting(1, "Layers in an encoder, and in a decoder.", low=1, high=48)
    heads: int = setting(2, "Attention heads of a transformer or a pointer.", low=1, high=64)
    attention: str = setting(
        "dot", "Luong's three, or Bahdanau's.", choices=("dot", "general", "concat", "bahdanau")
    )
    input_feeding: bool = setting(False, "Feed each step's attentional state to the next.")
    tied: bool = setting(False, "The target's embeddings are also its output layer.")
    start: str = setting(
        "alike",
        "alike: all languages start from the same weights, and a phone from the same embedding. "
        "features: also, phones that share features start close.",
        choices=("alike", "apart", "features"),
    )
    joint: bool = setting(False, "Attend to all of a word's cognates at once. Needs shared_all.")
    members: int = setting(1, "Models per seed, decoded together as an ensemble.", low=1, high=100)

    # Training
    epochs: int = setting(
        0, "Most passes over the data. 0: as `updates` takes, from 4 to 100.", high=100_000
    )
    updates: int = setting(800, "About how many updates a model gets, where `epochs` is 0.", low=1)
    patience: int = setting(
        20, "Stop a model after this many epochs without a better dev score.", low=1
    )
    select: str = setting(
        "auto",
        "The dev score that picks the epoch. auto: BLEU, or edit distance for short words.",
        choices=("auto", "bleu", "edit_distance", "last"),
    )
    sampling: str = setting(
        "temperature",
        "How often each direction is drawn.",
        choices=("proportional", "temperature", "round_robin"),
    )
    temperature: float = setting(0.75, "Draw a direction by its size to this power.", high=1)
    block_size: int = setting(32, "Rows in a block.", low=1, high=4096)
    blocks: int = setting(
        8, "Most blocks in an update. Round robin takes one per direction.", low=1
    )
    learning_rate: float = setting(0.01, "Adam's peak step size.")
    schedule: str = setting("cosine", "How the step size falls.", choices=("constant", "cosine"))
    warmup: float = setting(0.05, "Share of training over which the step size rises.", high=1)
    dropout: float = setting(0.1, "Share of units dropped.", high=0.95)
    masking: float = setting(0.5, "Share of cognates hidden from a joint model.", high=1)
    weight_decay: float = setting(0.1, "Decoupled weight decay, as in AdamW.")
    label_smoothing: float = setting(0.05, "Probability spread over all phones.", high=0.95)
    scheduled_sampling: float = setting(
        0.0, "Share of the decoder's inputs that are its own guesses, by the end.", high=1
    )
    self_critical: float = setting(
        0.0, "Share of training, at the end, that rewards samples that beat greedy.", high=1
    )
    clip: float = setting(5.0, "Largest gradient norm of a model. 0: no clipping.")
    average: float = setting(0.0, "Decay of a moving average of the weights. 0: none.", high=0.9999)
    precision: str = setting(
        "float32", "Arithmetic in training. Weights stay float32.", choices=("float32", "bfloat16")
    )

    # Decoding
    beam: int = setting(10, "Beam width.", low=1, high=1000)
    n_best: int = setting(10, "Predictions kept per word, at most the beam.", low=1, high=1000)
    length_penalty: float = setting(0.0, "Rank by log-probability / length to this power.")
    sources: str = setting(
        "one", "Score a word from one cognate, or from all that it has.", choices=("one", "all")
    )
    reverse: float = setting(
        0.0, "Rerank by how well a candidate predicts its cognates: a weight. Not for SMT."
    )
    consensus: bool = setting(False, "Rerank by expected edit distance to the other candidates.")

    # Speed: these change a result by rounding at most
    batching: str = setting(
        "auto",
        "Run blocks one by one (loop) or at once (vmap). auto: loop on a CPU.",
        choices=("auto", "loop", "vmap"),
    )
    buckets: int = setting(6, "Most padded lengths to compile.", low=1, high=32)
    replicas_at_once: int = setting(
        0, "Train a sweep in chunks of this size. 0: what memory allows."
    )
    checkpoint_seconds: float = setting(20.0, "Time between checkpoints.")
    kernels: str = setting(
        "auto",
        "auto: C++ on a CPU, and XLA elsewhere. cuda: a fused GRU on a GPU. reference: plain JAX.",
        choices=("auto", "reference", "cuda"),
    )
    deterministic: bool = setting(
        False, "On an accelerator: repeatable sums and full float32 products, at a price in speed."
    )

    def __post_init__(self) -> None:
        for spec in dataclasses.fields(self):
            object.__setattr__(self, spec.name, _checked(spec, getattr(self, spec.name)))
        if self.joint and self.setup not in ("shared_all", "smt"):
            raise JaxcogError(
                f"A joint model is one for all languages, so setup must be shared_all, not "
                f"{self.setup}. Or set joint=false."
            )
        if self.joint and self.images:
            raise JaxcogError("A joint model reads no images. Leave out one of the two.")

    def option(self, name: str, default: Any) -> Any:
        """The value that `options` gives for `name`, as the type of `default`."""
        given = dict(text.replace(" ", "").partition("=")[::2] for text in self.options)
        value = _parse(given[name], type(default)) if name in given else default
        if not isinstance(value, type(default)):
            raise JaxcogError(f"The option {name} must be like {default!r}, not {value!r}.")
        return value

    def replace(self, **changes: Any) -> "Config":
        """A copy with some settings changed. Values may be text, as typed on a command line."""
        names = [spec.name for spec in dataclasses.fields(self)]
        for key in changes:
            if key not in names:
                raise unknown("setting", key, names)
        return dataclasses.replace(self, **changes)

    def to_dict(self) -> dict[str, Any]:
        return dataclasses.asdict(self)


# These say how one file is read, and so do not carry over to another.
READING = ("sheet", "columns", "ids", "slices", "first_slice", "question_mark")
# These change no shape, so they may differ between the replicas of one program.
DIALS = ("learning_rate", "dropout", "weight_decay", "label_smoothing", "clip", "masking")
# These change no weight, so a trained run can be scored again with others.
DECODING = (
    "beam",
    "n_best",
    "length_penalty",
    "sources",
    "reverse",
    "consensus",
    "images",
    "kernels",
    "deterministic",
)
SPEED_SETTINGS = (
    "batching",
    "buckets",
    "replicas_at_once",
    "checkpoint_seconds",
    "kernels",
    "deterministic",
)


def load_config(source: "Config | str | Path | None" = None, /, **changes: Any) -> Config:
    """The defaults, changed by a preset or a TOML file, and then by `changes`."""
    if isinstance(source, Config):
        return source.replace(**changes)
    if source is None:
        return Config().replace(**changes)
    presets = {path.stem: path for path in sorted(PRESETS.glob("*.toml"))}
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
    """The settings of `new` that `old` has otherwise."""
    before = old.to_dict()
    return {k: v for k, v in new.to_dict().items() if v != before[k] and k not in ignore}


def _checked(spec: dataclasses.Field, value: Any) -> Any:
    """The value as its field's type, if it is valid."""
    if spec.name == "seeds":
        return _seeds(value)
    kind: Any = type(spec.default)
    if kind is tuple:
        items = value.split(",") if isinstance(value, str) else value
        if not isinstance(items, list | tuple) or not all(isinstance(item, str) for item in items):
            raise JaxcogError(f"{spec.name} must be a list of names, not {value!r}.")
        return tuple(dict.fromkeys(item.strip() for item in items if item.strip()))
    if type(value) is int and str(value) in spec.metadata["choices"]:
        value = str(value)
    if isinstance(value, str) and kind is not str:
        value = _parse(value, kind)
    if kind is float and type(value) is int:
        value = float(value)
    if not isinstance(value, kind) or (isinstance(value, bool) and kind is not bool):
        wanted = {bool: "true or false", int: "a whole number", float: "a number", str: "text"}
        raise JaxcogError(f"{spec.name} must be {wanted[kind]}, not {value!r}.")
    if spec.metadata["choices"] and value not in spec.metadata["choices"]:
        raise unknown(spec.name, value, spec.metadata["choices"])
    low, high = spec.metadata["range"]
    if kind in (int, float) and not (low <= value <= high and value != math.inf):
        allowed = f"from {low} to {high}" if high < math.inf else f"finite and at least {low}"
        raise JaxcogError(f"{spec.name} must be {allowed}, not {value}.")
    return value


def _parse(text: str, kind: type) -> Any:
    try:
        return {"true": True, "false": False}[text.lower()] if kind is bool else kind(text)
    except (KeyError, ValueError):
        return text


def _seeds(value: Any) -> tuple[int, ...]:
    text = str(value).replace(" ", "")
    seeds: Any = None
    if isinstance(value, list | tuple | range):
        seeds = value
    elif re.fullmatch(r"\d{1,9}", text):
        seeds = range(int(text))
    elif span := re.fullmatch(r"(\d{1,9})-(\d{1,9})", text):
        seeds = range(int(span[1]), int(span[2]) + 1)
    elif re.fullmatch(r"(\d{1,9},)+\d{0,9}", text):
        seeds = [int(seed) for seed in text.split(",") if seed]
    if (
        not seeds
        or len(seeds) > MAX_SEEDS
        or not all(type(s) is int and 0 <= s < 2**31 for s in seeds)
    ):
        raise JaxcogError(
            f"seeds must be a count (3), a range (10-19) or a list (4,7), of 1 to {MAX_SEEDS} "
            f"seeds, not {value!r}."
        )
    return tuple(sorted(set(seeds)))
