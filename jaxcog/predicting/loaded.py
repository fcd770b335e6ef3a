"""Load a stored run's models as systems."""

from functools import cache, cached_property

from jaxcog.exceptions import JaxcogError
from jaxcog.predicting.system import System
from jaxcog.runs.stored import StoredRun


class LoadedRun(StoredRun):
    """This is a stored run whose models can be loaded as systems."""

    @cached_property
    def _systems(self) -> dict[tuple, System]:
        return {}

    def system(self, seeds: tuple[int, ...], fold: int = 0) -> System:
        """Return a system with a model for each of some seeds. It is loaded once."""
        if (seeds, fold) not in self._systems:
            predictor = self.load_predictor(seeds, fold)
            is_asked = self.config.reverse not in (0, self.folder.config().reverse)
            learnt = set().union(*predictor.directions)
            if is_asked and not any(direction[::-1] in learnt for direction in learnt):
                raise JaxcogError(f"reverse needs the opposite direction, which {self.path} lacks.")
            splits = cache(lambda model: self.split_of(seeds[model], fold))
            self._systems[seeds, fold] = System(self.config, predictor, splits)
        return self._systems[seeds, fold]
