"""The ratio study: its intervals, verdicts and groups."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal
from scipy.stats import binomtest, bootstrap, quantile_test

from skhouse import metrics
from skhouse.metrics import ratio_study, value_bands
from skhouse.metrics._ratios import Ratios

RESAMPLED = {
    "cod": metrics.coefficient_of_dispersion,
    "prd": metrics.price_related_differential,
    "prb": metrics.price_related_bias,
    "mki": metrics.modified_kakwani_index,
    "vei": metrics.vertical_equity_indicator,
    "fsd": metrics.forecast_standard_deviation,
    "weighted_mean_ratio": metrics.weighted_mean_ratio,
}


def valued_sales(n=400, seed=0):
    """Prices and estimates, both off the true value by 7%, and rounded."""
    rng = np.random.default_rng(seed)
    value = rng.lognormal(12.5, 0.5, n)
    return (value * rng.lognormal(0, 0.07, (2, n))).round(-3)


def test_the_values_are_those_of_the_measures():
    pair = valued_sales()
    expected = {
        "median_ratio": metrics.median_ratio(*pair),
        **{name: measure(*pair) for name, measure in RESAMPLED.items()},
        "mdape": metrics.median_absolute_percentage_error(*pair),
        "within_10": metrics.share_within(*pair),
        "within_20": metrics.share_within(*pair, 0.2),
    }
    study = ratio_study(*pair).loc["overall"]
    assert study["value"].to_dict() == pytest.approx(expected)
    judged = ["median_ratio", "cod", "prd", "prb", "vei", "weighted_mean_ratio"]
    assert study["verdict"].dropna().to_dict() == dict.fromkeys(judged, "pass")
    assert (study["n_sales"] == 400).all()


@pytest.mark.parametrize("n", [13, 14, 400])
def test_exact_intervals_match_scipy(n):
    price, estimate = valued_sales(n)
    study = ratio_study(price, estimate, confidence=0.9, n_resamples=0).loc["overall"]
    error = abs(estimate / price - 1)
    expected = {
        "median_ratio": quantile_test(estimate / price).confidence_interval(0.9),
        "mdape": quantile_test(error).confidence_interval(0.9),
        "within_10": binomtest(int((error < 0.10001).sum()), n).proportion_ci(0.9),
    }
    assert_allclose(study.loc[list(expected), ["low", "high"]], list(expected.values()))
    assert study.loc[list(RESAMPLED), "low"].isna().all()


@pytest.mark.parametrize("name", ["cod", "prd", "mki", "fsd", "weighted_mean_ratio"])
def test_counting_a_sale_equals_repeating_it(name):
    ratios = Ratios(*valued_sales(60))
    resamples = ratios.resample(5, np.random.default_rng(0))
    expected = [
        RESAMPLED[name](ratios.price.repeat(counts), ratios.estimate.repeat(counts))
        for counts in resamples._counts
    ]
    assert_allclose(getattr(resamples, name)(), expected)


@pytest.mark.parametrize("name", RESAMPLED)
def test_bootstrap_intervals_match_scipy(name):
    pair = valued_sales()
    options = {"paired": True, "method": "percentile", "n_resamples": 400, "rng": 0}
    low, high = bootstrap(tuple(pair), RESAMPLED[name], **options).confidence_interval
    ours = ratio_study(*pair).loc[("overall", name)]
    assert_allclose([ours["low"], ours["high"]], [low, high], atol=0.2 * (high - low))


def test_a_verdict_weighs_the_interval():
    price = np.full(21, 100.0)
    verdicts = [
        ratio_study(price, level + np.arange(-10, 11))["verdict"].iloc[0]
        for level in (110, 112, 120, 88, 80)
    ]
    # The interval of the median is 5 to either side.
    assert verdicts == ["pass", "inconclusive", "fail", "inconclusive", "fail"]


def test_a_regressive_model_fails_on_fairness():
    price, estimate = valued_sales()
    study = ratio_study(price, estimate**0.7 * np.median(price) ** 0.3).loc["overall"]
    assert (study.loc[["prd", "prb", "vei"], "verdict"] == "fail").all()


def test_the_report_ignores_row_order_and_currency():
    price, estimate = valued_sales().round(-4)
    order, groups = np.random.default_rng(1).permutation(400), np.arange(400) % 3
    assert_frame_equal(
        ratio_study(price, estimate, groups, trim=1.5),
        ratio_study(
            0.937 * price[order], 0.937 * estimate[order], groups[order], trim=1.5
        ),
        rtol=1e-8,
    )


def test_a_group_is_studied_on_its_own():
    price, estimate = valued_sales()
    groups = np.where(np.arange(400) < 100, "west", "east")
    study = ratio_study(price, estimate, groups)
    assert study.index.unique("group").tolist() == ["overall", "east", "west"]
    alone = ratio_study(price[:100], estimate[:100])
    assert_frame_equal(study.loc["west"], alone.loc["overall"])
    assert_frame_equal(ratio_study(price, estimate, pl.Series(groups)), study)


def test_a_small_group_has_a_count_and_no_verdict():
    study = ratio_study(*valued_sales(25), [1] + [2] * 9 + [3] * 15)
    assert study["n_sales"].unstack()["cod"].to_dict() == {
        "overall": 25,
        1: 1,
        2: 9,
        3: 15,
    }
    assert study.loc[[1, 2], ["low", "high", "verdict"]].isna().all(axis=None)
    judged = study.loc[3, "verdict"].dropna().index.tolist()
    assert judged == ["median_ratio", "cod", "prd", "prb", "weighted_mean_ratio"]


def test_categories_keep_their_order_and_gaps_form_a_group():
    groups = pd.Categorical(["low", "high", None] * 2, ["low", "unused", "high"])
    study = ratio_study(*valued_sales(6), groups)
    assert study.index.unique("group").tolist() == ["overall", "low", "high", "missing"]
    assert study.loc[("missing", "cod"), "n_sales"] == 2


def test_trimming_uses_the_quartiles_and_is_counted():
    # The quartiles are 94 and 106: fences of 76 and 124, or of 58 and 142.
    estimate = np.array([10, 90, 94, 98, 100, 102, 106, 110, 130])
    for trim, kept in (None, estimate), (3, estimate[1:]), (1.5, estimate[1:-1]):
        cod = ratio_study([100] * 9, estimate, trim=trim).loc[("overall", "cod")]
        assert (cod["n_sales"], cod["n_trimmed"]) == (len(kept), 9 - len(kept))
        assert cod["value"] == pytest.approx(
            100 * abs(kept / np.median(kept) - 1).mean()
        )


def test_value_bands_are_even_and_keep_ties_together():
    price = np.arange(54.0, 0, -1)
    assert (
        value_bands(price, price).tolist() == [4] * 14 + [3] * 13 + [2] * 13 + [1] * 14
    )
    tied = [1, 1, 1, 1, 2, 3]
    assert value_bands(tied, tied, 2).tolist() == [1, 1, 1, 1, 2, 2]


def test_bad_groups_are_named():
    price, estimate = valued_sales(4)
    for groups, message in [
        ([1, 2], "lengths are"),
        (pd.Series([1, 1, 2, 2], index=[3, 2, 1, 0]), "indexes of y_true and groups"),
        (np.ones((4, 3)), "one column or two"),
        (["overall"] * 4, "Rename"),
        ("district", "one entry per sale"),
    ]:
        with pytest.raises((TypeError, ValueError), match=message):
            ratio_study(pd.Series(price), estimate, groups)


@pytest.mark.parametrize(("spread", "verdict"), [(0.01, "fail"), (0.3, "inconclusive")])
def test_the_vei_fails_only_if_its_intervals_are_ten_apart(spread, verdict):
    # Two halves of 15 sales, with median ratios of 0.9 and 1.1. The 90% interval of
    # each runs from its 4th to its 12th ratio, 4 / 7 of `spread` to either side.
    price = np.r_[np.linspace(100, 110, 15), np.linspace(500, 550, 15)]
    ratio = np.repeat([0.9, 1.1], 15) + np.tile(np.linspace(-spread, spread, 15), 2)
    for n_resamples in 0, 200:
        study = metrics.ratio_study(price, price * ratio, n_resamples=n_resamples)
        vei = study.loc["overall", "vei"]
        assert (vei["value"], vei["verdict"]) == (pytest.approx(20), verdict)


def two_columns():
    """400 sales, of which no flat lies in the west."""
    area = np.where(np.arange(400) < 100, "west", "east")
    kind = np.where((area == "east") & (np.arange(400) % 2 == 0), "flat", "house")
    return pd.DataFrame({"area": area, "type": kind})


def test_a_two_way_study_has_its_margins_and_the_pairs_that_occur():
    price, estimate = valued_sales()
    groups = two_columns()
    study = ratio_study(price, estimate, groups)
    assert study.index.names == ["area", "type", "statistic"]
    counts = study["n_sales"].xs("cod", level="statistic").unstack(fill_value=0)
    assert counts.index.tolist() == ["overall", "east", "west"]
    assert counts.columns.tolist() == ["overall", "flat", "house"]
    assert counts.to_numpy().tolist() == [
        [400, 150, 250],
        [300, 150, 150],
        [100, 0, 100],
    ]
    for name, other in ("area", "type"), ("type", "area"):
        one_way = ratio_study(price, estimate, groups[name])
        margin = study.xs("overall", level=other)
        assert_frame_equal(margin, one_way, check_names=False)
    rows = (groups == ["east", "house"]).all(axis=1)
    alone = ratio_study(price[rows], estimate[rows])
    assert_frame_equal(study.loc["east", "house"], alone.loc["overall"])


def test_two_columns_may_come_in_any_container():
    pair, groups = valued_sales(), two_columns()
    study = ratio_study(*pair, groups, n_resamples=0)
    as_polars = pl.DataFrame(groups.to_dict("list"))
    assert_frame_equal(ratio_study(*pair, as_polars, n_resamples=0), study)
    assert_frame_equal(
        ratio_study(*pair, groups.to_numpy(), n_resamples=0),
        study.rename_axis(["group", "subgroup", "statistic"]),
    )
    assert_frame_equal(
        ratio_study(*pair, groups[["area"]], n_resamples=0),
        ratio_study(*pair, groups["area"], n_resamples=0),
    )


def test_a_gap_in_one_of_two_columns_keeps_the_other_label():
    groups = pd.DataFrame({"area": ["a", "a", None], "rooms": [1, None, 1]})
    counts = ratio_study(*valued_sales(3), groups)["n_sales"].xs("cod", level=2)
    assert counts["a"].to_dict() == {"overall": 2, 1: 1, "missing": 1}
    assert counts["missing"].to_dict() == {"overall": 1, 1: 1}


def test_accepted_ranges_can_be_replaced_added_and_removed():
    price, estimate = valued_sales()
    accepted = {"median_ratio": (0.3, 0.36), "mdape": [0, 0.01], "prd": None}
    study = ratio_study(price, estimate / 3, accepted=accepted).loc["overall"]
    judged = study.dropna()[["accepted_low", "accepted_high", "verdict"]]
    assert judged.T.to_dict("list") == {
        "median_ratio": [0.3, 0.36, "pass"],
        "cod": [5, 15, "pass"],
        "prb": [-0.05, 0.05, "pass"],
        "vei": [-10, 10, "pass"],
        "mdape": [0, 0.01, "fail"],
        "weighted_mean_ratio": [0.3, 0.36, "pass"],
    }


@pytest.mark.parametrize(
    ("ends", "verdict"),
    [((-25, 25), "pass"), ((-25, 19), "inconclusive"), ((-25, 18), "fail")],
)
def test_the_gap_of_the_vei_is_held_to_the_accepted_range(ends, verdict):
    # The VEI is 20, and the gap 20 less twice 4 / 7, as in the test of the default.
    price = np.r_[np.linspace(100, 110, 15), np.linspace(500, 550, 15)]
    ratio = np.repeat([0.9, 1.1], 15) + np.tile(np.linspace(-0.01, 0.01, 15), 2)
    study = ratio_study(price, price * ratio, accepted={"vei": ends})
    assert study.loc[("overall", "vei"), "verdict"] == verdict


@pytest.mark.parametrize(
    ("accepted", "message"),
    [
        ({"COD": (5, 20)}, "'COD', but the statistics are"),
        *(
            ({"cod": ends}, r"accepted\['cod'\] must be two finite numbers")
            for ends in (20, (20, 5), (5,), ("5", "8"), (5, np.nan), (5, np.inf))
        ),
    ],
)
def test_a_bad_range_is_named(accepted, message):
    with pytest.raises(ValueError, match=message):
        ratio_study(*valued_sales(4), accepted=accepted)
