"""Apply one law to one word. `cascade.py` turns laws into the numbers that these loops read.

A word is a row of symbols between two zeros, which are its edges. In `Program.code`,

    law      = the number of cases, and each case
    case     = its size, the target's length and sets, the result's length and (map, place) pairs,
               the numbers of contexts and of exceptions, and each of those as two sides
    side     = the number of states, the first ones, and each state's (set, next states)

A side is an automaton that reads outward from the target. States are bits, and bit 0 accepts.
"""

from typing import NamedTuple

import numpy as np
from jaxtyping import Bool, Int

from jaxcog.compiled import inlined, inner

SYLLABLE = -1  # the set of a state that reads nothing, and passes where a syllable ends
ROOM = 4  # symbols that a row needs after its last phone
Row = Int[np.ndarray, "place"]


class Program(NamedTuple):
    code: Int[np.ndarray, "at"]
    sets: Bool[np.ndarray, "set symbol"]
    maps: Int[np.ndarray, "map symbol"]  # what a result makes of the target's sound, or of 0
    # For the symbol before a place and the three after, a bit for each way to end a syllable there.
    syllables: Int[np.ndarray, "4 symbol"]
    stresses: Int[np.ndarray, "symbol"]  # 2 for the main one, 1, 0 for none, and -1 for no vowel
    stressed: Int[np.ndarray, "3 symbol"]


@inlined
def ends_a_syllable(program: Program, word: Row, at: int) -> bool:
    ways = program.syllables
    return (
        ways[0, word[at - 1]] & ways[1, word[at]] & ways[2, word[at + 1]] & ways[3, word[at + 2]]
    ) > 0


@inlined
def _side_holds(program: Program, side: int, word: Row, at: int, step: int) -> bool:
    code, is_inside = program.code, True
    active = code[side + 1]
    while active and not active & 1:
        following = 0
        for state in range(code[side], 0, -1):
            if is_inside and active >> state & 1:
                row, after = code[side + 2 * state], code[side + 2 * state + 1]
                if row == SYLLABLE:
                    active |= after * ends_a_syllable(program, word, at + (step < 0))
                elif program.sets[row, word[at]]:
                    following |= after
        active, is_inside, at = following | active & 1, is_inside and word[at] != 0, at + step
    return active != 0


@inlined
def _holds(program: Program, case: int, word: Row, at: int) -> bool:
    code, length = program.code, program.code[case + 1]
    for k in range(length):
        if not word[at + k] or not program.sets[code[case + 2 + k], word[at + k]]:
            return False
    counts = case + 3 + length + 2 * code[case + 2 + length]
    left, holds = counts + 2, False
    for context in range(code[counts] + code[counts + 1]):
        right = left + 2 + 2 * code[left]
        if (
            holds == (context >= code[counts])
            and _side_holds(program, right, word, at + length, 1)
            and _side_holds(program, left, word, at - 1, -1)
        ):
            if holds:
                return False
            holds = True
        left = right + 2 + 2 * code[right]
    return holds


@inlined
def put_result(program: Program, case: int, word: Row, at: int, out: Row, size: int) -> int:
    """Write a case's result, and return the new size. A lost stress goes to the last new vowel."""
    code, length = program.code, program.code[case + 1]
    result, kept, vowel, stress = case + 3 + length, 0, 0, 0
    for k in range(code[result - 1]):
        row, place = code[result + 2 * k], code[result + 2 * k + 1]
        kept |= 1 << place if place >= 0 else 0
        out[size] = program.maps[row, word[at + place] if place >= 0 else 0]
        stress = max(stress, program.stresses[out[size]])
        vowel = size if program.stresses[out[size]] >= 0 else vowel
        size += 1
    if vowel and not stress:
        for k in range(length):
            stress = max(stress, 0 if kept >> k & 1 else program.stresses[word[at + k]])
        out[vowel] = program.stressed[stress, out[vowel]]
    return size


@inner
def apply(program: Program, law: int, word: Row, out: Row) -> int:
    """Write what a law makes of a word. Return 1 if it holds anywhere, 0, or -1 for lack of room.

    It changes all its places at once, from the left, by the word as it was before.
    """
    code, at, size, found = program.code, 1, 1, 0
    while True:
        case, length = law + 1, 0
        for _ in range(code[law]):
            is_likely = not code[case + 1] or program.sets[code[case + 2], word[at]]
            if is_likely and _holds(program, case, word, at):
                length, found = code[case + 1], 1
                if size + code[case + 2 + length] + ROOM > len(out):
                    return -1
                size = put_result(program, case, word, at, out, size)
                break
            case += code[case]
        if not length:
            out[size] = word[at]
            if not word[at]:
                return found
            size += 1
            if size + ROOM > len(out):
                return -1
        at += max(length, 1)


@inlined
def copy(word: Row, out: Row) -> None:
    for at in range(1, len(out)):
        out[at] = word[at]
        if not word[at]:
            return


@inner
def apply_to_all(
    program: Program,
    law: int,
    words: Int[np.ndarray, "word place"],
    out: Int[np.ndarray, "word place"],
) -> bool:
    """Tell whether there was room for every result."""
    for word in range(len(words)):  # noqa: SIM110, since Numba compiles no generator
        if apply(program, law, words[word], out[word]) < 0:
            return False
    return True
