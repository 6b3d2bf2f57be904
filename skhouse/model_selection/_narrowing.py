"""Hyperparameter search in rounds, with the search space reduced after each.

The first round is a random search and the others are Bayesian optimisation; see
`_proposals.py`. After a round, with n trials so far, the best max(5, ceil(n / 10)) are
the elite, and `_ranges.py` shrinks each parameter's range to their values.

The procedure is from Kalliola, Kapočiūtė-Dzikienė and Damaševičius (2021),
doi:10.7717/peerj-cs.444. They narrowed by eye, so the exact rules are this package's.
"""

import math
from collections.abc import Callable
from copy import deepcopy
from numbers import Integral
from typing import Any, Self

import numpy as np
from sklearn.utils import Tags, check_random_state, get_tags

from skhouse._utils import (
    COUNT,
    BaseSearchCV,
    Interval,
    SavedFormatMixin,
    as_generator,
    fit_method,
)
from skhouse.model_selection._space import read_space

_ELITE_ONE_IN = 10  # The elite is the best tenth of the trials, as in the paper.
_MIN_ELITE_SIZE = 5  # In a short search, a tenth would be only a trial or two.
_MIN_RANDOM_TRIALS = 10  # In the first round, if `n_iter` allows that many.


class NarrowingSearchCV(SavedFormatMixin, BaseSearchCV):
    """Tune any estimator in rounds that close in on the best trials.

    The first round is random and the others are Bayesian. After each, the best tenth
    of the trials so far, and at least five, set the next round's ranges. This is the
    procedure of Kalliola, Kapočiūtė-Dzikienė and Damaševičius (2021), who narrowed
    by eye.

    Parameters
    ----------
    estimator : estimator
        The model or pipeline to tune.
    param_distributions : dict or list of dict
        As for `RandomizedSearchCV`: a list or a distribution for each parameter.
        `LayerSizes` searches a network's depth and the width of each layer.
    n_iter : int, default=60
        The number of trials, all rounds together, up to a million. No setting is tried
        twice, so the search ends sooner if its ranges hold no more.
    n_rounds : int, default=3
        The rounds that share those trials equally, except that the random round gets
        at least ten. Rounds of under about twenty trials narrow too fast.
    n_rounds_no_change : int or None, default=None
        Stop after this many rounds in a row that bring no better trial.
    n_trials_at_once : int, default=4
        Trials that a Bayesian round proposes together. Their folds are fitted in
        parallel; raise it if there are more workers than that keeps busy.
    scoring : str, callable, list, tuple, dict or None, default=None
        As for `RandomizedSearchCV`. Of several metrics, the one that `refit` names
        steers the search, or else the first.
    n_jobs : int or None, default=None
        The number of fits to run in parallel. It does not change the result.
    refit : bool, str or callable, default=True
        Fit the best trial on all rows, as `best_estimator_`.
    cv : int, splitter, iterable or None, default=None
        The folds. They are drawn once, so every trial is scored on the same rows.
    verbose : int, default=0
        Print each batch of trials and each round's best score; from 2, each fit.
    pre_dispatch : int or str, default="2*n_jobs"
        The number of fits handed to the workers in advance.
    random_state : int, RandomState or None, default=None
        Fixes the trials, given an estimator and folds that are seeded too.
    error_score : "raise" or float, default=np.nan
        The score of a fit that fails. The search goes on, unless the whole random
        round fails.
    return_train_score : bool, default=False
        Add training scores to `cv_results_`.

    Attributes
    ----------
    cv_results_ : dict of ndarray
        As in `RandomizedSearchCV`, in the order tried, with each trial's "round",
        counted from 0.
    ranges_ : list of dict
        What each round searched: ``(low, high)`` for numbers and a list for other
        values. `LayerSizes` appears as ``name[depth]``, ``name[0]``, ``name[1]``, ...
        Given several dicts, ``[grid]`` lists those left, and their number precedes
        each name, as in ``[0]alpha``.
    best_estimator_, best_params_, best_score_, best_index_
        As in `RandomizedSearchCV`, like the other fitted attributes.

    Examples
    --------
    >>> from scipy.stats import loguniform
    >>> from sklearn.datasets import load_diabetes
    >>> from sklearn.linear_model import Ridge
    >>> space = {"alpha": loguniform(1e-3, 1e3)}
    >>> search = NarrowingSearchCV(Ridge(), space, n_iter=20, cv=2, random_state=0)
    >>> search.fit(*load_diabetes(return_X_y=True)).ranges_[0]
    {'alpha': (0.001, 1000.0)}
    >>> search.ranges_[-1]["alpha"][1] < 1
    True
    """

    _parameter_constraints: dict = {
        **BaseSearchCV._parameter_constraints,
        "param_distributions": [dict, list],
        "n_iter": [Interval(Integral, 1, 10**6, closed="both")],
        "n_rounds": [COUNT],
        "n_rounds_no_change": [COUNT, None],
        "n_trials_at_once": [COUNT],
        "random_state": ["random_state"],
    }

    def __init__(
        self,
        estimator: Any,
        param_distributions: dict | list[dict],
        *,
        n_iter: int = 60,
        n_rounds: int = 3,
        n_rounds_no_change: int | None = None,
        n_trials_at_once: int = 4,
        scoring: Any = None,
        n_jobs: int | None = None,
        refit: bool | str | Callable = True,
        cv: Any = None,
        verbose: int = 0,
        pre_dispatch: int | str = "2*n_jobs",
        random_state: int | np.random.RandomState | None = None,
        error_score: float | str = np.nan,
        return_train_score: bool = False,
    ) -> None:
        self.estimator = estimator
        self.param_distributions = param_distributions
        self.n_iter = n_iter
        self.n_rounds = n_rounds
        self.n_rounds_no_change = n_rounds_no_change
        self.n_trials_at_once = n_trials_at_once
        self.scoring = scoring
        self.n_jobs = n_jobs
        self.refit = refit
        self.cv = cv
        self.verbose = verbose
        self.pre_dispatch = pre_dispatch
        self.random_state = random_state
        self.error_score = error_score
        self.return_train_score = return_train_score

    @fit_method
    def fit(self, X: Any, y: Any = None, **params: Any) -> Self:
        """Run the search. `params` are those of `RandomizedSearchCV.fit`."""
        return super().fit(X, y, **params)

    def __sklearn_tags__(self) -> Tags:
        tags, inner = super().__sklearn_tags__(), get_tags(self.estimator)
        tags.input_tags = deepcopy(inner.input_tags)
        tags.target_tags = deepcopy(inner.target_tags)
        tags.array_api_support = False
        return tags

    def _check_input_parameters(self, X: Any, y: Any, split_params: Any) -> None:
        if y is None and get_tags(self).target_tags.required:
            raise ValueError("fit requires y to be passed, but the target y is None.")

    def _run_search(
        self, evaluate_candidates: Callable, *, callback_ctx: Any = None
    ) -> None:
        from skhouse.model_selection._proposals import Proposer, Trial  # Loads Optuna.

        seed = as_generator(self.random_state).integers(2**32)
        rng = check_random_state(seed)
        space = read_space(self.param_distributions, rng)
        evaluator = _TrialEvaluator(self, evaluate_candidates, callback_ctx)
        trials: list[Trial] = []
        self.ranges_, best_round = [], 0
        for number, size in enumerate(self._round_sizes()):
            proposer, start = Proposer(space, trials, rng), len(trials)
            while left := start + size - len(trials):
                count = min(left, self.n_trials_at_once)
                points = proposer.ask(count) if number else proposer.at_random(left)
                if not points:
                    break
                scores = evaluator.score([space.parameters(p) for p in points], number)
                trials += map(Trial, points, scores)
                proposer.tell(trials[-len(points) :])
            if len(trials) == start:
                break
            self.ranges_.append(space.summary())
            order = np.argsort([-trial.score for trial in trials], kind="stable")
            if self.verbose:
                print(f"Round {number}: best score {trials[order[0]].score:.6g}")
            best_round = number if order[0] >= start else best_round
            if number - best_round == self.n_rounds_no_change:
                break
            n_elite = max(_MIN_ELITE_SIZE, math.ceil(len(trials) / _ELITE_ONE_IN))
            elite = order[:n_elite]
            space = space.narrowed(
                [trials[i].point for i in elite if trials[i].score > -np.inf]
            )
        evaluator.finish()

    def _round_sizes(self) -> list[int]:
        equal = math.ceil(self.n_iter / self.n_rounds)
        first = min(self.n_iter, max(equal, _MIN_RANDOM_TRIALS))
        left = self.n_iter - first
        later = min(self.n_rounds - 1, left)
        return [first] + [left // later + (i < left % later) for i in range(later)]


def primary_metric_key(results: dict[str, Any], refit: Any) -> str:
    """Return the key of the metric that `refit` names, or else of the first."""
    means = [key for key in results if key.startswith("mean_test_")]
    return f"mean_test_{refit}" if f"mean_test_{refit}" in means else means[0]


class _TrialEvaluator:
    """Scores batches of trials through scikit-learn, on folds that stay the same.

    scikit-learn raises, and records nothing, when all the fits of one call fail. Such
    a batch is sent again with the next, so that `cv_results_` lists it.
    """

    def __init__(
        self, search: NarrowingSearchCV, evaluate: Callable, context: Any
    ) -> None:
        self._search, self._evaluate = search, evaluate
        self._folds: list | None = None
        self._unrecorded: list[tuple[dict, int]] = []
        self._best: dict | None = None
        self._context = context.subcontext(task_name="search", max_subtasks=None)
        self._context.call_on_fit_task_begin(estimator=search)

    def split(self, *args: Any, **kwargs: Any) -> list:
        """Act as the `cv` splitter, and return the same folds on every call."""
        if self._folds is None:
            self._folds = list(self._search._checked_cv_orig.split(*args, **kwargs))
        return self._folds

    def score(self, candidates: list[dict], round_number: int) -> list[float]:
        search = self._search
        self._unrecorded += [(candidate, round_number) for candidate in candidates]
        batch, rounds = zip(*self._unrecorded, strict=True)
        context = self._context.subcontext(
            task_name="trials",
            max_subtasks=len(batch) * search.n_splits_,
            sequential_subtasks=False,
        ).call_on_fit_task_begin(estimator=search)
        try:
            results = self._evaluate(batch, self, {"round": rounds}, context)
        except ValueError as error:
            all_failed = search.error_score != "raise" and "fits failed" in str(error)
            if self._best is None or not all_failed:
                raise
            scores = np.full(len(candidates), -np.inf)
        else:
            self._unrecorded = []
            scores = results[primary_metric_key(results, search.refit)]
            scores = np.where(np.isnan(scores), -np.inf, scores)
            self._best = results["params"][scores.argmax()]
        context.call_on_fit_task_end(estimator=search)
        return scores[-len(candidates) :].tolist()

    def finish(self) -> None:
        """Record a last failed batch, by running it again beside the best trial."""
        if self._unrecorded and self._best is not None:
            self.score([self._best], self._unrecorded[-1][1])
        self._context.call_on_fit_task_end(estimator=self._search)
