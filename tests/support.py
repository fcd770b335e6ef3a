"""What several test files share."""

import csv
import os
import subprocess
import sys
from pathlib import Path

from jaxcog.config import Config
from jaxcog.data.corpus import Direction
from jaxcog.loading import read_corpus

INPUTS = Path(__file__).parent / "data" / "inputs"
# One small shape for most tests, so that it is compiled once.
SMALL = {
    "setup": "m-nmt+m",
    "seeds": 2,
    "epochs": 12,
    "embedding": 12,
    "hidden": 24,
    "buckets": 1,
    "beam": 4,
    "n_best": 3,
    "learning_rate": 0.03,
}


def flags(**settings):
    return [item for key, value in settings.items() for item in ("--set", f"{key}={value}")]


def launch(*arguments, env=None, **options):
    """A command in a process of its own."""
    command = [sys.executable, "-m", "jaxcog", *map(str, arguments)]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "encoding": "utf-8"}
    return subprocess.Popen(command, env=os.environ | (env or {}), **pipes, **options)


def finish(process):
    out, err = process.communicate(timeout=600)
    assert process.returncode == 0, err
    return out


def rows(path):
    with Path(path).open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file, delimiter="\t", quoting=csv.QUOTE_NONE))


def read(path, **settings):
    return read_corpus(path, Config().replace(**settings))


def words(corpus):
    return {
        language: [" ".join(word) for word in corpus.words(language)]
        for language in corpus.languages
    }


def pairs(corpus, source, target):
    found = corpus.pairs(Direction(source, target))
    return sorted(
        (" ".join(corpus.forms[s].phones), " ".join(corpus.forms[t].phones)) for s, t, _ in found
    )


def logprobs_agree(run, words, source, target, **options):
    """Whether `logprob` gives each of the beam's hypotheses the beam's figure."""
    found = run.predict(words, source, target, n_best=4, **options)
    inputs, _, _, _, outputs, expected = zip(*found)
    given = run.logprob(inputs, outputs, source=source, target=target, **options)
    return len(found) > len(words) and max(abs(a - b) for a, b in zip(given, expected)) < 0.001


def searched(page, query, listing="found"):
    """Type in a page's search box, and return the rows of one of its lists."""
    page.fill("#search", query)
    return listed(page, listing)


def listed(page, listing="found"):
    cells = "rows => rows.map(row => [...row.children].map(cell => cell.textContent))"
    return page.locator(f"#{listing} .items > *").evaluate_all(cells)
