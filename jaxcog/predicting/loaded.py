"""Load a stored run's models as systems."""

from functools import cache, cached_property

from jaxcog.exceptions import JaxcogError
from jaxcog.predicting.system import System
from jaxcog.predicting.together import Together
from jaxcog.runs.stored import StoredRun


class LoadedRun(StoredRun):
    """This is a stored run whose models can be loaded as systems."""

    @cached_property
    def _systems(self) -> dict[tuple, System]:
        return {}

    def system(self, seeds: tuple[int, ...], fold: int | None = 0) -> System:
        """Return a system with a model for each of some seeds. It is loaded once.

        With no `fold`, a seed's model is all its folds together.
        """
        fold = fold if self.config.folds else fold or 0
        if (seeds, fold) not in self._systems:
            folds = self.config.each_fold if fold is None else [fold]
            predictor = self.load_predictor(seeds, folds)
            if fold is None:
                predictor = Together(predictor, len(folds), self.corpus)
            is_asked = self.config.reverse not in (0, self.folder.config().reverse)
            learnt = set().union(*predictor.directions)
            if is_asked and not any(direction[::-1] in learnt for direction in learnt):
                raise JaxcogError(f"reverse needs the opposite direction, which {self.path} lacks.")
            splits = cache(lambda model: self.split_of(seeds[model], fold))
            self._systems[seeds, fold] = System(self.config, predictor, splits)
        return self._systems[seeds, fold]
