"""Build a price index from sales, restate the prices at one date, and forecast."""

import pandas as pd

from skhouse.datasets import make_sales
from skhouse.index import HedonicIndex, IndexForecaster, RepeatSalesIndex, backtest

market = make_sales(20_000, random_state=0)
X, prices = market.data, market.target

hedonic = HedonicIndex().fit(X, prices)
repeat = RepeatSalesIndex("parcel", smooth=True).fit(X, prices)
table = {
    "true": market.true_index,
    "hedonic": hedonic.index_,
    "repeat sales, smoothed": repeat.index_,
}
print("The market each December")
print(pd.DataFrame(table)[11::12].round(1))

print("\nThree districts at the end")
print(HedonicIndex(by="district").fit(X, prices).index_.iloc[-1, :3].round(1))

print("\nThree sales, restated at the last month")
restated = hedonic.adjust(prices[:3], X["date"][:3])
print(X[["date"]][:3].assign(paid=prices.round(), restated=restated.round()))

print("\nThe next six months, with 80% bounds")
forecaster = IndexForecaster().fit(None, hedonic.index_)
print(forecaster.forecast_interval(6).assign(forecast=forecaster.forecast(6)).round(1))

print("\nIts error in percent, by months ahead")
print(backtest(forecaster, None, hedonic.index_).round(2))
