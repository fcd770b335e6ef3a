"""Score and compare systems' output files as WMT18 does."""

import unicodedata
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from jaxcog.exceptions import JaxcogError, unknown, warn
from jaxcog.reading.formats.text import read_lines
from jaxcog.sentences import moses
from jaxcog.sentences.metrics import automatic, meteor

METRICS = ("bleu", "ter", "chrf", "meteor", "lta")


class Scorer:
    def __init__(
        self,
        references: Sequence[Path],
        language: str,
        preprocess: bool,
        lta: Path | None,
        jar: Path | None,
    ) -> None:
        self.reference, self.language, self.preprocess = references[0], language, preprocess
        self.lta, self.jar = lta, jar
        self.golds = self._read(self.reference)
        if not any(self.golds):
            raise JaxcogError(f"{self.reference} is empty.")
        self.references = [self.golds, *map(self._output, references[1:])]

    def rank(
        self, paths: Sequence[Path], names: Sequence[str], baseline: Path | None
    ) -> list[dict]:
        """Return a row for each file.

        By the first metric, each has a `rank`, and `is_winner` marks the best and those that tie
        with it.
        """
        outputs = {path: self._output(path) for path in (*paths, *([baseline] if baseline else []))}
        rows: list[dict[str, Any]] = [{"file": str(path)} for path in paths]
        for name in names:
            metric = self._metric(name)
            counts = dict(zip(outputs, metric.counts(list(outputs.values()))))
            values = [metric.score(counts[path].sum(0)) for path in paths]
            best = paths[max(range(len(paths)), key=lambda i: metric.sign * values[i])]
            for row, path, value in zip(rows, paths, values):
                row[metric.name] = value
                if name == "meteor" and self.jar:
                    row[name] = meteor.official(self.jar, outputs[path], self.golds, self.language)
                if baseline:
                    row[f"{metric.name}_p"] = metric.p_value(counts[path], counts[baseline])
                if name == names[0] and len(paths) > 1:
                    row["rank"] = 1 + sum(metric.sign * (other - value) > 0 for other in values)
                    row["is_winner"] = metric.p_value(counts[path], counts[best]) > 0.05
        return rows

    def _metric(self, name: str) -> automatic.Metric:
        if name not in METRICS:
            raise unknown("metric", name, [*METRICS, "sigtyp"])
        if name == "meteor":
            if not self.language.isalpha() or len(self.language) != 2:
                raise JaxcogError("Meteor depends on the language. Add, say, --language de.")
            if self.references[1:]:
                raise JaxcogError("Meteor is scored against one reference here. Give only one.")
            return automatic.meteor_exact_stem(self.golds, self.language)
        if name == "lta":
            if not self.lta:
                raise JaxcogError("The lta metric needs its accepted translations: add --lta FILE.")
            return automatic.lexical_accuracy(self.lta, len(self.golds))
        return automatic.from_sacrebleu(name, *self.references)

    def _read(self, path: Path) -> list[str]:
        written = [" ".join(line.split()) for line in read_lines(path)]
        if (lines := [unicodedata.normalize("NFC", line) for line in written]) != written:
            warn(f"{path} is scored in Unicode's NFC, so a tool that takes it as it is may differ.")
        while lines and not lines[-1]:
            lines.pop()
        return moses.preprocess(lines, self.language) if self.preprocess else lines

    def _output(self, path: Path) -> list[str]:
        lines, count = self._read(path), len(read_lines(path))
        if not len(lines) <= len(self.golds) <= count:
            raise JaxcogError(
                f"{path} has {count} lines, but {self.reference} has {len(self.golds)}."
            )
        return lines + [""] * (len(self.golds) - len(lines))
