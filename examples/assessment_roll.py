"""Value every home on one date, test the values against sales, and write two reports.

It writes roll.html and home.html into the current folder.
"""

import tempfile
from pathlib import Path

from skhouse import ComparablesRegressor
from skhouse.datasets import make_sales, read_sales
from skhouse.index import HedonicIndex
from skhouse.metrics import ratio_study
from skhouse.report import home_report, roll_report
from skhouse.screening import ScreenedRegressor

LIEN_DATE = "2025-01-01"


def write_export(path):
    """Save synthetic sales with a title, text for amounts, a gift and a repeat."""
    sales = make_sales(3000, start="2021-01-01", n_districts=6, random_state=0).frame
    sales = sales.iloc[[*range(3000), 7]].reset_index(drop=True)
    sales.loc[3, "price"] = 100
    text = sales.assign(
        parcel=sales["parcel"].map("P-{:05}".format),
        date=sales["date"].dt.strftime("%m/%d/%Y"),
        price=sales["price"].round(-2).map("${:,.0f}".format),
    ).to_csv(index=False)
    path.write_text(f"Recorded transfers, 2021 to 2024\n\n{text}", encoding="utf-8")


with tempfile.TemporaryDirectory() as folder:
    path = Path(folder, "transfers.csv")
    write_export(path)
    X = read_sales(path)
y = X.pop("price")

regressor = ComparablesRegressor(
    parcel="parcel", equity=True, monotonic_cst={"size": 1}, random_state=0
)
model = ScreenedRegressor(regressor).fit(X, y)
print("Left out of the fit")
print(model.screener_.report_.round())
sales = X.assign(price=y).drop(model.screener_.report_.index).sort_values("date")

# An office has a register of all its homes. Here it is each parcel as it last sold.
homes = X.sort_values("date").drop_duplicates("parcel", keep="last")
homes = homes.set_index("parcel", drop=False).sort_index()
roll = model.appraise(homes, as_of=LIEN_DATE)
print(f"\nThe roll on {LIEN_DATE}: {len(roll):,} homes")
print(roll.head().round({"value": 0, "low": 0, "high": 0, "fsd": 2}))

# Test it on the last year's sales, with their prices restated to that year's end.
index = HedonicIndex(smooth=True).fit(sales.drop(columns="price"), sales["price"])
sales["price"] = index.adjust(sales["price"], sales["date"])
recent = sales[sales["date"] >= "2024-01-01"].drop_duplicates("parcel", keep="last")
roll["price"] = recent.set_index("parcel")["price"]

groups, sold = homes[["district", "type"]], roll["price"].notna()
study = ratio_study(roll["price"][sold], roll["value"][sold], groups[sold])
print("\nThe ratio study")
print(study.loc["overall", "overall"].round(3).to_string())
print("\nThe COD by district and type")
print(study["value"].xs("cod", level="statistic").unstack().round(1))

roll_report(
    roll["price"],
    roll["value"],
    groups=groups,
    currency="$",
    title="Residential roll, 1 January 2025",
).save("roll.html")
home_report(
    model,
    homes.loc["P-00042"],
    as_of=LIEN_DATE,
    within={"size": 0.25, "type": 0},
    names={"size": "floor area (m²)", "year_built": "year built", "date": "sale date"},
    currency="$",
    title="Parcel P-00042",
).save("home.html")
print("\nWrote roll.html and home.html")
