"""LingPy's and LingRex's side of `commands.py`, from a wordlist to a file, with no jaxcog loaded.

python -m benchmarks.rivals detect|align|patterns WORDLIST OUT
"""

import sys
from pathlib import Path

import lingpy


def detect(wordlist: str, out: str) -> None:
    """The settings are those of List, Greenhill and Gray 2017, with a tenth of their runs."""
    words = lingpy.LexStat(wordlist)
    words.get_scorer(runs=1000)
    words.cluster(method="lexstat", threshold=0.55, cluster_method="infomap", ref="found")
    words.output("tsv", filename=out, ignore="all")


def aligned(wordlist: str) -> lingpy.Alignments:
    words = lingpy.Alignments(wordlist, ref="cogid")
    words.align()
    return words


def align(wordlist: str, out: str) -> None:
    aligned(wordlist).output("tsv", filename=out, ignore="all")


def patterns(wordlist: str, out: str) -> None:
    from lingrex.copar import CoPaR
    from lingrex.util import add_structure

    add_structure(words := aligned(wordlist), model="cv", structure="structure")
    found = CoPaR(words, ref="cogid", structure="structure", minrefs=2)
    found.get_sites()
    found.cluster_sites()
    lines = (f"{sounds}\t{len(sites)}\n" for (_, sounds), sites in found.clusters.items())
    Path(out).write_text("".join(lines), encoding="utf-8")


if __name__ == "__main__":
    {job.__name__: job for job in (detect, align, patterns)}[sys.argv[1]](*sys.argv[2:])
