"""Whether the image systems read real pictures: emoji, with their names in English and German.

    apt install fonts-noto-color-emoji unicode-cldr-core && pip install '.[images,sentences]'
    python -m benchmarks.emoji FOLDER [--only osu,memad] [--epochs 25]

Skin tones, genders and colours are masked in the English names (after Caglayan et al. 2019), so
that only the picture tells them. The variants of one emoji are on one side of the split. Each
system translates the test names with their own pictures, and with shuffled ones. What is in FOLDER
is reused.

The pictures are Noto Emoji's (SIL Open Font License), and the names CLDR's (Unicode License).
"""

import argparse
import re
import subprocess
import sys
import warnings
import zlib
from pathlib import Path
from typing import NamedTuple
from xml.etree import ElementTree

import numpy as np
import sacrebleu
from PIL import Image, ImageDraw, ImageFont

import jaxcog

FONT = "/usr/share/fonts/truetype/noto/NotoColorEmoji.ttf"
CLDR = Path("/usr/share/unicode/cldr/common")
SIZE, WIDTH = 109, 136  # the font's one size, and a picture's width at it
TONES = r"(medium-light|medium-dark|light|medium|dark)(?= skin)"
PEOPLE = r"woman|women|man|men|person|people|boy|girl"
COLOURS = r"red|orange|yellow|green|blue|purple|brown|black|white"
MASKED = re.compile(rf"\b({TONES}|{PEOPLE}|{COLOURS})\b")
IN_GERMAN = {
    "skin tone": re.compile(r"(\w+) hautfarbe"),
    "gender": re.compile(r"\b(frau|mann|person)\b"),
}
# Each system's preset, and the features that it reads.
SYSTEMS = {
    "text": "",
    "cgru": "",
    "osu": "pooled",
    "umons": "pooled",
    "memad": "pooled",
    "cuni": "pooled",
    "liumcvc": "map",
}


class Emoji(NamedTuple):
    signs: str
    en: str
    de: str

    @property
    def family(self) -> str:
        """Return what its variants share."""
        name = self.en if self.en.startswith(("flag :", "keycap :")) else self.en.split(" :")[0]
        return " ".join(re.sub(rf"\b({PEOPLE}|{COLOURS}|and)\b", "", name).split())

    @property
    def part(self) -> str:
        return {0: "val", 1: "test", 2: "test"}.get(zlib.crc32(self.family.encode()) % 10, "train")


def names(language: str) -> dict[str, str]:
    files = (CLDR / folder / f"{language}.xml" for folder in ("annotations", "annotationsDerived"))
    found = (one for file in files for one in ElementTree.parse(file).iter("annotation"))
    return {
        one.attrib["cp"]: " ".join(re.findall(r"[\w-]+|[:,]", str(one.text).lower()))
        for one in found
        if one.get("type") == "tts"
    }


def drawn(signs: str, font: ImageFont.FreeTypeFont) -> Image.Image | None:
    """Return a picture, if the font has one for these signs together."""
    picture = Image.new("RGB", (WIDTH, WIDTH), "white")
    ImageDraw.Draw(picture).text((0, 4), signs, font=font, embedded_color=True)
    is_one = abs(font.getlength(signs) - WIDTH) < 2 and np.ptp(np.asarray(picture)) > 50
    return picture if is_one else None


def build(folder: Path, kinds: set[str]) -> list[Emoji]:
    """Write the texts, the pictures and some kinds of features, and return the test emoji."""
    font, english, german = ImageFont.truetype(FONT, SIZE), names("en"), names("de")
    parts: dict[str, dict[str, Emoji]] = {"train": {}, "val": {}, "test": {}}
    (folder / "pictures").mkdir(parents=True, exist_ok=True)
    for signs in sorted(english.keys() & german.keys()):
        if picture := drawn(signs, font):
            file, emoji = f"{signs.encode().hex()}.png", Emoji(signs, english[signs], german[signs])
            parts[emoji.part][file] = emoji
            if not (folder / "pictures" / file).exists():
                picture.save(folder / "pictures" / file)
    script = Path(__file__).parents[1] / "scripts" / "extract_images.py"
    for part, own in parts.items():
        order = folder / "pictures" / f"{part}.txt"
        for path, lines in {
            folder / f"{part}.tok.en": [MASKED.sub("x", emoji.en) for emoji in own.values()],
            folder / f"{part}.tok.de": [emoji.de for emoji in own.values()],
            order: [*own],
        }.items():
            path.write_text("".join(f"{line}\n" for line in lines), encoding="utf-8")
        for kind in kinds:
            if not (out := folder / kind / f"{part}.npy").exists():
                command = [sys.executable, script, order.parent, out, "--order", order]
                subprocess.run([*command, *["--map"] * (kind == "map")], check=True)
    print(*(f"{len(own)} {part}" for part, own in parts.items()), sep=", ", flush=True)
    return [*parts["test"].values()]


def share_right(masked: re.Pattern, answers: list[str], test: list[Emoji]) -> str:
    """Score the names that have one such word. The interval is from resampled families."""
    families: dict[str, list[bool]] = {}
    for answer, emoji in zip(answers, test, strict=True):
        if len(words := masked.findall(emoji.de)) == 1:
            families.setdefault(emoji.family, []).append(masked.findall(answer)[:1] == words)
    sums = np.array([(sum(own), len(own)) for own in families.values()])
    samples = sums[np.random.default_rng(0).integers(len(sums), size=(1000, len(sums)))].sum(1)
    low, high = np.quantile(100 * samples[:, 0] / samples[:, 1], [0.025, 0.975])
    return f"{100 * np.divide(*sums.sum(0)):.0f}% [{low:.0f}, {high:.0f}]"


def scored(answers: list[str], test: list[Emoji]) -> str:
    chrf = sacrebleu.corpus_chrf(answers, [[emoji.de for emoji in test]]).score
    shares = (f"{kind} {share_right(own, answers, test)}" for kind, own in IN_GERMAN.items())
    return ", ".join([f"chrF {chrf:.1f}", *shares])


if __name__ == "__main__":
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--only", default=",".join(SYSTEMS))
    parser.add_argument("--epochs", type=int, default=25)
    asked = parser.parse_args()
    warnings.simplefilter("ignore", jaxcog.JaxcogWarning)
    folder, systems = asked.folder, {name: SYSTEMS[name] for name in asked.only.split(",")}
    test = build(folder, {*systems.values()} - {""})
    sources = [MASKED.sub("x", emoji.en) for emoji in test]
    shuffled = np.random.default_rng(0).permutation(len(test))
    for name, kind in systems.items():
        # The presets are for ten times the sentences, and three times their length.
        settings = {"pieces": 1000, "epochs": asked.epochs, "block_size": 16, "buckets": 2}
        settings |= {"learning_rate": 0.002, "average": 0.99}
        settings |= {"images": folder / kind} if kind else {}
        out = folder / "runs" / name
        run = jaxcog.train(folder, config=f"wmt18-{name}", out=out, resume=True, **settings)
        given: dict[str, dict] = {"no picture": {}}
        if kind and name != "cuni":  # which learns from pictures, and translates without
            images = np.load(folder / kind / "test.npy", mmap_mode="r")
            given = {"right": {"image": images}, "shuffled": {"image": images[shuffled]}}
        for label, extras in given.items():
            answers = [row.prediction for row in run.predict(sources, extras=extras)]
            print(f"{name:8} {label:11}", scored(answers, test), flush=True)
