"""Declare the settings for speed, which change a result by rounding at most."""

from dataclasses import dataclass

from jaxcog.setting import setting


@dataclass(frozen=True, kw_only=True)
class SpeedSettings:
    """These settings say how the work is laid out for the hardware."""

    batching: str = setting(
        "auto",
        "Run blocks one by one (loop) or at once (vmap). auto: loop on a CPU.",
        choices=("auto", "loop", "vmap"),
    )
    buckets: int = setting(
        6, "Most length buckets. More pad less, and compile for longer.", low=1, high=32
    )
    replicas_at_once: int = setting(
        0, "Train a sweep in chunks of this size. 0: what memory allows."
    )
    checkpoint_seconds: float = setting(20.0, "Time between checkpoints.")
    deterministic: bool = setting(
        False, "On an accelerator: repeatable sums and full float32 products, at a price in speed."
    )
