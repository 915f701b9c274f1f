"""Wang et al., "Few-shot Node Classification with Extremely Weak Supervision", WSDM 2023."""

import math
from typing import NamedTuple

import numpy as np
import scipy.sparse as sp
import torch
import torch.nn.functional as F
from pydantic import NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt
from torch import Tensor, nn
from torch.nn.utils.rnn import pad_sequence

from fsl.arguments import checked
from fsl.caching import cached_on_owner
from fsl.data.graphs.graph import Graph
from fsl.encoders.gcn import Propagation
from fsl.encoders.initial import fan_out
from fsl.encoders.sgc import Sgc
from fsl.encoders.subgraphs import neighbourhood
from fsl.episodes.task import Task
from fsl.methods.base import Method
from fsl.methods.inner_loop import first_order, per_task, through_relu
from fsl.methods.prototypes import membership

RANDOM_NODES, POISSON_STEPS, CORRUPTION = 10, 10, 0.1
TASKS_AT_ONCE = 10  # tasks that adapt as one batch
BLOCK = 128  # rows of cosines
CUTOFF = 20  # An affinity below exp(−CUTOFF) is treated as 0.


@cached_on_owner(2)
def _prepared(graph: Graph) -> tuple[Graph, Propagation]:
    """Columns scaled to a range of 1, and Ā: A + I with rows that sum to 1.

    The source also shifts each column to start at 0, as word counts already do. Signed features would then share one
    large offset, under which the adapted classifier gives every node the same class.
    """
    z = graph.features
    low, high = (np.ravel(sp.coo_array(bound).toarray()) for bound in (z.min(axis=0), z.max(axis=0)))
    looped = graph.adjacency + sp.eye_array(len(graph))
    scaled = Graph(z @ sp.diags_array(1 / np.where(high > low, high - low, 1)), graph.edge_index, graph.edge_weight)
    return scaled, Propagation(sp.diags_array(1 / looped.sum(axis=1)) @ looped)


