"""Train SentencePiece vocabularies: a token for each phone, or subwords for sentences."""

import io
from collections.abc import Iterable, Sequence
from itertools import repeat
from typing import Any

import numpy as np
import sentencepiece
from jaxtyping import Int

from jaxcog.data.corpus import Phones
from jaxcog.exceptions import JaxcogError

PAD, UNKNOWN, START, END = range(4)
SPECIALS = 4
# SentencePiece wants one character of its own to count, and makes it the last piece. A space is
# never a phone, so it gets no token.
_FILLER = "\N{EM SPACE}"


def tag(language: str) -> str:
    """Return the piece that stands for a language.

    No phone equals it, since phones hold no space.
    """
    return f"<to {language}>"


class Vocabulary:
    def __init__(self, model: bytes) -> None:
        self.model = model
        self._processor = processor = sentencepiece.SentencePieceProcessor(model_proto=model)
        pieces = processor.id_to_piece(list(range(len(processor))))
        self.pieces: list[str] = pieces[:-1] if pieces[-1] == _FILLER else pieces
        self.ids = {piece: index for index, piece in enumerate(self.pieces)}
        self._pieces = np.array(self.pieces, object)

    @classmethod
    def fit(cls, words: Iterable[Phones], tagged: Sequence[str] = ()) -> "Vocabulary":
        """Make a token for each phone of `words`, and for each language in `tagged`."""
        phones = sorted({phone for word in words for phone in word})
        model = _train(
            [_FILLER],
            model_type="char",
            user_defined_symbols=[*map(tag, tagged), *phones],
            vocab_size=SPECIALS + len(tagged) + len(phones) + 1,
            add_dummy_prefix=False,
        )
        return cls(model)

    def __len__(self) -> int:
        return len(self.pieces)

    def encode(self, phones: Phones) -> list[int]:
        # By lookup, as the phones are already apart: joined, `t ʃ` would be read back as `tʃ`.
        return list(map(self.ids.get, phones, repeat(UNKNOWN)))

    def spell(self, tokens: Int[np.ndarray, "..."]) -> list:
        """Return nested lists of pieces, for a whole array at once."""
        return self._pieces.take(tokens, mode="clip").tolist()

    def join(self, rows: Iterable[tuple[str, ...]]) -> Iterable[Phones]:
        """Turn rows of pieces into words."""
        return rows


class Subwords(Vocabulary):
    """`Subwords` holds byte-pair pieces of the words of sentences."""

    @classmethod
    def learn(
        cls, sentences: Iterable[Phones], size: int, tagged: Sequence[str] = ()
    ) -> "Subwords":
        try:
            model = _train(
                map(" ".join, sentences),
                model_type="bpe",
                user_defined_symbols=list(map(tag, tagged)),
                vocab_size=size,
                hard_vocab_limit=False,
                character_coverage=1.0,
                split_by_unicode_script=False,  # or Moses's &apos; would be three pieces
            )
        except RuntimeError as error:
            cause = str(error).rpartition("] ")[2].partition(". Inc")[0]
            raise JaxcogError(
                f"Could not learn {size} pieces from these sentences: {cause}"
            ) from None
        return cls(model)

    def encode(self, phones: Phones) -> list[int]:
        return self._processor.encode(" ".join(phones))

    def join(self, rows: Iterable[tuple[str, ...]]) -> Iterable[Phones]:
        space = "\N{LOWER ONE EIGHTH BLOCK}"
        return (tuple("".join(pieces).replace(space, " ").split()) for pieces in rows)


def _train(texts: Iterable[str], **options: Any) -> bytes:
    model = io.BytesIO()
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=iter(texts),
        model_writer=model,
        normalization_rule_name="identity",  # the default, NFKC, turns tʰ into th
        pad_id=PAD,
        unk_id=UNKNOWN,
        bos_id=START,
        eos_id=END,
        pad_piece="<no phone>",
        unk_piece="<unseen phone>",
        bos_piece="<word start>",
        eos_piece="<word end>",
        num_threads=1,
        minloglevel=2,
        **options,
    )
    return model.getvalue()
