"""Write docs/api.md from the docstrings of the public names."""

import inspect
import re
from pathlib import Path
from typing import Any

import jaxcog
import jaxcog.models
from jaxcog.engine.decode.module import Translator

PATH = Path(__file__).parents[1] / "docs" / "api.md"
INTRODUCTION = """# API reference

`scripts/write_api.py` makes this page from the docstrings, and the tests run its examples.
[A study from Python](python.md) is the guide. The examples follow these lines:

```python
import jaxcog, pandas

corpus = jaxcog.read_corpus(languages="es,it", ancestor="")
run = jaxcog.train(corpus, setup="m-nmt+m", seeds=1, epochs=2)
```
"""
# The rest of these classes' members serve jaxcog itself, and may change.
MEMBERS = {
    "Config": "option replace",
    "Corpus": "summary keep words inventory",
    "Run": "scores history predictions split corpus diverged stopped leaked copying predict "
    "logprob encode attention embeddings module save evaluate",
    "Comparison": "win_rates",
    "Point": "is_dropped is_like_best",
    "Translator": "source_tokens target_tokens target_phones encode __call__ train",
    "Model": "encode prepare init_state step attention sequence log_likelihood encode_block block "
    "side_loss",
    "Extra": "__call__ example",
}


def markdown(item: Any) -> str:
    """Return a docstring with its arguments as a list, and its examples as code."""
    text = inspect.cleandoc(item.__doc__ or "")
    text = re.sub(r"^(Args|Returns):\n", r"\1:\n\n", text, flags=re.MULTILINE)
    prose, marker, example = text.partition(">>> ")
    prose = re.sub(r"^    (\w+): ", r"- `\1`: ", prose, flags=re.MULTILINE)
    prose = re.sub(r"^    (?=\S)", "", prose, flags=re.MULTILINE).replace("\n        ", "\n  ")
    return f"{prose.strip()}\n" + f"\n```pycon\n{marker}{example}\n```\n" * bool(marker)


def call(name: str, function: Any) -> str:
    given = inspect.signature(function).parameters.values()
    bare = [one.replace(annotation=one.empty) for one in given if one.name not in ("self", "cls")]
    return f"`{name}{inspect.Signature(bare)}`"


def entry(name: str, item: Any) -> str:
    if inspect.isfunction(item):
        return f"### `{name}`\n\n{call(name, item)}\n\n{markdown(item)}"
    if isinstance(item, int):
        return f"### `{name}`\n\nThis is the token {item}, the mark that ends every word.\n"
    parts = [f"### `{name}`\n\n{markdown(item)}"]
    if fields := getattr(item, "_fields", issubclass(item, dict) and item.__annotations__):
        parts.append(f"Fields: {', '.join(f'`{field}`' for field in fields)}.\n")
    for member in MEMBERS.get(name, "").split():
        found, title = getattr(item, member), f"{name}.{member}"
        parts.append(f"#### {call(title, found) if callable(found) else f'`{title}`'}\n")
        parts.append(markdown(found))
    return "\n".join(parts)


def page() -> str:
    public = {name: getattr(jaxcog, name) for name in jaxcog.__all__}
    sections = {
        "Functions": {name: item for name, item in public.items() if inspect.isfunction(item)},
        "Classes and rows": {name: item for name, item in public.items() if inspect.isclass(item)},
        "`jaxcog.models`": {
            name: getattr(jaxcog.models, name)
            for name in jaxcog.models.__all__
            if name not in public
        },
    }
    sections["Classes and rows"]["Translator"] = Translator
    parts = [INTRODUCTION]
    for title, items in sections.items():
        parts += [f"## {title}\n", *map(entry, items, items.values())]
    return "\n".join(parts)


if __name__ == "__main__":
    PATH.write_text(page(), encoding="utf-8")
