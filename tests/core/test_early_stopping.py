import pytest

from skhouse._core._early_stopping import EarlyStopping


def n_steps(errors, *args, **options):
    stopping = EarlyStopping(*args, **options)
    for count, error in enumerate(errors, 1):
        stopping.update(error)
        if stopping.should_stop:
            return count
    return None


@pytest.mark.parametrize(
    ("errors", "options", "expected"),
    [
        ([10, 5, 6, 7, 1], {}, 4),
        ([10, 5, 6, 7, 1], {"counts_rises": True}, None),
        ([10, 9.9, 9.8, 1], {}, 3),
        ([10, 9.4, 8.8, 8.3, 7.7], {}, None),  # Small falls add up to over a tenth.
    ],
)
def test_it_stops_after_two_steps_without_progress(errors, options, expected):
    assert n_steps(errors, 2, 0.1, **options) == expected


def test_without_patience_it_only_marks_the_best():
    stopping, marks = EarlyStopping(None, 0.1), []
    for error in 3, 4, 2.99, 2.99:
        stopping.update(error)
        marks.append(stopping.is_best)
    assert marks == [True, False, True, False]
    assert not stopping.should_stop
