"""Lee et al., "Set-based Meta-Interpolation for Few-Task Meta-Learning", NeurIPS 2022.

We found no code by its authors, and could confirm only its outline. Every width, rate and schedule here is our choice.
"""

from typing import Any

import torch
import torch.nn.functional as F
from pydantic import NonNegativeInt, PositiveFloat, PositiveInt
from torch import Tensor, nn
from torch.func import functional_call

from fsl.arguments import Fraction, checked
from fsl.data.graphs.graph import Graph
from fsl.encoders.sgc import Sgc
from fsl.episodes.task import Task
from fsl.errors import FslError, term
from fsl.methods.base import Method, cross_entropy, one_of
from fsl.methods.mixing import permutations
from fsl.methods.prototypes import prototype_logits, squared_distances

HEADS = 4


class Attention(nn.Module):
    """A Set Transformer block. It is written out because fused attention has no second derivative."""

    same_head: Tensor

    def __init__(self, dim: int, dropout: float) -> None:
        super().__init__()
        # The projections to queries, to keys and values, and to the output. Checkpoints store these names.
        self.ask, self.offer, self.out = nn.Linear(dim, dim), nn.Linear(dim, 2 * dim), nn.Linear(dim, dim)
        self.dropout, width = nn.Dropout(dropout), dim // HEADS
        self.register_buffer(
            "same_head", torch.eye(HEADS).kron(torch.ones(width, width)) * width**-0.5, persistent=False
        )

    def forward(self, x: Tensor, members: Tensor) -> Tensor:
        """(n, sets, dim) attends to (m, sets, dim). With the few members outermost, every operation vectorises."""
        (to_keys, to_values), (key_bias, value_bias) = self.offer.weight.chunk(2), self.offer.bias.chunk(2)
        values = F.linear(members, to_values, value_bias)
        if len(members) > 1:  # A single member always has attention weight 1.
            # Repeat each head's score in its columns. A separate axis of four heads would vectorise badly.
            scores = (self.ask(x) * F.linear(members, to_keys, key_bias).unsqueeze(1)) @ self.same_head
            values = (scores.softmax(dim=0) * values.unsqueeze(1)).sum(dim=0)
        x = x + values
        mask = self.dropout(x.new_ones(x.shape[1], len(x), x.shape[2])).transpose(0, 1)  # drawn set by set
        return x.addcmul(self.out(x).relu(), mask.contiguous())


class SetFunction(nn.Module):
    """φ: two blocks of self-attention, then pooling by a learned seed. (sets, members, dim) → (sets, dim)."""

    def __init__(self, dim: int, dropout: float) -> None:
        super().__init__()
        self.blocks = nn.ModuleList(Attention(dim, dropout) for _ in range(3))
        self.seed = nn.Parameter(torch.randn(1, 1, dim) * dim**-0.5)

    def forward(self, x: Tensor) -> Tensor:
        x = x.transpose(0, 1).contiguous()
        for block in self.blocks[:-1]:
            x = block(x, x)
        return self.blocks[-1](self.seed.expand(-1, x.shape[1], -1), x).squeeze(0)


