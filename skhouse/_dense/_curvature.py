"""Solve a network's Gauss-Newton equations without ever forming their matrix.

With J the derivative of the outputs in the weights, a Levenberg-Marquardt step x solves
``(J'J + diag(decay + damping)) x = gradient``. It is found by preconditioned conjugate
gradients. The preconditioner is the Kronecker-factored approximation of J'J (K-FAC;
Martens and Grosse, 2015).
"""

from typing import Any, NamedTuple

from skhouse._dense._network import Examples, Network

_MAX_ITERATIONS = 10  # More make a better step only where there is little noise.
_TOLERANCE = 1e-6  # On the squared residual. A looser one stalls on unscaled columns.


class Axes(NamedTuple):
    """Principal axes, one per column, and the sum of squares along each."""

    squares: Any
    directions: Any


def principal_axes(xp: Any, moments: Any) -> Axes:
    squares, directions = xp.linalg.eigh(moments)
    return Axes(xp.clip(squares, 0, None), directions)


class Curvature:
    """J'J for `n_rows` rows, judged from a `sample`; J is d output / d weight.

    A product with it costs two passes over the sample, where the matrix would cost one
    for each weight. `inputs` are the principal axes of the network's inputs, per row.
    """

    def __init__(
        self,
        network: Network,
        weights: Any,
        sample: Examples,
        n_rows: int,
        inputs: Axes,
    ) -> None:
        xp, layers = network.backend.xp, network.layers(weights)
        outputs = network.forward(layers, sample.inputs)
        root_weight = xp.sqrt(sample.weight * (n_rows / sample.size))
        hidden = [xp.concatenate([out, sample.inputs[-1:]]) for out in outputs[:-1]]
        self._network, self._xp = network, xp
        self._deltas = network.backward(layers, outputs, root_weight)
        self._below = [sample.inputs, *hidden]
        self._out_axes = [principal_axes(xp, d @ d.T) for d in self._deltas]
        self._hidden_axes = [principal_axes(xp, h @ h.T / sample.size) for h in hidden]
        self.set_input_axes(inputs)

    def set_input_axes(self, inputs: Axes) -> None:
        self._in_axes = [inputs, *self._hidden_axes]
        self.eigenvalues = [
            self._xp.outer(out.squares, into.squares)
            for out, into in zip(self._out_axes, self._in_axes, strict=True)
        ]

    def times(self, vector: Any) -> Any:
        parts = list(zip(self._deltas, self._below, strict=True))
        change = sum(
            (delta * (layer @ below)).sum(axis=0)
            for layer, (delta, below) in zip(
                self._network.layers(vector), parts, strict=True
            )
        )
        return self._flat([(delta * change) @ below.T for delta, below in parts])

    def solve(self, diagonal: Any, typical_diagonal: float, right_side: Any) -> Any:
        """Solve ``(J'J + diag(diagonal)) x = right_side``.

        `typical_diagonal` is what `diagonal` adds along each of the axes.
        """
        solution, residual = self._xp.zeros_like(right_side), right_side
        preconditioned = self._precondition(residual, typical_diagonal)
        threshold = _TOLERANCE * float(residual @ preconditioned)
        directions, images = (
            self._xp.zeros(
                (_MAX_ITERATIONS, len(right_side)),
                dtype=right_side.dtype,
                device=right_side.device,
            )
            for _ in range(2)
        )
        for i in range(_MAX_ITERATIONS):
            # Clearing only the last direction, as textbooks do, lets float32 rounding
            # grow until it decides the step.
            direction = preconditioned - (images @ preconditioned) @ directions
            image = self.times(direction) + diagonal * direction
            curvature = float(direction @ image)
            if not curvature > 0:  # Nothing is left to solve, or a sum has overflowed.
                break
            directions[i], images[i] = direction, image / curvature
            length = float(direction @ residual) / curvature
            solution, residual = (
                solution + length * direction,
                residual - length * image,
            )
            preconditioned = self._precondition(residual, typical_diagonal)
            if not float(residual @ preconditioned) > threshold:
                break
        return solution

    def _precondition(self, right_side: Any, addition: float) -> Any:
        """Solve the equations of the Kronecker products."""
        return self._flat(
            [
                out @ (out.T @ layer @ into / (values + addition)) @ into.T
                for layer, (_, out), (_, into), values in zip(
                    self._network.layers(right_side),
                    self._out_axes,
                    self._in_axes,
                    self.eigenvalues,
                    strict=True,
                )
            ]
        )

    def _flat(self, layers: list[Any]) -> Any:
        return self._xp.concatenate([layer.reshape(-1) for layer in layers])
