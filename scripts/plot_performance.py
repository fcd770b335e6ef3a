"""Draw docs/performance.png from the JSON of benchmarks/speed.py: plot_performance.py FILE"""

import json
import sys
from pathlib import Path

from matplotlib.figure import Figure

BLUE, ORANGE = "#0072B2", "#E69F00"
COMMANDS = {
    "detect": "cognate detection (LingPy)",
    "patterns": "correspondence patterns (LingRex)",
    "alignments": "alignment (LingPy)",
    "score": "BLEU, TER and chrF (sacreBLEU)",
    "rules": "applying sound laws (foma)",
}


def ratios(found: dict) -> dict[str, float]:
    """Return our speed over each peer's. Commands are timed whole, on their larger inputs."""
    torch, commands = found["pytorch"], found["commands"]
    rates = {
        "training (PyTorch)": torch["train_examples_per_s"].values(),
        "beam search (PyTorch)": torch["beam_words_per_s"].values(),
        "Transformer beam search (CTranslate2)": map(
            found["ctranslate2"].get, ("jaxcog", "ctranslate2")
        ),
    }
    for key, label in COMMANDS.items():
        rates[label] = [1 / commands[key][f"{side} large"][0] for side in ("ours", "peer")]
    return {label: ours / theirs for label, (ours, theirs) in rates.items()}


if __name__ == "__main__":
    found = json.loads(Path(sys.argv[1]).read_text())
    labels, values = zip(*sorted(ratios(found).items(), key=lambda item: item[1]))
    figure = Figure(figsize=(8, 3), layout="constrained")
    axes = figure.subplots()
    colours = [BLUE if value > 1 else ORANGE for value in values]
    bars = axes.barh(labels, [value - 1 for value in values], left=1, color=colours)
    axes.bar_label(bars, [f"{value:.2g}×" for value in values], padding=3)
    axes.axvline(1, color="black", linewidth=0.8)
    axes.set(xscale="log", xlim=(min(values) / 2.5, max(values) * 2))
    axes.set_xlabel(f"jaxcog's speed over the peer's, on {found['machine']}")
    axes.xaxis.set_major_formatter("{x:g}×")
    axes.spines[["top", "right"]].set_visible(False)
    figure.savefig(Path(__file__).parents[1] / "docs" / "performance.png", dpi=100)
