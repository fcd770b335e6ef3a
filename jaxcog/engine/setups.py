"""A setup is a map from each direction to its slots. No setup has training code of its own."""

from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np
from jaxtyping import Int

from jaxcog.data.corpus import Direction
from jaxcog.data.splits import components

# The four slots that a direction uses, and the bank that each lies in.
ROLES = {
    "source_embedding": "embedding",
    "encoder": "encoder",
    "target_embedding": "embedding",
    "decoder": "decoder",
}
JOINT_VOCABULARY = ("shared_emb", "shared_all")


class Route(NamedTuple):
    """`Route` is a direction's way through the banks: the name of its slot for each of ROLES."""

    direction: Direction
    slots: tuple[str, ...]
    is_scored: bool = True


def slot_names(setup: str, direction: Direction) -> tuple[str, ...]:
    encoder, decoder = direction
    if setup.startswith("bi-nmt"):
        encoder = decoder = str(direction)
    if setup == "shared_all":
        encoder = decoder = "all"
    if setup in JOINT_VOCABULARY:
        return "all", encoder, "all", decoder
    return f"from {encoder}", encoder, f"to {decoder}", decoder


def routes_for(setup: str, scored: Sequence[Direction]) -> list[Route]:
    """Return the scored directions, and the monolingual ones that the setup trains beside them."""
    routes = [Route(direction, slot_names(setup, direction)) for direction in scored]
    if setup == "bi-nmt+m":
        for direction, slots, _ in routes[:]:
            if not direction.is_diagonal:
                name = f"{direction} monolingual"
                diagonal = Direction(direction.target, direction.target)
                routes.append(Route(diagonal, (f"from {name}", name, *slots[2:]), is_scored=False))
    elif setup not in ("bi-nmt", "m-nmt"):
        for language in dict.fromkeys(language for direction in scored for language in direction):
            if (diagonal := Direction(language, language)) not in scored:
                routes.append(Route(diagonal, slot_names(setup, diagonal), is_scored=False))
    return routes


class Wiring:
    """`Wiring` numbers the slots of some routes, and finds the models that those routes make."""

    def __init__(self, routes: Sequence[Route]) -> None:
        self.routes = list(routes)
        self.slots: dict[str, dict[str, int]] = {bank: {} for bank in ROLES.values()}
        first_user: dict[tuple[str, str], int] = {}
        self._links = []
        for index, route in enumerate(routes):
            for bank, name in zip(ROLES.values(), route.slots):
                self.slots[bank].setdefault(name, len(self.slots[bank]))
                self._links.append((first_user.setdefault((bank, name), index), index))
        self._first_user = first_user

    def indices(self, slots: Sequence[str]) -> Int[np.ndarray, "role"]:
        numbers = [self.slots[bank][name] for bank, name in zip(ROLES.values(), slots)]
        return np.array(numbers, np.int32)

    @cached_property
    def model_of_route(self) -> Int[np.ndarray, "route"]:
        return components(len(self.routes), self._links).astype(np.int32)

    @cached_property
    def model_of_slot(self) -> dict[str, Int[np.ndarray, "slot"]]:
        return {
            bank: self.model_of_route[[self._first_user[bank, name] for name in names]]
            for bank, names in self.slots.items()
        }

    @cached_property
    def models(self) -> list[list[int]]:
        """Return the routes of each model."""
        count = self.model_of_route.max() + 1
        return [np.flatnonzero(self.model_of_route == model).tolist() for model in range(count)]

    def model_name(self, model: int) -> str:
        routes = [self.routes[index] for index in self.models[model]]
        scored = [str(route.direction) for route in routes if route.is_scored]
        return scored[0] if len(scored) == 1 else f"{scored[0]} and {len(scored) - 1} more"
