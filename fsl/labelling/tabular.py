"""Two experts for numeric, categorical and date columns: logistic regression and a forest.

With few labels, the marginal likelihood overfits when it weights such columns. The regression regularises all columns
equally, and the forest finds a threshold or the one column that matters.
"""

import warnings
from dataclasses import dataclass

import numpy as np
import scipy.sparse as sp

TREES, TREES_PER_FOLD = 160, 32
LEAVES, ROWS = 256, 2000  # the maximum numbers of leaves and of training labels for each tree


@dataclass(frozen=True, eq=False)
class Forest:
    """scikit-learn's trees as plain arrays, which can be saved without pickle. A leaf is its own child."""

    roots: np.ndarray  # (trees,)
    feature: np.ndarray  # (nodes,)
    threshold: np.ndarray  # (nodes,)
    children: np.ndarray  # (nodes, 2)
    shares: np.ndarray  # (nodes, way) class probabilities

    @classmethod
    def fit(cls, x: np.ndarray, y: np.ndarray, weights: np.ndarray, count: int, seed: int) -> "Forest":
        """Fit extremely randomised trees (Geurts et al. 2006). scikit-learn's forest class would add 1 ms a tree."""
        from sklearn import config_context
        from sklearn.tree import ExtraTreeClassifier

        rng, trees = np.random.default_rng(seed), []
        tree = ExtraTreeClassifier(
            max_features=0.5, max_leaf_nodes=LEAVES, random_state=np.random.RandomState(seed % 2**32)
        )
        # With one example in each class, scikit-learn warns that y looks like a regression target.
        with config_context(skip_parameter_validation=True), warnings.catch_warnings(action="ignore"):
            for _ in range(count):
                drawn = rng.permutation(len(y)) < ROWS
                trees.append(tree.fit(x, y, weights * drawn, check_input=False).tree_)
        sizes = [tree.node_count for tree in trees]
        roots = np.cumsum([0, *sizes[:-1]])
        children = np.concatenate([np.stack([tree.children_left, tree.children_right], axis=1) for tree in trees])
        children = np.where(children < 0, np.arange(len(children))[:, None], children + roots.repeat(sizes)[:, None])
        return cls(
            roots,
            np.concatenate([tree.feature for tree in trees]).clip(0).astype(np.int32),
            np.concatenate([tree.threshold for tree in trees]),
            children.astype(np.int32),
            np.concatenate([tree.value[:, 0] for tree in trees]).astype(np.float32),
        )

    def probabilities(self, x: np.ndarray) -> np.ndarray:
        """Return (items, way) probabilities."""
        trees = len(self.roots)
        nodes, moving = np.tile(self.roots, len(x)), np.arange(len(x) * trees)
        while len(moving):
            at = nodes[moving]
            right = x[moving // trees, self.feature[at]] > self.threshold[at]
            nodes[moving] = self.children[at, right.astype(np.int8)]
            moving = moving[nodes[moving] != at]
        votes = np.full(len(nodes), 1 / trees, np.float32)
        reached = sp.csr_array((votes, nodes, np.arange(len(x) + 1) * trees), (len(x), len(self.shares)))
        return reached @ self.shares


@dataclass(frozen=True, eq=False)
class Tabular:
    views: list[int]  # the indices of the views that are concatenated as the input
    coefficients: np.ndarray  # (width, way), for the logistic regression
    intercept: np.ndarray
    forest: Forest

    @classmethod
    def fit(
        cls, views: list[int], x: np.ndarray, y: np.ndarray, weights: np.ndarray, trees: int, seed: int
    ) -> "Tabular":
        """Fit with balanced class weights, because the model adds the class prior later."""
        from sklearn.linear_model import LogisticRegression

        weights = weights * weights.sum() / (y.max() + 1) / np.bincount(y, weights)[y]
        with warnings.catch_warnings(action="ignore"):
            regression = LogisticRegression(max_iter=50, tol=1e-3).fit(x, y, weights)
        linear = np.vstack([regression.coef_.T, regression.intercept_]).astype(np.float32)
        if linear.shape[1] == 1:
            linear = linear * np.array([-0.5, 0.5], np.float32)
        return cls(views, linear[:-1], linear[-1], Forest.fit(x, y, weights, trees, seed))

    def scores(self, x: np.ndarray) -> list[np.ndarray]:
        """Return the (items, way) scores of each of the two experts."""
        return [x @ self.coefficients + self.intercept, self.forest.probabilities(x)]