class MetaInter(Method):
    """A learned set function fuses the supports of two tasks into new classes.

    The encoder's weights θ descend the training loss. The set function's, ω, descend the loss on validation
    tasks, through an implicit gradient. So this method sees more labels than the others do.

    Args:
        graph: an encoder, which may also be passed as `encoder`. Its vectors are mapped to the width `hidden`. Given a
            graph, the head builds a two-hop `Sgc` of that width on it.
        lr: the optimiser's learning rate, which the implicit gradient needs.
        hidden: the width of the embedding.
        dropout: the dropout rate.
        outer_every: the number of training steps between two outer steps.
        outer_tasks: the number of validation tasks in each outer step.
        outer_lr: the outer step's learning rate.
        neumann_steps: the number of terms of the Neumann series that approximates the inverse Hessian.
    """

    leaves_weights_unused = True
    training_settings = ("lr", "dropout", "outer_every", "outer_tasks", "outer_lr", "neumann_steps")

    @checked
    def __init__(
        self,
        graph: Graph | nn.Module | None = None,
        lr: PositiveFloat = 0.015,
        hidden: PositiveInt = 16,
        dropout: Fraction = 0.1,
        outer_every: PositiveInt = 10,
        outer_tasks: PositiveInt = 4,
        outer_lr: PositiveFloat = 1e-4,
        neumann_steps: NonNegativeInt = 5,
        encoder: nn.Module | None = None,
    ) -> None:
        given = one_of(graph, encoder)
        super().__init__(Sgc(given, hidden, hops=2) if isinstance(given, Graph) else given)
        if hidden % HEADS:
            raise FslError(
                f"{term('hidden', 'method')}={hidden} cannot be split among {HEADS} heads. Use a multiple of {HEADS}."
            )
        self.lr, self.outer_lr, self.neumann_steps = lr, outer_lr, neumann_steps
        self.outer_every, self.outer_tasks = outer_every, outer_tasks
        self.narrow = nn.Identity() if isinstance(given, Graph) else nn.Linear(self.encoder.dim, hidden)
        self.top = nn.Linear(hidden, hidden)
        self.phi = SetFunction(hidden, dropout)

    @property
    def theta(self) -> list[Tensor]:
        return [w for part in (self.encoder, self.narrow, self.top) for w in part.parameters() if w.requires_grad]

    def parameter_groups(self) -> list[dict[str, Any]]:
        return [{"params": self.theta}, {"params": [*self.phi.parameters()], "lr": self.outer_lr, "weight_decay": 0}]

    def embed(self, items: Tensor) -> Tensor:
        return self.narrow(self.encoder(items))

    def fuse(self, sets: Tensor, omega: dict[str, Tensor]) -> Tensor:
        """g(φ(set)), for (..., members, dim) → (..., dim). `omega` stands in for φ's weights, unless empty."""
        return self.top(functional_call(self.phi, omega, sets.flatten(0, -3))).unflatten(0, sets.shape[:-2])

    def forward(self, task: Task) -> Tensor:
        return prototype_logits(task.with_items(self.fuse(task.items.unsqueeze(-2), {})))

    def training_losses(self, task: Task, query_labels: Tensor, omega: dict[str, Tensor]) -> dict[str, Tensor]:
        single = task.with_items(self.fuse(task.items.unsqueeze(-2), omega))
        own = task.support.unflatten(1, (task.way, -1))  # (tasks, way, shot, dim)
        partner = permutations(1, len(own), own.device).T
        other = own[partner, permutations(len(own), task.way, own.device)]
        pairs = torch.stack(torch.broadcast_tensors(own.unsqueeze(3), other.unsqueeze(2)), dim=-2)
        prototypes = self.fuse(pairs, omega).mean(dim=(2, 3))
        return {
            "query": 0.5 * cross_entropy(prototype_logits(single), query_labels),
            "mixed": 0.5 * cross_entropy(-squared_distances(single.query, prototypes), query_labels),
        }

    def loss(self, task: Task, query_labels: Tensor) -> dict[str, Tensor]:
        return self.training_losses(task, query_labels, {n: w.detach() for n, w in self.phi.named_parameters()})

    def validation_tasks(self, step: int) -> int:
        return self.outer_tasks if (step + 1) % self.outer_every == 0 else 0

    def outer_loss(self, task: Task, query_labels: Tensor, held_out: Task, held_out_labels: Tensor) -> Tensor:
        """A term whose value is zero and whose gradient in ω is the hypergradient."""
        theta, omega = self.theta, [*self.phi.parameters()]
        inner = torch.stack([*self.training_losses(task.map(self.embed), query_labels, {}).values()]).sum()
        inner_gradient = torch.autograd.grad(inner, theta, create_graph=True)
        outer = cross_entropy(self.predict(held_out), held_out_labels)
        both = torch.autograd.grad(outer, theta + omega, materialize_grads=True)

        # H⁻¹v by the first terms of its Neumann series, η Σ (I − ηH)ʲ v.
        term = total = list(both[: len(theta)])
        for _ in range(self.neumann_steps):
            curvature = torch.autograd.grad(inner_gradient, theta, term, retain_graph=True, materialize_grads=True)
            term = [v - self.lr * hv for v, hv in zip(term, curvature, strict=True)]
            total = [a + b for a, b in zip(total, term, strict=True)]
        indirect = torch.autograd.grad(inner_gradient, omega, [self.lr * p for p in total], materialize_grads=True)
        parts = zip(omega, both[len(theta) :], indirect, strict=True)
        return torch.stack([((w - w.detach()) * (direct - through)).sum() for w, direct, through in parts]).sum()