def dropout(device: torch.device, *shape: int) -> Tensor:
    """A mask that drops half, and doubles the rest. Random draws are slow, so each gives eight bits."""
    size, byte = math.prod(shape), torch.arange(256, device=device).unsqueeze(1)
    bits = 2.0 * (byte // 2 ** torch.arange(8, device=device) % 2)
    return bits.index_select(0, torch.randint(256, (math.ceil(size / 8),), device=device)).flatten()[:size].view(shape)


def close_pairs(unit: Tensor, least: float) -> sp.csr_array:
    """The cosines above `least` among rows of unit length. Each pair is taken once, in blocks that stay in cache."""
    found = []
    for start in range(0, len(unit), BLOCK):
        with torch.autocast("cpu", enabled=False):
            cosines = (unit[start : start + BLOCK] @ unit[start:].T).numpy()
        u, v = np.divmod(np.flatnonzero(cosines > least), cosines.shape[1])
        values, beyond = cosines[u, v], v >= BLOCK  # The block's own square has both orders already.
        found += [(values, u + start, v + start), (values[beyond], v[beyond] + start, u[beyond] + start)]
    values, *where = map(np.concatenate, zip(*found, strict=True))
    return sp.csr_array((values.astype(np.float64), tuple(where)), shape=(len(unit), len(unit)))


def slots_of(mean: sp.csr_array, centres: np.ndarray, device: torch.device) -> tuple[Tensor, Tensor]:
    """The nodes at which two layers over Ā read the first, (slots,), and the second's weights, (slots, centres).

    A slot is a centre's neighbour, or the centre itself.
    """
    slots = mean[centres].tocoo()
    weights = np.zeros((slots.nnz, len(centres)), np.float32)
    weights[np.arange(slots.nnz), slots.row] = slots.data
    return torch.from_numpy(slots.col).to(device), torch.from_numpy(weights).to(device)


def at_centres(x: Tensor, second: Tensor, w1: Tensor, b1: Tensor, w2: Tensor, b2: Tensor) -> Tensor:
    """Two graph layers' output, from ĀE at the slots: (tasks, slots, dim) → (tasks, centres, dim)."""
    return b2.baddbmm(second.mT.bmm(b1.baddbmm(x, w1).relu()), w2)


class Support(NamedTuple):
    """A task's support and pseudo-labelled nodes, as its inner loop reads them. A batch pads the first axis."""

    x: Tensor  # ĀE, (slots, dim)
    second: Tensor  # (slots, centres)
    kept: Tensor  # f's dropout, (slots, steps, dim); with no columns outside training
    labels: Tensor  # one-hot, (centres, way)
    corrupted: Tensor  # g's embeddings, of unit length, (centres, steps, dim)


class XFnc(Method):
    """Poisson learning adds confident pseudo-labels to the support. A GCN and a classifier then adapt to them,
    under an information bottleneck: their embedding of a subgraph must predict that of a corrupted copy.

    Args:
        sharpness: the affinity of two nodes is exp(sharpness · (cosine − 1)). 0 gives the authors' code's all-ones.
        length: centre E, and give each row this length. None leaves it as the authors' code does, where nodes differ
            too little beside the biases for a few steps to fit the support.
        hidden: the width of the embedding.
        pseudo_labels: how many confident pseudo-labels join the support.
        inner_steps: the inner loop's steps.
        inner_lr: the rate at which the inner loop adapts to a support.
    """

    version = 2
    sees = ("class_order",)

    way: int

    @checked
    def __init__(
        self,
        graph: Graph,
        way: int,
        hidden: PositiveInt = 64,
        pseudo_labels: NonNegativeInt = 10,
        sharpness: NonNegativeFloat = 200.0,
        inner_steps: NonNegativeInt = 20,
        inner_lr: NonNegativeFloat = 0.1,
        length: PositiveFloat | None = 4.0,
    ) -> None:
        super().__init__()
        self.graph, self.mean = _prepared(graph)
        self.way, self.extra, self.sharpness = way, pseudo_labels, sharpness
        self.inner_steps, self.inner_lr, self.length = inner_steps, inner_lr, length
        self.linear, self.classifier = Sgc(self.graph, hidden, hops=0), nn.Linear(hidden, way)
        self.f, self.g = (nn.ModuleList(nn.Linear(hidden, hidden) for _ in range(2)) for _ in range(2))
        self.predictor = nn.Sequential(nn.Linear(hidden, 2 * hidden), nn.ReLU(), nn.Linear(2 * hidden, hidden))
        fan_out(self)
        for fixed in (self.g, self.predictor):  # As in the authors' code, these keep their initial weights.
            fixed.requires_grad_(False)

    def affinities(self, e: Tensor) -> np.ndarray | sp.csr_array:
        """(nodes, nodes), in float64. Between centred rows nearly all are negligible, so they are kept sparse."""
        if self.length and self.sharpness > CUTOFF:
            cosines = close_pairs(F.normalize(e.float()), 1 - CUTOFF / self.sharpness)
            cosines.data = np.exp(self.sharpness * (cosines.data - 1))
            return cosines
        unit = F.normalize(e.double())
        return (unit @ unit.T).sub_(1).mul_(self.sharpness).exp_().numpy()

    @torch.no_grad()
    def pseudo_label(self, e: Tensor, support: np.ndarray, labels: Tensor) -> tuple[np.ndarray, Tensor]:
        """The support, followed by the nearby nodes whose label from Poisson learning is most confident."""
        random_nodes = torch.randint(len(self.graph), (RANDOM_NODES,)).numpy()
        near = neighbourhood(self.graph, np.concatenate([neighbourhood(self.graph, support, 1), random_nodes]), 1)
        nodes = np.concatenate([support, near[~np.isin(near, support)]])
        weights = self.affinities(e[torch.from_numpy(nodes)].cpu()) + self.mean.matrix[nodes][:, nodes]

        sources = F.pad(membership(labels.cpu(), self.way) - 1 / self.way, (0, 0, 0, len(nodes) - len(support)))
        u, degree = np.zeros(sources.shape), weights.sum(axis=1)[:, None]
        for _ in range(POISSON_STEPS):
            u = (sources.numpy() + weights @ u) / degree
        others = torch.from_numpy(u[len(support) :])
        confident = torch.special.entr(others.softmax(dim=1)).sum(dim=1).argsort(stable=True)[: self.extra]
        chosen = np.concatenate([support, nodes[len(support) + confident.numpy()]])
        return chosen, torch.cat([labels, others[confident].argmax(dim=1).to(labels.device)])

    @torch.no_grad()
    def corrupt(self, e: Tensor, centres: np.ndarray) -> tuple[Tensor, Tensor]:
        """For every inner step, f's dropout and g's embedding of a corrupted copy of each centre's two-hop subgraph.

        Neither depends on the adapted weights. A path runs from a slot on to one of its neighbours.
        """
        mean, steps, dim = self.mean.matrix, self.inner_steps, e.shape[1]
        slots = mean[centres].tocoo()
        paths = mean[slots.col].tocoo()
        # Each subgraph has its own copy of a node, so that each is corrupted on its own.
        copies, ends = np.unique(slots.row[paths.row].astype(np.int64) * len(e) + paths.col, return_inverse=True)
        owner, copied = np.divmod(copies, len(e))

        def tensor(array: np.ndarray) -> Tensor:
            return torch.from_numpy(array).to(e.device)

        def aggregate(edges: sp.coo_array, loops: np.ndarray, x: Tensor, sources: Tensor) -> Tensor:
            weights = tensor(edges.data) * (tensor(loops) | (e.new_empty(steps, edges.nnz).uniform_() > CORRUPTION))
            starts = tensor(np.searchsorted(edges.row, np.arange(edges.shape[0]))) + each * edges.nnz
            bags = sources.flatten(), x.float(), starts.flatten()
            return F.embedding_bag(*bags, mode="sum", per_sample_weights=weights.flatten()).view(*starts.shape, dim)

        each = torch.arange(steps, device=e.device).unsqueeze(1)
        replaced = (e.new_empty(steps, len(copies)).uniform_() < CORRUPTION) & tensor(copied != centres[owner])
        # The copies' own rows of E, and then noise for each replacement.
        rows = torch.cat([e[tensor(copied)], e.new_empty(int(replaced.sum()), dim).uniform_()])
        own = torch.arange(len(copies), device=e.device)
        sources = (replaced.flatten().cumsum(dim=0).view_as(replaced) + len(copies) - 1).where(replaced, own)
        x = aggregate(paths, slots.col[paths.row] == paths.col, rows, sources.index_select(1, tensor(ends)))
        x = self.g[0](x).relu_().mul_(dropout(e.device, steps, slots.nnz, dim)).flatten(0, 1)
        x = aggregate(slots, slots.col == centres[slots.row], x, torch.arange(len(x), device=e.device))
        kept = dropout(e.device, slots.nnz, steps, dim * self.training)
        return kept, F.normalize(self.g[1](x), dim=-1).transpose(0, 1)

    def extended(self, e: Tensor, x: Tensor, support: Tensor, labels: Tensor) -> Support:
        support, order = support.cpu().sort()  # The random draws must not depend on the support's order.
        nodes, labels = self.pseudo_label(e, support.numpy(), labels[order])
        (slots, second), (kept, corrupted) = slots_of(self.mean.matrix, nodes, e.device), self.corrupt(e, nodes)
        second = F.pad(second, (0, len(support) + self.extra - len(nodes)))  # A small graph may offer fewer.
        return Support(x[slots], second, kept, membership(labels, self.way), corrupted)

    def adapted(self, supports: list[Support]) -> list[Tensor]:
        """Each task's weights and biases, of f and then of the classifier."""
        padded = Support(*(pad_sequence(list(part), batch_first=True) for part in zip(*supports, strict=True)))
        learned = [*self.f.parameters(), *self.classifier.parameters()]
        initial = [per_task(w.T if w.ndim == 2 else w[None], len(supports)) for w in learned]
        with torch.no_grad(), torch.autocast(padded.x.device.type, enabled=False):
            fast = [w.clone(memory_format=torch.contiguous_format) for w in initial]
            self._descend(Support(*(part.float() for part in padded)), *fast)
        return first_order(initial, fast)

    def _descend(self, support: Support, *weights: Tensor) -> None:
        """The inner loop, in place. Its loss is cross-entropy minus cosine, averaged over each task's nodes.

        The gradients are written by hand, because on tensors this small autograd takes longer than the arithmetic.
        """
        (x, second, kept, labels, corrupted), (w1, b1, w2, b2, w3, b3) = support, weights
        (p1, c1, p2, c2), second = self.predictor.parameters(), second[..., : labels.shape[1]]
        real = labels.sum(dim=2, keepdim=True)  # 0 for padding
        rates = -self.inner_lr * real / real.sum(dim=1, keepdim=True)
        for step_kept, target in zip(kept.unbind(2), corrupted.unbind(2), strict=True):
            mask = step_kept if self.training else 1
            hidden = b1.baddbmm(x, w1).relu_().mul_(mask)
            pooled = second.mT.bmm(hidden)
            h = b2.baddbmm(pooled, w2)
            middle = F.linear(h, p1, c1).relu_()
            predicted = F.linear(middle, p2, c2)
            length = torch.linalg.vector_norm(predicted, dim=2, keepdim=True).clamp_min_(1e-12)
            unit = predicted / length

            # Each d_ is a gradient times minus the rate.
            d_logits = (b3.baddbmm(h, w3).softmax(dim=2) - labels) * rates
            d_predicted = (unit * (unit * target).sum(dim=2, keepdim=True) - target) * (rates / length)
            d_h = (through_relu(d_predicted @ p2, middle) @ p1).baddbmm_(d_logits, w3.mT)
            d_hidden = through_relu(second.bmm(d_h.bmm(w2.mT)).mul_(mask), hidden)
            for w, b, inputs, d_outputs in ((w1, b1, x, d_hidden), (w2, b2, pooled, d_h), (w3, b3, h, d_logits)):
                w.baddbmm_(inputs.mT, d_outputs)
                b.add_(d_outputs.sum(dim=1, keepdim=True))

    def inputs(self) -> Tensor:
        """E = ĀZW + b for every node: any may be drawn into a task's pseudo-labelling."""
        rows, reached = self.mean.rows(torch.arange(len(self.graph)), self.classifier.weight.device)
        e = rows @ self.linear(reached)
        return self.length * F.normalize(e - e.mean(dim=0)) if self.length else e

    def forward(self, task: Task) -> Tensor:
        e = self.inputs()
        x = self.mean.rows(torch.arange(len(e)), e.device)[0] @ e
        logits = []
        for part in zip(
            *(t.split(TASKS_AT_ONCE) for t in (task.support, task.support_labels, task.query)), strict=True
        ):
            supports = [self.extended(e.detach(), x.detach(), *each) for each in zip(*part[:2], strict=True)]
            for query, *fast in zip(part[2], *(w.split(1) for w in self.adapted(supports)), strict=True):
                w1, b1, w2, b2, w3, b3 = fast
                slots, second = slots_of(self.mean.matrix, query.cpu().numpy(), e.device)
                logits.append(b3.baddbmm(at_centres(x.index_select(0, slots)[None], second[None], w1, b1, w2, b2), w3))
        return torch.cat(logits)
