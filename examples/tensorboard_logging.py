"""A callback that logs each epoch to TensorBoard. It needs `pip install tensorboardX`.

jaxcog.train(callbacks=[log_to_tensorboard]), and then: tensorboard --logdir runs
"""

from collections import defaultdict
from statistics import fmean

from tensorboardX import SummaryWriter

from jaxcog import EpochEnd


def log_to_tensorboard(end: EpochEnd) -> None:
    """Write each seed's losses and dev scores, as means over its folds, members and models."""
    figures = defaultdict(list)
    for row in end.rows:
        for name, value in row._asdict().items():
            if name.endswith("loss") or name.startswith("dev_"):
                figures[f"{name}/seed_{row.seed}"].append(value)
    folder = str(end.run / "tensorboard")
    with SummaryWriter(folder, filename_suffix=f".{end.rows[0].seed}.{end.epoch}") as writer:
        for name, values in figures.items():
            writer.add_scalar(name, fmean(values), end.epoch)
