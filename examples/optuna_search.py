"""Tune jaxcog with Optuna, which prunes the trials that fall behind. It needs `pip install optuna`.

python optuna_search.py
"""

from pathlib import Path
from statistics import fmean
from typing import Any

import optuna

import jaxcog
from jaxcog import EpochEnd


def search(data: Any, out: Path, trials: int, **settings: Any) -> optuna.Study:
    """Maximise the dev BLEU. Each trial is a run in `out`, which its number names."""

    def objective(trial: optuna.Trial) -> float:
        def is_behind(end: EpochEnd) -> bool:
            trial.report(fmean(row.dev_bleu for row in end.rows), end.epoch)
            return trial.should_prune()  # True stops the run

        run = jaxcog.train(
            data,
            out=out / str(trial.number),
            callbacks=is_behind,
            learning_rate=trial.suggest_float("learning_rate", 1e-4, 0.05, log=True),
            dropout=trial.suggest_float("dropout", 0, 0.4),
            progress=False,
            **{"setup": "m-nmt+m"} | settings,
        )
        if run.stopped or run.diverged:
            raise optuna.TrialPruned
        return fmean(s.bleu for s in run.scores if s.split == "dev" and s.source != s.target)

    study = optuna.create_study(
        direction="maximize",
        sampler=optuna.samplers.TPESampler(seed=0),
        pruner=optuna.pruners.MedianPruner(n_startup_trials=2, n_warmup_steps=3),
    )
    study.optimize(objective, n_trials=trials)
    return study


if __name__ == "__main__":
    found = search(None, Path("runs/optuna"), trials=12, languages="es,it", seeds=1)
    print(f"The best is runs/optuna/{found.best_trial.number}, with {found.best_params}.")
