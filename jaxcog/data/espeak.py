"""Spelling to phones, by the eSpeak NG program."""

import re
import shutil
import subprocess
from collections.abc import Sequence

from jaxcog.data.corpus import Phones
from jaxcog.data.phones import clean
from jaxcog.errors import JaxcogError

# The paper's stand-ins for languages that eSpeak lacks.
STAND_INS = {"oc": "ca", "gl": "pt", "rup": "ro"}
# eSpeak may drop or split a line, so a number is read out between words to keep them in step.
_DIVIDER = "907"


def version() -> str:
    return _run("--version").partition("Data at")[0].strip()


def voice_for(language: str, voices: Sequence[str]) -> str:
    """`voices` holds items such as `Spanish=es`."""
    chosen = dict(item.partition("=")[::2] for item in voices)
    return (STAND_INS | chosen).get(language, language)


def phonetize(words: Sequence[str], language: str, voices: Sequence[str] = ()) -> list[Phones]:
    """The phones of each word. There are none where eSpeak is silent, or switches language."""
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
    # Square brackets would make eSpeak read a word as phoneme codes.
    lines = [re.sub(rf"[\[\]\x00-\x1f]|{_DIVIDER}", " ", word) for word in words]
    spoken = _run(*options, text="".join(f"{line}\n{_DIVIDER}\n" for line in lines)).split(divider)[
        :-1
    ]
    if len(spoken) != len(words):
        half = len(words) // 2
        return (
            [p for part in (words[:half], words[half:]) for p in phonetize(part, language, voices)]
            if half
            else [()]
        )
    return [() if "(" in text else _phones(text) for text in spoken]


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
