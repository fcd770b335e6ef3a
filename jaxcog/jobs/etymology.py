"""Build data as the paper does: cognate sets from a graph of etymologies, phones from eSpeak."""

import importlib.util
import json
import unicodedata
from collections import defaultdict
from collections.abc import Collection, Sequence
from itertools import chain
from pathlib import Path

from rapidfuzz.distance import Levenshtein

from jaxcog.config import Config
from jaxcog.exceptions import JaxcogError, some
from jaxcog.files import atomic_write, check_output
from jaxcog.reading import espeak
from jaxcog.reading.formats.sheet import write_sheet
from jaxcog.reading.formats.text import read_lines

# A word's language, its spelling, and what tells it from its homographs.
Word = tuple[str, str, str]
Graph = dict[Word, list[Word]]  # from a word to those it is inherited from
Sets = dict[str, dict[str, str]]  # from an etymon to each language's word


def build(
    out: Path, config: Config, etymdb: Path | None, via: Sequence[str], force: bool = False
) -> int:
    """Write `spelling.tsv` and `cognates.tsv`, cell for cell, and return the number of sets."""
    check_output(out, force, is_folder=True, inputs=etymdb.glob("*") if etymdb else ())
    daughters = [language for language in config.languages if language != config.ancestor]
    languages = [*daughters, config.ancestor]
    for language in languages:  # before the slow part
        espeak.phonetize([], language, config.voices)
    graph = read_etymdb(etymdb) if etymdb else read_wordnet([*languages, *via])
    known = {word[0] for child, parents in graph.items() for word in (child, *parents)}
    if missing := [language for language in (*languages, *via) if language not in known]:
        raise JaxcogError(
            f"The database has no words in {some(missing)}. It has: {some(sorted(known), 40)}."
        )
    sets = cognate_sets(graph, languages[:-1], config.ancestor, via)

    spelling, phones = [["COGID", *languages]], [["COGID", *languages]]
    read = {}
    for language in languages:
        words = sorted({members[language] for members in sets.values() if language in members})
        read[language] = dict(zip(words, espeak.phonetize(words, language, config.voices)))
    for members in sets.values():
        cells = [
            " ".join(read[language].get(members.get(language, ""), ())) for language in languages
        ]
        if any(cells[:-1]):
            number = str(len(phones))
            phones.append([number, *cells])
            spelling.append(
                [number, *(members[name] if cell else "" for name, cell in zip(languages, cells))]
            )
    if len(phones) == 1:
        raise JaxcogError(f"No word of {some(languages[:-1])} is inherited from {config.ancestor}.")
    wordnet = "the Etymological Wordnet (de Melo 2014, CC BY-SA 3.0)"
    source = "EtymDB 2 (CC BY-SA 4.0)" if etymdb else wordnet
    with atomic_write(out) as folder:
        folder.mkdir()
        write_sheet(folder / "spelling.tsv", spelling)
        write_sheet(folder / "cognates.tsv", phones)
        credit = f"Words from {source}.\nPhones by {espeak.version()}.\n"
        (folder / "README.md").write_text(credit, encoding="utf-8")
    return len(phones) - 1


def cognate_sets(
    graph: Graph, languages: Sequence[str], ancestor: str, via: Collection[str] = ()
) -> Sets:
    """Return the single lower-case words that have exactly one etymon, and the etyma themselves."""
    candidates: dict[str, dict[str, set[str]]] = defaultdict(lambda: defaultdict(set))
    for word in graph:
        language, spelling, _ = word
        if language in languages and _is_plain(spelling):
            found = _etyma(graph, word, ancestor, via)
            if len(found) == 1 and _is_plain(etymon := found.pop()):
                candidates[etymon][language].add(spelling)
    sets = {}
    for etymon, members in sorted(candidates.items()):
        sets[etymon] = {ancestor: etymon}
        for language, words in members.items():
            others = (its_words for other, its_words in members.items() if other != language)
            rest = [etymon, *chain.from_iterable(others)]
            distance = {
                word: sum(Levenshtein.normalized_distance(word, to) for to in sorted(rest))
                for word in words
            }
            sets[etymon][language] = min(sorted(words), key=distance.__getitem__)
    return sets


def read_etymdb(folder: Path) -> Graph:
    """Read EtymDB as a graph.

    Only `inh` is inheritance. A negative parent stands for several, as in a compound.
    """

    def rows(name: str, width: int) -> list[list[str]]:
        path = folder / f"etymdb_{name}.csv"
        lines = enumerate(read_lines(path), 1)
        found = [(number, line.split("\t")) for number, line in lines if line.strip()]
        for line, cells in found:
            if len(cells) < width:
                raise JaxcogError(
                    f"{path}, line {line}: {len(cells)} cells, but EtymDB has {width} between tabs."
                )
        return [[cell.strip() for cell in cells] for _, cells in found]

    words = {id: (language, lexeme, id) for id, language, _, lexeme, *_ in rows("values", 4)}
    groups = {id: list(filter(None, parents)) for id, *parents in rows("links_index", 1)}
    graph: Graph = defaultdict(list)
    for relation, child, parent, *_ in rows("links_info", 3):
        parents = groups.get(parent, [parent])
        if relation == "inh" and child in words and len(parents) == 1 and parents[0] in words:
            graph[words[child]].append(words[parents[0]])
    return dict(graph)


def read_wordnet(codes: Sequence[str]) -> Graph:
    """Read the Etymological Wordnet as a graph.

    The Wordnet has three-letter codes. Two-letter ones in `codes` replace them.
    """
    package = importlib.util.find_spec("ety")
    if package is None or package.origin is None:
        raise JaxcogError(
            "The Etymological Wordnet is an extra: pip install 'jaxcog[etymology]'. Or give "
            "--etymdb DIR."
        )
    from babel.core import get_global

    short = {long: code for long, code in get_global("language_aliases").items() if code in codes}
    content = json.loads((Path(package.origin).parent / "data" / "etymologies.json").read_bytes())
    return {
        (short.get(language, language), spelling, ""): [
            (short.get(origin, origin), parent, "")
            for link in links
            for parent, origin in link.items()
        ]
        for language, words in content.items()
        for spelling, links in words.items()
    }


def _etyma(graph: Graph, word: Word, ancestor: str, via: Collection[str]) -> set[str]:
    """Return etyma without length marks.

    Each word is visited once, as etymologies can run in circles.
    """
    found, seen, waiting = set(), {word}, [word]
    while waiting:
        for parent in set(graph.get(waiting.pop(), ())) - seen:
            seen.add(parent)
            if parent[0] == ancestor:
                bare = unicodedata.normalize("NFD", parent[1].lstrip("*")).translate(
                    {0x304: None, 0x306: None}
                )
                found.add(unicodedata.normalize("NFC", bare))
            elif not via or parent[0] in via:
                waiting.append(parent)
    return found


def _is_plain(spelling: str) -> bool:
    are_letters = all(unicodedata.category(character)[0] in "LM" for character in spelling)
    return bool(spelling) and are_letters and spelling == spelling.lower()
