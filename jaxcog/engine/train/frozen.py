"""The `frozen` setting names parts of a model, and this module finds their slots."""

import numpy as np
from jaxtyping import Bool

from jaxcog.config import Config
from jaxcog.data.names import one_of
from jaxcog.engine.setups import ROLES, Wiring
from jaxcog.exceptions import JaxcogError

PARTS = {role: (role,) for role in ROLES} | {"embedding": ("source_embedding", "target_embedding")}


def frozen_slots(config: Config, wiring: Wiring) -> dict[str, Bool[np.ndarray, "slot"]]:
    """Tell which slots do not learn. One that languages share is frozen if any of them is.

    Each item of the setting is a part, a language, or `PART:LANGUAGE`.
    """
    is_frozen = {bank: np.zeros(len(slots), bool) for bank, slots in wiring.slots.items()}
    languages = dict.fromkeys(name for route in wiring.routes for name in route.direction)
    for item in config.frozen:
        part, colon, language = (text.strip() for text in item.partition(":"))
        if colon:
            part, language = one_of(PARTS, part, "part"), one_of(languages, language)
        else:
            name = one_of([*PARTS, *languages], item, "part or language to freeze")
            part, language = (name, "") if name in PARTS else ("", name)
        for (source, target), slots, _ in wiring.routes:
            for (role, bank), slot, owner in zip(ROLES.items(), slots, [source] * 2 + [target] * 2):
                if role in PARTS.get(part, ROLES) and language in ("", owner):
                    is_frozen[bank][wiring.slots[bank][slot]] = True
    if all(slots.all() for slots in is_frozen.values()):
        raise JaxcogError(f"With {', '.join(config.frozen)} frozen, nothing is left to learn.")
    return is_frozen
