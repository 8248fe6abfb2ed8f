"""Joint Bayesian (Chen et al., 2012): a face is a person plus a variation, both normal."""

from dataclasses import dataclass

import numpy as np

from ...arrays import Array

EM_ITERATIONS = 30
RIDGE = 1e-4
"""Added to both covariances, as a fraction of the mean variance, so that few faces still fit."""


def fit_covariances(centred: Array, person: Array) -> tuple[Array, Array]:
    """The covariance between people and that within one, by expectation-maximisation."""
    _, identity, counts = np.unique(person, return_inverse=True, return_counts=True)
    means = np.zeros((len(counts), centred.shape[1]))
    np.add.at(means, identity, centred / counts[identity, None])
    deviations = centred - means[identity]
    scatter, ridge = (
        deviations.T @ deviations,
        np.eye(centred.shape[1]) * (RIDGE * centred.var() + 1e-12),
    )
    between, within = means.T @ means / len(means), scatter / len(centred)
    for _ in range(EM_ITERATIONS):
        variances, axes = _diagonalize(between + ridge, within + ridge)
        # Along these axes, what is known of each person is one mean and one variance apiece.
        projected, posterior_variances = means @ axes, variances / (1 + counts[:, None] * variances)
        identities = projected * counts[:, None] * posterior_variances
        residuals, inverse_axes = projected - identities, np.linalg.inv(axes)
        between = (
            inverse_axes.T
            @ (identities.T @ identities + np.diag(posterior_variances.sum(0)))
            @ inverse_axes
            / len(means)
        )
        unexplained = (residuals.T * counts) @ residuals + np.diag(counts @ posterior_variances)
        within = (scatter + inverse_axes.T @ unexplained @ inverse_axes) / len(centred)
    return between + ridge, within + ridge


def _diagonalize(between: Array, within: Array) -> tuple[Array, Array]:
    """Axes along which `within` is one and `between` is diagonal, and that diagonal."""
    whitening = np.linalg.inv(np.linalg.cholesky(within)).T
    variances, axes = np.linalg.eigh(whitening.T @ between @ whitening)
    return np.maximum(variances[::-1], 0), whitening @ axes[:, ::-1]


@dataclass(frozen=True)
class JointBayesian:
    mean: Array
    variances: Array
    """Between people, along each axis, largest first. Within a person each is one."""
    axes: Array

    @classmethod
    def fit(cls, vectors: Array, person: Array) -> "JointBayesian":
        mean = vectors.mean(0, dtype=float)
        return cls(mean, *_diagonalize(*fit_covariances(vectors - mean, person)))

    def __call__(self, first: Array, second: Array) -> Array:
        """The ratio below as a score from -1 to 1."""
        return np.arctan(self.compute_log_ratio(first, second) / 10) * 2 / np.pi

    def compute_log_ratio(self, first: Array, second: Array, pooled_count: int = 1) -> Array:
        """The log of how much likelier one person is than two, along the last axis.

        Each of `first` is the mean of `pooled_count` faces.
        """
        x, y, b = (first - self.mean) @ self.axes, (second - self.mean) @ self.axes, self.variances
        gain = b / (b + 1 / pooled_count)
        conditional_variances, marginal_variances = 1 + gain / pooled_count, 1 + b
        ratios = (
            y**2 / marginal_variances
            - (y - gain * x) ** 2 / conditional_variances
            + np.log(marginal_variances / conditional_variances)
        )
        return np.asarray(ratios.sum(-1) / 2)
