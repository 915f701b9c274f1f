"""A SMILE step. The baselines change only the encoder, and run in a bare loop with no validation or saving."""

import copy
from collections.abc import Callable, Iterator

import torch
from torch import Tensor, nn
from torch_geometric.nn import SGConv
from torch_geometric.nn.conv.gcn_conv import gcn_norm
from torch_geometric.utils import to_torch_csr_tensor

from experiments.benchmarks.timing import Ratio, built, in_turns, real_run, timed
from fsl.encoders.sgc import Sgc
from fsl.episodes.batches import TrainingBatch
from fsl.methods.graph.smile import Smile


class WholeGraph(nn.Module):
    """PyG's SGConv, which keeps Â²Z and maps every node at every step."""

    def __init__(self, ours: Sgc, z: Tensor) -> None:
        super().__init__()
        self.z, self.adjacency = z, to_torch_csr_tensor(ours.graph.edge_index, size=len(z))
        self.conv = SGConv(*ours.weight.shape, K=ours.hops, cached=True)
        self.conv.lin.load_state_dict({"weight": ours.weight.T, "bias": ours.bias})

    @property
    def weight(self) -> Tensor:
        return self.conv.lin.weight.T

    def forward(self, nodes: Tensor) -> Tensor:
        return self.conv(self.z, self.adjacency)[nodes]


class Recomputed(nn.Module):
    """Sparse Â times dense Z, for the whole graph. The authors' code does so twice a step, as this does."""

    def __init__(self, ours: Sgc, z: Tensor) -> None:
        super().__init__()
        self.z, self.weight, self.bias = z, copy.deepcopy(ours.weight), copy.deepcopy(ours.bias)
        self.a = torch.sparse_coo_tensor(*gcn_norm(ours.graph.edge_index, num_nodes=len(z))).coalesce()

    def forward(self, nodes: Tensor) -> Tensor:
        return torch.cat([((self.a @ (self.a @ self.z)) @ self.weight + self.bias)[half] for half in nodes.chunk(2)])


def _loss(method: Smile, batch: TrainingBatch) -> Tensor:
    torch.manual_seed(0)
    return method.raw_loss(batch.task, batch.query_labels)["query"]


def baseline_steps(name: str) -> Iterator[Callable[[], None]]:
    """Yield a step of each baseline, after checking that it gives our loss."""
    ours, data = built("method=smile", f"data={name}")
    batch, z = data.batch(0, torch.device("cpu")), torch.from_numpy(data.dataset.inputs.features.toarray())
    for encoder in (WholeGraph, Recomputed):
        theirs = Smile(data.dataset.inputs)
        assert isinstance(ours.encoder, Sgc)
        theirs.encoder = encoder(ours.encoder, z)  # type: ignore[assignment]
        torch.testing.assert_close(_loss(theirs, batch), _loss(ours, batch), rtol=1e-4, atol=1e-4)
        optimizer = torch.optim.Adam(theirs.parameters())

        def step(method: Smile = theirs, optimizer: torch.optim.Optimizer = optimizer) -> None:
            optimizer.zero_grad()
            _loss(method, batch).backward()
            optimizer.step()

        yield step


def ratios() -> Iterator[Ratio]:
    def ours() -> float:
        results = real_run("method=smile", "data=coauthor_cs", "task.test_episodes=null", "budget=quick")
        return results["seconds"]["train"] / results["steps"]

    threads = torch.get_num_threads()
    torch.set_num_threads(1)  # as in a graph run
    cached, recomputed = baseline_steps("coauthor_cs")
    seconds = in_turns({"ours": ours, "cached": lambda: timed(cached, 5), "recomputed": lambda: timed(recomputed)}, 5)
    torch.set_num_threads(threads)
    work = "A SMILE step, 5 tasks, coauthor_cs, one thread each"
    yield Ratio(work, "PyG's `SGConv(cached=True)` over the whole graph", seconds["ours"], seconds["cached"])
    yield Ratio("The same", "Â²Z recomputed densely, twice a step", seconds["ours"], seconds["recomputed"])
