"""scikit-learn's `ScoringMonitor`, whose names changed between 1.9 and 1.10."""

import sklearn
from sklearn.callback import ScoringMonitor

_IS_1_9 = sklearn.__version__.startswith("1.9.")


def r2_monitor():
    return ScoringMonitor(**{"scoring" if _IS_1_9 else "scoring_train": "r2"})


def logged_r2(monitor):
    logs = monitor.get_logs()
    return (logs.data_as_pandas if _IS_1_9 else logs.train_scores_as_pandas)["r2"]
