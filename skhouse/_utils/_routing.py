"""scikit-learn's metadata routing, for an estimator that wraps one regressor."""

from typing import Any

from sklearn import get_config
from sklearn.utils.metadata_routing import (
    UNUSED,
    MetadataRouter,
    MethodMapping,
    process_routing,
)


class RegressorRouterMixin:
    """Route `fit` and `predict` to `regressor`, like `TransformedTargetRegressor`."""

    # The regressor alone requests or refuses the weights of a fit.
    __metadata_request__fit = {"sample_weight": UNUSED}

    regressor: Any

    def get_metadata_routing(self) -> MetadataRouter:
        """Return the router that leads `fit` and `predict` to the regressor's."""
        mapping = MethodMapping()
        for method in "fit", "predict":
            mapping.add(caller=method, callee=method)
        router = MetadataRouter(owner=self).add(
            regressor=self.regressor, method_mapping=mapping
        )
        own = super().get_metadata_routing()  # type: ignore[misc]
        # Left unset, this request would stop a search that is given weights.
        if own.score.requests.get("sample_weight") is not None:
            router.add_self_request(own)
        return router

    def _route(self, method: str, params: dict[str, Any]) -> dict[str, Any]:
        """Return the arguments for that method of the regressor."""
        if not get_config()["enable_metadata_routing"]:
            return params
        return dict(process_routing(self, method, **params).regressor[method])

    def _route_fit(
        self, params: dict[str, Any], sample_weight: Any
    ) -> tuple[dict[str, Any], Any]:
        """Return the arguments for the regressor's `fit`, and the weights it uses."""
        if sample_weight is not None:
            params = params | {"sample_weight": sample_weight}
        params = self._route("fit", params)
        return params, params.get("sample_weight")
