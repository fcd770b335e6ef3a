"""Turn spelling into phones with the eSpeak NG program."""

import re
import shutil
import subprocess
from collections.abc import Sequence

from jaxcog.data.corpus import Phones
from jaxcog.data.names import folded, spelt_as_in
from jaxcog.data.phones import clean
from jaxcog.exceptions import JaxcogError

# The paper's stand-ins for languages that eSpeak lacks.
STAND_INS = {"oc": "ca", "gl": "pt", "rup": "ro"}
# eSpeak may drop or split a line, so a number is read out between words to keep them in step.
_DIVIDER = "907"


def version() -> str:
    return _run("--version").partition("Data at")[0].strip()


def voice_for(language: str, voices: Sequence[str]) -> str:
    """Return a language's eSpeak voice. `voices` holds items such as `Spanish=es`."""
    chosen = dict(item.partition("=")[::2] for item in voices)
    return chosen.get(spelt_as_in(chosen, language)) or STAND_INS.get(folded(language), language)


def phonetize(words: Sequence[str], language: str, voices: Sequence[str] = ()) -> list[Phones]:
    """Return each word's phones: none where eSpeak is silent, switches language or lacks a sign."""
    options = ("-q", "-b", "1", "--ipa", "--sep= ", "-v", voice_for(language, voices))
    try:
        divider = _run(*options, text=_DIVIDER + "\n")
    except subprocess.CalledProcessError:
        divider = ""
    if not divider.strip():
        raise JaxcogError(
            f"eSpeak NG has no voice {options[-1]!r}. Pick one from `espeak-ng --voices`, and give "
            f"it as --set voices={language}=VOICE."
        )
    # Square brackets would make eSpeak read a word as phoneme codes, and it reads a star aloud.
    lines = [re.sub(rf"[*†\[\]\x00-\x1f]|{_DIVIDER}", " ", word) for word in words]
    text = "".join(f"{line}\n{_DIVIDER}\n" for line in lines)
    spoken = _run(*options, text=text).split(divider)[:-1]
    if len(spoken) != len(words):
        halves = words[: len(words) // 2], words[len(words) // 2 :]
        if not halves[0]:
            return [()]
        return [phones for half in halves for phones in phonetize(half, language, voices)]
    # For a phoneme that has no IPA sign, eSpeak 1.51 prints ?? or a digit. Digits are tones too.
    unknown = re.compile("[(?]" if re.search("[0-9]", divider) else "[(?0-9]")
    if re.match(r"de\b", options[-1], re.IGNORECASE):
        spoken = [text.replace("??", "ʊ ɾ") for text in spoken]  # as in "durch"
    return [() if unknown.search(text) else _phones(text) for text in spoken]


def _phones(spoken: str) -> Phones:
    spoken = re.sub("[ˈˌ-]", "", spoken)
    return tuple(clean(re.sub(r"(?:\s*ʲ)+", "ʲ", spoken)).split())


def _run(*options: str, text: str = "") -> str:
    program = shutil.which("espeak-ng")
    if program is None:
        raise JaxcogError(
            "Reading spelling needs the espeak-ng program. Install it with `apt install "
            "espeak-ng`, "
            "`brew install espeak-ng` or `conda install -c conda-forge espeak-ng`."
        )
    done = subprocess.run(
        [program, *options], input=text, capture_output=True, encoding="utf-8", check=True
    )
    return done.stdout
