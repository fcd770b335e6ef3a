"""Made-up captions in which only the picture tells how an ambiguous word is translated."""

from pathlib import Path

import numpy as np

SUBJECTS = {"man": "mann", "woman": "frau", "child": "kind", "dog": "hund"}
VERBS = {"sees": "sieht", "finds": "findet", "likes": "mag"}
SENSES = {"bank": ("ufer", "kasse"), "seal": ("robbe", "siegel"), "crane": ("kranich", "kran")}
REGIONS, FEATURES = 4, 12


def write_scenes(folder: Path, **sizes: int) -> Path:
    """Texts such as `train=600`, and features in `images`: the thing is in one region of four."""
    rng = np.random.default_rng(0)
    looks = {thing: rng.normal(size=FEATURES) for things in SENSES.values() for thing in things}
    (folder / "images").mkdir(parents=True)
    for name, size in sizes.items():
        lines: dict[str, list[str]] = {"en": [], "de": []}
        images = rng.normal(0, 0.3, (size, REGIONS, FEATURES)).astype(np.float32)
        for image in images:
            subject, verb, word = (rng.choice(list(words)) for words in (SUBJECTS, VERBS, SENSES))
            thing = rng.choice(SENSES[word])
            image[rng.integers(REGIONS)] += 2 * looks[thing]
            lines["en"].append(f"{subject} {verb} {word} .\n")
            lines["de"].append(f"{SUBJECTS[subject]} {VERBS[verb]} {thing} .\n")
        np.save(folder / "images" / f"{name}.npy", images.reshape(size, 2, 2, FEATURES))
        for language, texts in lines.items():
            (folder / f"{name}.lc.norm.tok.{language}").write_text("".join(texts), encoding="utf-8")
    return folder
