"""Report the steps of a fit to scikit-learn's callbacks and, if verbose, in print."""

from collections.abc import Callable, Iterator
from typing import Any

State = Callable[[], dict[str, Any]]


class Progress:
    """The steps of one fit: call `start` once, then `report` in each of `steps`."""

    def __init__(self, estimator: Any, X: Any, y: Any, sample_weight: Any) -> None:
        self._estimator = estimator
        metadata = {} if sample_weight is None else {"sample_weight": sample_weight}
        self._task = {"estimator": estimator, "X": X, "y": y, "metadata": metadata}
        self._fit: Any = None
        self.stopped = False

    def start(self, max_steps: int) -> None:
        self._fit = self._estimator._init_callback_context(max_subtasks=max_steps)
        self._fit.call_on_fit_task_begin(**self._task)

    def steps(self, name: str, count: int) -> Iterator[int]:
        """Yield step numbers from 0, until `count` or until a callback says stop."""
        for number in range(count):
            if self.stopped:
                return
            self._title = f"{name} {number + 1}/{count}"
            self._step = self._fit.subcontext(task_name=name)
            self._step.call_on_fit_task_begin(**self._task)
            yield number

    def report(self, loss: float, state: State) -> None:
        """End the step. `state` gives the attributes that would predict as of now."""
        if self._estimator.verbose:
            print(f"[{type(self._estimator).__name__}] {self._title}: loss {loss:.6f}")
        self.stopped = self._step.call_on_fit_task_end(
            **self._task, reconstruction_attributes=state
        )

    def finish(self) -> None:
        if self._fit is None:  # A model with no steps need not start.
            self.start(0)
        self._fit.call_on_fit_task_end(**self._task, reconstruction_attributes={})
