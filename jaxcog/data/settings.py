"""Declare the settings that say how data is read and split."""

from dataclasses import dataclass

from jaxcog.setting import Condition, setting

LAYOUTS = (
    *("table", "wordlist", "language-rows", "ids-below", "ids-beside", "two-row-header"),
    *("pairs", "inflection"),
)
WITH_IMAGES = Condition("with images", lambda config: bool(config.images))
WITHOUT_FOLDS = Condition("without folds", lambda config: not config.folds)


@dataclass(frozen=True, kw_only=True)
class ReadingSettings:
    """These settings say which words are read from a file, and how."""

    languages: tuple[str, ...] = setting((), "Languages to use. Empty: all.")
    directions: tuple[str, ...] = setting((), "Directions to score, such as es>it. Empty: all.")
    ancestor: str = setting(
        "auto",
        "A language kept with the run, and trained on only if asked for. auto: la in the bundled "
        "data, and none in yours.",
    )
    cognates: str = setting(
        "auto",
        "Take the file's cognate sets as given, or detect them. partial: detect a set for each "
        "morpheme. auto: as given, but refuse a sheet with no cognate ids whose rows hold "
        "unrelated words.",
        choices=("auto", "given", "detect", "partial"),
    )
    layout: str = setting("auto", "How a sheet is laid out.", choices=("auto", *LAYOUTS))
    sheet: str = setting("", "A workbook's sheet. Empty: the only one that could be the data.")
    columns: tuple[str, ...] = setting((), "Roles of columns, such as English=gloss or 3=ignore.")
    ids: str = setting(
        "auto",
        "Whether a cognate id holds throughout, or within its concept.",
        choices=("auto", "global", "concept"),
    )
    slices: str = setting(
        "auto", "What CLDF's Segment_Slice counts.", choices=("auto", "morphemes", "segments")
    )
    first_slice: str = setting("auto", "What CLDF's slices count from.", choices=("auto", "0", "1"))
    question_mark: str = setting(
        "auto", "What ? is at the edge of a form.", choices=("auto", "doubt", "letter")
    )
    spelling: str = setting(
        "auto",
        "Cut unspaced words into characters, or into letters with their diacritics. auto: "
        "characters for spelling beside spaced phones, and for inflection.",
        choices=("auto", "characters", "clusters"),
    )
    stress: bool = setting(False, "Keep stress marks in unspaced words. Sound laws do by default.")
    phonetize: bool = setting(False, "The forms are spelling, for eSpeak NG to read.")
    voices: tuple[str, ...] = setting(
        (), "eSpeak voices where the name is none, such as Spanish=es."
    )

    @property
    def detects(self) -> bool:
        """Tell whether jaxcog finds the cognate sets."""
        return self.cognates in ("detect", "partial")


@dataclass(frozen=True, kw_only=True)
class SentenceSettings:
    """These settings are for sentences. Every stored run names them, so the core declares them."""

    pieces: int = setting(0, "For sentences: BPE pieces in a vocabulary. 0: words.", high=64_000)
    test_set: str = setting("", "For sentences: which test files to score. Empty: the last.")
    images: str = setting("", "For sentences: a folder with an .npy file for each text file.")
    image_width: int = setting(
        0, "Features of an image. It is taken from the files.", only=WITH_IMAGES
    )
    image_norm: float = setting(
        10.0,
        "The length to which an image's features are scaled. 0: the root of their number.",
        only=WITH_IMAGES,
    )


@dataclass(frozen=True, kw_only=True)
class SplitSettings:
    """These settings say which words each seed holds out."""

    split: str = setting(
        "sets",
        "What is held out. A run on data with a split of its own records given.",
        choices=("sets", "mirrored", "pairs", "given"),
    )
    dev_share: float = setting(0.075, "Share held out to pick the best epoch.", high=0.45)
    test_share: float = setting(
        0.075, "Share held out for the final scores.", high=0.45, only=WITHOUT_FOLDS
    )
    folds: int = setting(
        0,
        "Cross-validate: a seed tests each word once, in so many folds. 0: a single split.",
        high=100,
    )
    train_share: float = setting(
        1.0,
        "Train on this share of the training sets, for a learning curve. A smaller share's sets "
        "are among a greater one's.",
        low=0.001,
        high=1,
    )
    seeds: tuple[int, ...] = setting((0, 1, 2), "A count (3), a range (10-19) or a list (4,7).")
    split_seed: int = setting(
        -1, "Every seed takes this one's split, and differs in training alone. -1: its own.", low=-1
    )


# These say how one file is read, and so do not carry over to another.
READING = ("sheet", "layout", "columns", "ids", "slices", "first_slice", "question_mark")
