"""Write docs/settings.md from `Config`, where each setting has its one home."""

import dataclasses
import json
from pathlib import Path

from jaxcog import Config
from jaxcog.config import PRESETS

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


def page() -> str:
    lines = [INTRO, "| Preset | What it is |", "|---|---|"]
    for path in sorted(PRESETS.glob("*.toml")):
        summary = path.read_text(encoding="utf-8").splitlines()[0].removeprefix("# ")
        lines.append(f"| [`{path.stem}`](../configs/{path.name}) | {summary} |")
    lines += ["", "| Setting | Default | Meaning |", "|---|---|---|"]
    for spec in dataclasses.fields(Config):
        choices = ", ".join(f"`{choice}`" for choice in spec.metadata["choices"])
        meaning = spec.metadata["help"] + (f" One of {choices}." if choices else "")
        lines.append(f"| `{spec.name}` | `{json.dumps(spec.default)}` | {meaning} |")
    return "\n".join(lines) + "\n"


if __name__ == "__main__":
    PATH.write_text(page(), encoding="utf-8")
