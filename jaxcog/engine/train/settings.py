"""Declare the settings that say how a model learns."""

from dataclasses import dataclass

from jaxcog.setting import Condition, setting

WITHOUT_EPOCHS = Condition("with epochs=0", lambda config: not config.epochs)
BY_TEMPERATURE = Condition(
    "with sampling=temperature", lambda config: config.sampling == "temperature"
)
IN_BLOCKS = Condition(
    "without sampling=round_robin", lambda config: config.joint or config.sampling != "round_robin"
)
BY_DIRECTION = Condition(
    "without joint or round_robin",
    lambda config: not config.joint and config.sampling != "round_robin",
)
JOINT = Condition("with joint=true", lambda config: config.joint)
BY_ADAMW = Condition("without an optimiser of your own", lambda config: not config.optimiser)
WITH_A_RATE = Condition(
    "by an optimiser that is given as a name or a function of the learning rate",
    lambda config: not hasattr(getattr(config.optimiser, "given", None), "update"),
)


@dataclass(frozen=True, kw_only=True)
class TrainingSettings:
    """These settings say what a step trains on, what it costs, and how far it moves the weights."""

    epochs: int = setting(
        0, "Most passes over the data. 0: enough to reach `updates`, from 4 to 100.", high=100_000
    )
    updates: int = setting(
        800, "About how many updates a model gets, where `epochs` is 0.", low=1, only=WITHOUT_EPOCHS
    )
    scaled: tuple[str, ...] = setting(
        (),
        "Which of dropout, weight_decay, updates, learning_rate, hidden, smt_share and consensus "
        "follow the data's size. One that you set stays as you set it.",
    )
    budget: float = setting(
        1.0, "Share of those epochs to train for, as in a sweep's trials.", high=1
    )
    patience: int = setting(20, "Early stopping: the epochs to wait for a better dev score.", low=1)
    select: str = setting(
        "auto",
        "The dev score that picks the epoch. auto: BLEU, or edit distance for short words, or "
        "word accuracy for G2P and inflection.",
        choices=("auto", "bleu", "accuracy", "edit_distance", "last"),
    )
    sampling: str = setting(
        "temperature",
        "How often each direction is drawn.",
        choices=("proportional", "temperature", "round_robin"),
    )
    temperature: float = setting(
        0.75, "Sample a direction by its size to this power.", high=1, only=BY_TEMPERATURE
    )
    block_size: int = setting(
        32, "Word pairs in a block. A batch is `blocks` blocks.", low=1, high=4096
    )
    blocks: int = setting(
        8,
        "Most blocks in a batch. Round robin takes one for each direction.",
        low=1,
        only=IN_BLOCKS,
    )
    direction_blocks: int = setting(
        1,
        "Most blocks in a batch for each of a model's directions. Each can take a core.",
        low=1,
        only=BY_DIRECTION,
    )
    frozen: tuple[str, ...] = setting(
        (), "Parts that do not learn, such as encoder, es, or decoder:es."
    )
    loss: str = setting(
        "", "Your own loss, as FILE.py:function. Empty: cross-entropy.", is_code=True
    )
    optimiser: str = setting(
        "", "One of Optax's, such as lion, or FILE.py:name. Empty: AdamW.", is_code=True
    )
    learning_rate: float = setting(0.01, "The peak learning rate.", only=WITH_A_RATE)
    schedule: str = setting(
        "cosine", "The learning rate schedule.", choices=("constant", "cosine"), only=WITH_A_RATE
    )
    warmup: float = setting(
        0.05, "Share of training for the learning rate's warm-up.", high=1, only=WITH_A_RATE
    )
    dropout: float = setting(0.1, "The dropout rate.", high=0.95)
    masking: float = setting(
        0.5, "Share of cognates hidden from a joint model.", high=1, only=JOINT
    )
    group_size: int = setting(
        0,
        "How many words of a cognate set a joint model trains on together, rounded up to 2 or a "
        "greater divisor of block_size. Few are faster, and enough to predict from one cognate. "
        "0: the whole set.",
        only=JOINT,
    )
    weight_decay: float = setting(0.1, "Decoupled weight decay, as in AdamW.", only=BY_ADAMW)
    label_smoothing: float = setting(0.05, "The label smoothing rate.", high=0.95)
    scheduled_sampling: float = setting(
        0.0, "Share of the decoder's inputs that are its own guesses, by the end.", high=1
    )
    self_critical: float = setting(
        0.0, "Last share of training that uses REINFORCE with a greedy baseline.", high=1
    )
    clip: float = setting(5.0, "Clip a model's gradient to this norm. 0: no clipping.")
    average: float = setting(0.0, "Decay of a moving average of the weights. 0: none.", high=0.9999)
    precision: str = setting(
        "float32", "Arithmetic in training. Weights stay float32.", choices=("float32", "bfloat16")
    )


# These change no shape, so they may differ between the replicas of one program.
HYPERPARAMETERS = ("learning_rate", "dropout", "weight_decay", "label_smoothing", "clip", "masking")
