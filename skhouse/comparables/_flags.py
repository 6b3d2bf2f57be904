"""The reasons to distrust a value, in words."""

import numpy as np

from skhouse.comparables._appraiser import Appraisal, Appraiser

_MAX_MONTHS_OUTSIDE = 12
_MAX_NOVELTY = 3
_NOTABLE_SHARE_OF_RMSE = 1 / 3  # A gap that costs less is not worth a flag.


def flags(
    appraiser: Appraiser, appraisal: Appraisal, absent: list[int]
) -> list[str | None]:
    """Return, for each home, why it cannot be valued well, or None.

    `absent` are the columns that the request lacked altogether.
    """
    roles, calibration = appraiser.ensemble.roles, appraiser.calibration
    anomalies, valuation = appraisal.anomalies, appraisal.valuation
    matters = appraiser.profile.gap_errors > _NOTABLE_SHARE_OF_RMSE * calibration.rmse
    matters[roles.coordinates] = False  # They have a flag of their own.
    unlike = anomalies.out_of_range | (anomalies.unseen & matters)
    missing = anomalies.missing & matters
    missing[:, absent] = True
    has_sales = valuation.filled.any(axis=1)
    is_unplaced = appraisal.estimate.sites.location_radius > 0
    is_remote = valuation.remoteness > calibration.max_remoteness
    months = appraiser.market.months_outside(appraisal.days)
    reasons = {
        "no comparable sale": ~has_sales,
        "too far from any sale": has_sales & ~is_unplaced & is_remote,
        "too unlike the sales": (anomalies.novelty > _MAX_NOVELTY)
        & ~unlike.any(axis=1),
        "too far in the future": months > _MAX_MONTHS_OUTSIDE,
        "too long before the first sale": months < -_MAX_MONTHS_OUTSIDE,
        "missing coordinates": is_unplaced,
    }
    for cells, wording in (unlike, "too unlike the sales in"), (missing, "missing"):
        for j in np.flatnonzero(cells.any(axis=0)):
            reasons[f"{wording} {roles.names[j]}"] = cells[:, j]
    names, applies = np.array(list(reasons)), np.column_stack(list(reasons.values()))
    found: list[str | None] = [None] * len(months)
    for row in np.flatnonzero(applies.any(axis=1)):
        found[row] = "; ".join(names[applies[row]])
    return found
