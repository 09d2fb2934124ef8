"""Linear models that share scikit-learn's parameters and objectives, and pick their own solvers."""

from fastnlpml.linear.logistic import LogisticRegression

__all__ = ["LogisticRegression"]
