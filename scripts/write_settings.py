"""Write docs/settings.md from `Config`, where each setting has its one home."""

import dataclasses
import json
from pathlib import Path

from jaxcog import Config
from jaxcog.config import PRESETS, names_in

PATH = Path(__file__).parents[1] / "docs" / "settings.md"
INTRO = """# Settings

A run starts from the defaults below. `--config` changes them by a preset or a TOML file, and flags
and `--set KEY=VALUE` change that. In Python they are keywords: `jaxcog.train(hidden=64)`.

```toml
# wide.toml, for `jaxcog train --config wide.toml`
hidden = 128
languages = ["es", "it", "pt"]
```
"""
FIRST = "languages directions seeds folds setup architecture epochs hidden learning_rate dropout"
# The groups of settings under each heading, by their classes' names without "Settings".
TOPICS = {
    "Reading": "Reading",
    "Splits": "Split",
    "The model": "Setup Model Layer Head Recurrent Bank",
    "Training": "Training",
    "Decoding and reranking": "Decoding",
    "Sound laws": "Law",
    "Sentences": "Sentence",
    "Speed and memory": "Speed",
}


def page() -> str:
    specs = {spec.name: spec for spec in dataclasses.fields(Config)}
    groups = {group.__name__.removesuffix("Settings"): group for group in Config.__bases__}
    topics = {"What most people need": FIRST.split()} | {
        title: names_in(*map(groups.pop, names.split())) for title, names in TOPICS.items()
    }
    if groups:
        raise ValueError(f"Give these groups a topic: {', '.join(groups)}.")
    lines = [INTRO, "| Preset | What it is |", "|---|---|"]
    for path in sorted(PRESETS.glob("*.toml")):
        summary = path.read_text(encoding="utf-8").splitlines()[0].removeprefix("# ")
        lines.append(f"| [`{path.stem}`](../configs/{path.name}) | {summary} |")
    for title, names in topics.items():
        lines += ["", f"## {title}", "", "| Setting | Default | Meaning |", "|---|---|---|"]
        for spec in [specs.pop(name) for name in names if name in specs]:
            choices = ", ".join(f"`{choice}`" for choice in spec.metadata["choices"])
            meaning = spec.metadata["help"] + (f" One of {choices}." if choices else "")
            lines.append(f"| `{spec.name}` | `{json.dumps(spec.default)}` | {meaning} |")
    return "\n".join(lines) + "\n"


if __name__ == "__main__":
    PATH.write_text(page(), encoding="utf-8")
