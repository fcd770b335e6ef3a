"""Draw docs/heatmaps.png from the folder that `jaxcog reproduce` wrote: plot_heatmaps.py STUDY."""

import sys
from pathlib import Path

import matplotlib

import jaxcog
from jaxcog.reporting import figures

if __name__ == "__main__":
    names = ["smt", "bi-nmt", "shared_emb"]
    runs = [jaxcog.load(Path(sys.argv[1], name)) for name in names]
    with matplotlib.rc_context(figures.STYLE):
        plot = figures.heatmaps(names, runs, "bleu")
        plot.figure.savefig(Path(__file__).parents[1] / "docs" / "heatmaps.png", dpi=90)
