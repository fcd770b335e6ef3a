"""Start a replica from a trained run. A new language or phone takes its nearest one's weights."""

from collections.abc import Callable, Mapping
from typing import NamedTuple

import numpy as np
from jaxtyping import Float, Int

from jaxcog.config import Config
from jaxcog.data.corpus import Corpus, Direction
from jaxcog.data.lexicon import Lexicon
from jaxcog.data.nearest import by_nearness, nearest_phone
from jaxcog.data.vocabulary import SPECIALS, START, tag
from jaxcog.engine.bank import Banks, Network
from jaxcog.engine.setups import ROLES, Wiring, slot_names
from jaxcog.engine.train.replica import Replica
from jaxcog.exceptions import JaxcogError


class StoredModel(NamedTuple):
    """`StoredModel` is a seed as a run holds it, which needs none of its architecture's code."""

    arrays: Mapping[str, Float[np.ndarray, "member slot ..."]]  # under `BANK-NAME`
    slots: dict[str, dict[str, int]]
    lexicon: Lexicon
    directions: list[Direction]


class Origin(NamedTuple):
    """`Origin` is the run that the `init` setting names."""

    config: Config
    corpus: Corpus
    phones: Mapping[str, set[str]]  # all that any of its seeds knows, by language
    model: Callable[[int, int], StoredModel]  # the one that a seed and a fold start from


class Transfer:
    def __init__(self, origin: Origin, network: Network, wiring: Wiring) -> None:
        self.origin, self.network, self.wiring = origin, network, wiring
        stored, config = origin.model(origin.config.seeds[0], 0), network.config
        self._members = [self._like(config, member) for member in range(config.members)]
        before, wider = (
            Network(
                network.architecture, network.config, stored.lexicon.size + more, network.languages
            )
            for more in (0, 1)
        )
        shapes = before.stored_shapes
        found = {name: array.shape[2:] for name, array in stored.arrays.items()}
        if differing := sorted(n for n in shapes | found if shapes.get(n) != found.get(n)):
            name = differing[0]
            raise JaxcogError(
                f"{network.config.init} does not fit this model: {name} has the shape "
                f"{found.get(name)} there, and {shapes.get(name)} here. Leave out the settings "
                "that change the model's size, and they are taken from that run."
            )
        # For each axis of each array, how many times it holds the vocabulary.
        self.growth = {
            bank: {
                name: np.subtract(wider.shapes[bank][name], shape) for name, shape in named.items()
            }
            for bank, named in before.shapes.items()
        }
        for bank, named in self.growth.items():
            for name, growth in named.items():
                sizes = np.array(before.shapes[bank][name], int)[growth > 0]
                if (sizes != stored.lexicon.size).any():
                    raise JaxcogError(f"init cannot tell which parts of {name} are which phone's.")

    def _like(self, config: Config, member: int) -> int:
        """Return the stored member that one starts from: the next that works in its direction."""
        old, way = self.origin.config, config.is_backward(member)
        if not (alike := [one for one in range(old.members) if old.is_backward(one) == way]):
            raise JaxcogError(f"No member of {config.init} works backward. Leave out both_ways.")
        return alike[member // (1 + config.both_ways) % len(alike)]

    def weights(self, replica: Replica) -> Banks:
        stored = self.origin.model(replica.seed, replica.fold)
        nearest = {
            language: by_nearness(language, replica.split, self.origin.corpus)
            for language in replica.split.corpus.languages
        }
        slots: dict[str, dict[str, np.ndarray]] = {bank: {} for bank in self.wiring.slots}
        # A slot that several languages use comes from a known one, if it can.
        known = set(self.origin.corpus.languages)
        for route in sorted(self.wiring.routes, key=lambda route: len({*route.direction} - known)):
            for role, (bank, slot) in enumerate(zip(ROLES.values(), route.slots)):
                if slot not in slots[bank]:
                    side = role // 2
                    donor = _donor(stored, route.direction, side, nearest)
                    index = stored.slots[bank][slot_names(self.origin.config.setup, donor)[role]]
                    language = route.direction[side]
                    tokens = _tokens(
                        replica.lexicon, language, stored.lexicon, donor[side], nearest
                    )
                    slots[bank][slot] = self._slot(stored, bank, replica.member, index, tokens)
        return {
            bank: np.stack([slots[bank][slot] for slot in names])
            for bank, names in self.wiring.slots.items()
        }

    def _slot(
        self,
        stored: StoredModel,
        bank: str,
        member: int,
        index: int,
        tokens: Int[np.ndarray, "new"],
    ) -> Float[np.ndarray, "parameter"]:
        named = {}
        for name, growth in self.growth[bank].items():
            named[name] = stored.arrays[f"{bank}-{name}"][self._members[member], index]
            for axis in np.flatnonzero(growth):
                named[name] = named[name].take(tokens, axis)
        return self.network.flatten(bank, named)


def _donor(
    stored: StoredModel, direction: Direction, side: int, nearest: Mapping[str, list[str]]
) -> Direction:
    """Return the trained direction that is nearest, first on one side and then on the other."""
    return min(
        stored.directions,
        key=lambda old: [nearest[direction[end]].index(old[end]) for end in (side, 1 - side)],
    )


def _tokens(
    new: Lexicon, language: str, old: Lexicon, donor: str, nearest: Mapping[str, list[str]]
) -> Int[np.ndarray, "new"]:
    """Return the old token that each new one starts from."""
    ids = old.vocabularies[donor].ids
    tags = {tag(name): ids.get(tag(order[0]), START) for name, order in nearest.items()}
    phones = dict.fromkeys(
        phone
        for name, inventory in old.inventories.items()
        if old.vocabularies[name] is old.vocabularies[donor]
        for phone in inventory
    )
    tokens = np.arange(new.size).clip(max=old.size - 1)  # for the special and the unused ones
    for token, piece in enumerate(new.vocabularies[language].pieces[SPECIALS:], SPECIALS):
        if piece in tags or piece in ids:
            tokens[token] = tags.get(piece) or ids[piece]
        else:
            tokens[token] = ids[nearest_phone(piece, phones)]
    return tokens
