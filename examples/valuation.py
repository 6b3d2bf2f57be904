"""Read a messy file, value its homes from comparable sales, and test the values."""

import tempfile
from pathlib import Path

from skhouse import ComparablesRegressor
from skhouse.datasets import make_sales, read_sales
from skhouse.metrics import ratio_study
from skhouse.screening import SaleScreener


def write_export(path):
    """Save synthetic sales with a title, units, local dates, a gift and a repeat."""
    sales = make_sales(2000, start="2021-01-01", random_state=0).frame
    sales = sales.drop(columns="parcel").iloc[[*range(2000), 7]]
    sales.loc[3, "price"] = 1
    text = sales.assign(
        size=sales["size"].map("{:.0f} m²".format),
        date=sales["date"].dt.strftime("%d.%m.%Y"),
        price=sales["price"].map("{:,.0f} €".format).str.replace(",", "."),
    ).to_csv(sep=";", index=False)
    path.write_text(f"Sales register, 2021 to 2024\n\n{text}", encoding="utf-8")


with tempfile.TemporaryDirectory() as folder:
    path = Path(folder, "sales.csv")
    write_export(path)
    print(*path.read_text(encoding="utf-8").splitlines()[:4], sep="\n")
    X = read_sales(path)
y = X.pop("price")

# Learn from the past and value the last half year, as if it were still to come.
past = X["date"] < "2024-07-01"
screener = SaleScreener()
is_market_sale = screener.fit_predict(X[past], y[past]) == 1
print("\nLeft out of training")
print(screener.report_.round())

model = ComparablesRegressor(random_state=0)
model.fit(X[past][is_market_sale], y[past][is_market_sale])
homes, paid = X[~past], y[~past]
values = model.appraise(homes)
print("\nValues, with 90% intervals")
print(
    values.assign(paid=paid).head().round({"value": 0, "low": 0, "high": 0, "fsd": 2})
)
inside = paid.between(values["low"], values["high"]).mean()
print(f"{inside:.0%} of the {len(homes)} prices lie inside their interval")

print("\nThe sales behind the first value")
print(model.comparables(homes[:1], n=5).to_string(float_format="{:.2f}".format))

print("\nThe ratio study")
print(ratio_study(paid, values["value"]).loc["overall"].round(3).to_string())
