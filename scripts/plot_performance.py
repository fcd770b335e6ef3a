"""Draw docs/performance.png: python scripts/plot_performance.py SPEED.json SCALING.json"""

import json
import sys
from pathlib import Path

from matplotlib.figure import Figure

BLUE, ORANGE = "#0072B2", "#E69F00"
BARS = {
    "train_examples_per_s": "training",
    "input_feeding_examples_per_s": "input feeding",
    "81_blocks_examples_per_s": "81 blocks",
    "beam_words_per_s": "beam 10",
}

if __name__ == "__main__":
    speed, scaling = (json.loads(Path(name).read_text()) for name in sys.argv[1:])
    figure = Figure(figsize=(10, 6), layout="constrained")
    top, bottom = figure.subfigures(2, height_ratios=(1, 1.6))
    bars = top.subplots()
    for shift, side, name, colour in (
        (-0.2, "jaxcog", "jaxcog", BLUE),
        (0.2, "pytorch", "PyTorch", ORANGE),
    ):
        drawn = bars.bar(
            [i + shift for i in range(len(BARS))],
            [speed[key][side] for key in BARS],
            0.4,
            color=colour,
            label=name,
        )
        bars.bar_label(drawn, fmt="{:,.0f}")
    bars.set(
        xticks=range(len(BARS)), xticklabels=BARS.values(), ylabel="words/s", title=speed["machine"]
    )
    bars.margins(y=0.15)
    bars.legend()
    rows = {
        "examples_per_s": "examples/s",
        "compile_s": "compile, s",
        "peak_memory_mb": "memory, MiB",
    }
    for axes, (key, label) in zip(bottom.subplots(3, 4, sharey="row", sharex="col"), rows.items()):
        for axis, (name, curve) in zip(axes, scaling["curves"].items()):
            axis.plot(
                list(map(int, curve)), [point[key] for point in curve.values()], "o-", color=BLUE
            )
            axis.set(xlabel=name, ylabel=label, xticks=list(map(int, curve)))
            axis.label_outer()
        axes[0].set_ylim(0, axes[0].get_ylim()[1] * 1.1)
    figure.savefig(Path(__file__).parents[1] / "docs" / "performance.png", dpi=90)
