"""TRPN: Ma et al., "Transductive Relation-Propagation Network for Few-shot Learning", IJCAI 2020."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

import torch
import torch.nn.functional as F
from pydantic import NonNegativeFloat, NonNegativeInt, PositiveInt
from torch import Tensor, nn

from fsl.arguments import checked
from fsl.data.graphs.graph import Graph
from fsl.episodes.task import Task
from fsl.errors import FslError, term
from fsl.methods.base import cross_entropy
from fsl.methods.heads.pairs import PairwiseMethod, masked_mean, mlp, node_labels, relations
from fsl.methods.heads.refinement import Refinement
from fsl.methods.heads.tied import TiedHead, cosines
from fsl.methods.prototypes import class_means


@torch.no_grad()
def init_as_differences(layer: nn.Linear, dim: int) -> None:
    """Make each unit of a layer on [a, b₁, …, bₖ] a random function of one difference, a − bᵢ. Each part is `dim` wide.

    With independent weights on a and b, the layer must discover comparison one direction at a time, and a backbone
    that trains with it collapses onto those few directions.
    """
    parts = layer.weight.view(layer.out_features, -1, dim)
    units, others = torch.arange(layer.out_features), parts.shape[1] - 1
    parts[:, 1:] = 0
    parts[:, 0] *= (parts.shape[1] / 2) ** 0.5  # Two parts now carry the variance of all.
    parts[units, 1 + units % others] = -parts[:, 0]


class PairMlp(nn.Module):
    """An MLP on [aᵢ, bⱼ] that gives one logit."""

    def __init__(self, dim: int, hidden: Sequence[int]) -> None:
        super().__init__()
        self.first = nn.Linear(2 * dim, hidden[0])
        self.rest = mlp([*hidden, 1])

    def forward(self, pairs: Tensor) -> Tensor:
        return self.rest(self.first(pairs).relu_()).squeeze(-1)

    def all_pairs(self, a: Tensor, b: Tensor) -> Tensor:
        """(tasks, n, dim) and (tasks, m, dim) → (tasks, n, m).

        The first layer is a term in aᵢ plus a term in bⱼ, so no pair is ever concatenated.
        """
        left, right = self.first.weight.chunk(2, dim=1)
        hidden = F.linear(a, left, self.first.bias).unsqueeze(2) + F.linear(b, right).unsqueeze(1)
        return self.rest(hidden.relu_()).squeeze(-1)


class Relations(NamedTuple):
    """Logits that two images share a class, before and after propagation."""

    phi: Tensor  # (tasks, nodes, nodes), over the support and then the queries
    scores: Tensor  # (tasks, queries, nodes of the graph), the support first


class Trpn(PairwiseMethod):
    """Each node of a graph is the relation of one image, its dominant sample, to the queries.

    One layer of propagation mixes these relations: supports of one class add theirs, and supports of
    different classes subtract what they have in common. A scorer then reads from each node the probability
    that its dominant sample shares each query's class, and the supports vote with those probabilities.

    Args:
        queries: Q, the queries of a training episode. It fixes the transductive scorer's width, unless `tied`.
        adjacency: A′ is A itself ("raw"), or D^(−1/2)(A + I)D^(−1/2) with D taken from |A + I|.
        phi_loss: λ, the weight of φ's loss, which covers the pairs named by `phi_pairs`.
        tied: use our `TiedHead` in place of the paper's, on the same graph and with the same loss and vote.
        transductive: if false, each query has a graph of its own, as in §2.2.
        relational_nodes: if false, the nodes are the items' own embeddings (our reading of the paper's Fig. 2).
        pseudo_nodes: if false, only the support has nodes.
        uniqueness: if false, A is 0 between supports of different classes (our reading).
        phi_hidden: the widths of φ's two hidden layers.
        scorer_hidden: the widths of the scorer's two hidden layers. The tied head's nodes are as wide as the first.
        phi_pairs: the pairs in φ's loss: "all" as in the authors' code, or "support" as in the paper's prose.
        refinements: the number of learned rounds of soft clustering that follow the tied head's vote (our addition).
            They whiten a frozen encoder's features by the within-class covariance of the training classes.
        init: how the paper's head starts. With "differences" (ours), the first layer of φ and the propagation's W
            compare two embeddings from the first step. "random" is PyTorch's default, as in the authors' code.
    """

    training_settings = ("phi_loss", "phi_pairs", "init")

    @checked
    def __init__(
        self,
        encoder: nn.Module | Graph,
        queries: int | None = None,
        transductive: bool = True,
        adjacency: Literal["raw", "normalised"] = "normalised",
        relational_nodes: bool = True,
        pseudo_nodes: bool = True,
        uniqueness: bool = True,
        phi_hidden: tuple[PositiveInt, PositiveInt] = (640, 320),
        scorer_hidden: tuple[PositiveInt, PositiveInt] = (320, 160),
        phi_loss: NonNegativeFloat = 1.0,
        phi_pairs: Literal["all", "support"] = "all",
        tied: bool = False,
        refinements: NonNegativeInt = 0,
        init: Literal["differences", "random"] = "differences",
    ) -> None:
        super().__init__(encoder)
        if not (transductive or relational_nodes):
            needed = term("transductive=True", "method")
            raise FslError(f"{term('relational_nodes=False', 'method')} needs {needed}. Change one of them.")
        if tied and not (transductive and relational_nodes):
            other = term("relational_nodes=False" if transductive else "transductive=False", "method")
            raise FslError(
                f"{term('tied=True', 'method')} shares weights among the queries of a relational node, "
                f"and {other} has no such nodes. Change one of them."
            )
        if refinements and not tied:
            needed = term("tied=True", "method")
            raise FslError(f"{term('refinements', 'method')}={refinements} needs {needed}. Change one of them.")
        if queries is None and not tied:
            raise TypeError("The paper's head needs `queries`, the number in a training episode.")
        self.tied, self.queries = tied, None if tied else queries
        self.transductive, self.normalised = transductive, adjacency == "normalised"
        self.relational_nodes, self.pseudo_nodes, self.uniqueness = relational_nodes, pseudo_nodes, uniqueness
        self.phi_loss, self.phi_pairs = phi_loss, phi_pairs
        # An encoder that trains would soon differ from the one whose covariance was estimated.
        whitened = self.encoder.dim if self.encoder.frozen else None
        self.refinement = Refinement(refinements, whitened) if refinements else None
        if self.queries is None:
            self.head = TiedHead(phi_hidden, scorer_hidden)
            return

        dim = self.encoder.dim
        width = dim * (1 + (self.queries if transductive else 1)) if relational_nodes else dim
        self.phi = PairMlp(dim, phi_hidden)
        self.propagation = nn.Linear(width, width)
        if not relational_nodes:
            self.pair_scorer = PairMlp(dim, phi_hidden)
        elif transductive:
            self.scorer = mlp([width, *scorer_hidden, self.queries])
            self.sees = ("query_order",)
        if init == "differences":
            init_as_differences(self.phi.first, dim)
            init_as_differences(self.propagation if relational_nodes else self.pair_scorer.first, dim)

    @property
    def wants_training_classes(self) -> bool:
        covariance = self.refinement and self.refinement.covariance
        return covariance is not None and not covariance.fitted

    def fit_training_classes(self, x: Tensor, labels: Tensor) -> None:
        assert self.refinement is not None and self.refinement.covariance is not None
        self.refinement.covariance.fit(x, labels)

    def adjacency(self, phi: Tensor, labels: Tensor) -> Tensor:
        """A′, from φ's logits (..., nodes, nodes) and the dominant samples' labels (..., nodes)."""
        known, same = relations(labels)
        between_classes = -1.0 if self.uniqueness else 0.0
        a = torch.where(same, 1.0, phi.sigmoid() * torch.where(known, between_classes, 1.0))
        if not self.normalised:
            return a
        a = a + torch.eye(a.shape[-1], device=a.device)
        scale = a.abs().sum(dim=-1).rsqrt()
        return scale.unsqueeze(-1) * a * scale.unsqueeze(-2)

    def propagate(self, a: Tensor, dominant: Tensor, shared: Tensor) -> Tensor:
        """ReLU(A′VW + b) for the nodes Vᵢ = [dominantᵢ, shared], without building V."""
        own, common = self.propagation.weight.split([dominant.shape[-1], shared.shape[-1]], dim=1)
        spread = a.sum(dim=-1, keepdim=True) * F.linear(shared, common).unsqueeze(-2)
        return (F.linear(a @ dominant, own, self.propagation.bias) + spread).relu_()

    def relate(self, task: Task) -> Relations:
        g, labels, supports = task.items, node_labels(task), task.support.shape[1]
        n = g.shape[1] if self.pseudo_nodes else supports
        if self.tied:
            similarity = cosines(g)
            phi = self.head.phi(similarity.unsqueeze(-1)).squeeze(-1)
            nodes = self.head.nodes(similarity, labels, task.query.shape[1])[:, :n]
            return Relations(phi, self.head(self.adjacency(phi[:, :n, :n], labels[:, :n]), nodes, supports))
        phi = self.phi.all_pairs(g, g)

        if not self.transductive:  # §2.2: a graph for each query, of the support and that query's pseudo node.
            nodes = self._nodes_per_query(task)
            a = self.adjacency(phi[:, nodes.unsqueeze(-1), nodes.unsqueeze(-2)], labels[:, nodes])
            return Relations(phi, self.phi(self.propagate(a, g[:, nodes], task.query)))

        # §2.3: one graph, in which every node carries all the queries.
        a = self.adjacency(phi[:, :n, :n], labels[:, :n])
        if self.relational_nodes:
            return Relations(phi, self.scorer(self.propagate(a, g[:, :n], task.query.flatten(1))).mT)
        v = self.propagation(a @ g[:, :n]).relu()
        return Relations(phi, self.pair_scorer.all_pairs(v[:, supports:] if self.pseudo_nodes else task.query, v))

    def _nodes_per_query(self, task: Task) -> Tensor:
        """Which of the episode's images make up each query's own graph: (queries, nodes of that graph)."""
        supports, queries = task.support.shape[1], task.query.shape[1]
        index = torch.arange(supports + queries, device=task.query.device)
        nodes = index[:supports].expand(queries, -1)
        return torch.cat([nodes, index[supports:, None]], dim=1) if self.pseudo_nodes else nodes

    def in_groups(self, task: Task) -> Task:
        """Split the queries into tasks of Q, and pad the last with repeats. The tied head takes them all at once."""
        if self.queries is None:
            return task
        tasks, queries = task.query.shape[:2]
        groups = -(-queries // self.queries)
        filled = task.query[:, torch.arange(groups * self.queries) % queries]
        return Task.unchecked(
            task.support.repeat_interleave(groups, dim=0),
            task.support_labels.repeat_interleave(groups, dim=0),
            filled.reshape(tasks * groups, self.queries, -1),
            task.way,
        )

    def vote(self, task: Task, scores: Tensor) -> Tensor:
        """The log of each class's vote. It is a mean over the class's labelled support, so shots may be unequal."""
        probabilities = scores[..., : task.support.shape[1]].float().sigmoid()
        return class_means(probabilities.mT, task.support_labels, task.way).mT.clamp_min(1e-30).log()

    def forward(self, task: Task) -> Tensor:
        (tasks, queries), grouped = task.query.shape[:2], self.in_groups(task)
        logits = self.vote(grouped, self.relate(grouped).scores).reshape(tasks, -1, task.way)[:, :queries]
        return logits if self.refinement is None else self.refinement(task, logits)[-1]

    def loss(self, task: Task, query_labels: Tensor) -> dict[str, Tensor]:
        if "query_order" in self.sees and task.query.shape[1] != self.queries:
            raise FslError(
                f"queries={self.queries}, but a training episode has {task.query.shape[1]}. Make them equal."
            )
        phi, scores = self.relate(task)
        supports = task.support.shape[1]
        truth = torch.cat([task.support_labels, query_labels], dim=1)
        known, same = relations(truth)  # Pairs with an unlabelled support are left out of both losses.

        def binary_loss(logits: Tensor, pairs: tuple[slice | Tensor, ...]) -> Tensor:
            errors = F.binary_cross_entropy_with_logits(logits, same[pairs].float(), reduction="none")
            return masked_mean(errors, known[pairs])

        every = slice(None)
        scored: tuple[slice | Tensor, ...] = (every, slice(supports, None), slice(scores.shape[-1]))
        if not self.transductive:
            scored = (
                every,
                torch.arange(supports, truth.shape[1], device=truth.device).unsqueeze(1),
                self._nodes_per_query(task),
            )
        in_phi_loss = every if self.phi_pairs == "all" else slice(supports)
        losses = {
            "nodes": binary_loss(scores, scored),
            "phi": self.phi_loss * binary_loss(phi[:, in_phi_loss, in_phi_loss], (every, in_phi_loss, in_phi_loss)),
        }
        if self.refinement is not None:
            rounds = self.refinement(task, self.vote(task, scores))
            losses["refinement"] = cross_entropy(torch.cat(rounds), query_labels.repeat(len(rounds), 1))
        return losses
