import tracemalloc
from functools import reduce

import numpy as np
import pytest
import scipy.sparse as sp
import torch
from torch.autograd.functional import hessian
from torch_geometric.nn import SGConv

from fsl.encoders import sparse
from fsl.encoders.sgc import Sgc
from tests.helpers import CPU, dense_parts, random_graph


@pytest.mark.parametrize("worthwhile", [0, 10**9])  # with and without columns that are multiplied out
@pytest.mark.parametrize(("dense", "width"), [(False, 5), (False, 40), (True, 5)])  # A wide product has its own kernel.
def test_values_and_gradients_match_pyg_over_the_whole_graph(dense, width, worthwhile, monkeypatch):
    monkeypatch.setattr(sparse, "WORTHWHILE", worthwhile)
    monkeypatch.setattr(sparse, "FULL", 3)
    graph = random_graph(dense=dense)
    ours, theirs = Sgc(graph, width, hops=2), SGConv(12, width, K=2)
    theirs.lin.load_state_dict({"weight": ours.weight.T, "bias": ours.bias})
    for nodes in (torch.tensor([59, 4, 4, 30]), torch.tensor([1, 2, 3, 5])):
        a, b = ours(nodes), theirs(dense_parts(graph)[0], graph.edge_index)[nodes]
        assert torch.allclose(a, b, atol=1e-6)
        (grad_a,), (grad_b,) = (
            torch.autograd.grad(a.square().sum(), ours.weight),
            torch.autograd.grad(b.square().sum(), theirs.lin.weight),
        )
        assert torch.allclose(grad_a, grad_b.T, atol=1e-6)


def test_a_product_with_some_dense_columns_has_second_derivatives(monkeypatch):
    monkeypatch.setattr(sparse, "WORTHWHILE", 0)
    left, right = torch.rand(4, 6), torch.rand(6, 3) * torch.tensor([[1, 0, 1]] + [[1, 0, 0]] * 4 + [[1, 1, 0]])
    product = sparse.Factored([sp.csr_array(factor.numpy()) for factor in (left, right)], CPU)
    assert (product.full.tolist(), product.factors[-1].matrix.nnz) == ([0], 2)
    w = torch.randn(3, 2)
    ours, plain = (hessian(lambda w, m=m: (m @ w).sin().sum(), w) for m in (product, left @ right))
    assert torch.allclose(ours, plain, atol=1e-4)


@pytest.mark.parametrize("density", [0.0, 0.03, 0.1, 0.6])
@pytest.mark.parametrize("count", [1, 2, 3, 4])
def test_factors_give_their_product_however_they_are_joined(count, density):
    torch.manual_seed(0)
    factors = [torch.randn(20 + i, 21 + i) * (torch.rand(20 + i, 21 + i) < density) for i in range(count)]
    ours, plain = sparse.Factored([sp.csr_array(each.numpy()) for each in factors], CPU), reduce(torch.mm, factors)
    for transposed, matrix in ((False, plain), (True, plain.T)):
        w = torch.randn(matrix.shape[1], 3)
        torch.testing.assert_close(ours.times(w, transposed=transposed), matrix @ w, atol=1e-3, rtol=1e-4)


@pytest.mark.parametrize("block", [100, sparse.BLOCK])
def test_common_words_are_multiplied_out_without_a_dense_row_for_every_node(block, monkeypatch):
    monkeypatch.setattr(sparse, "BLOCK", block)
    nodes, words = 100_000, 1000
    left = sp.csr_array((np.ones(nodes, np.float32), (np.arange(nodes) % 3, np.arange(nodes))))
    features = sp.csr_array((np.ones(nodes, np.float32), (np.arange(nodes), np.arange(nodes) % words)))
    tracemalloc.start()
    try:
        product = sparse.Factored([left, features], CPU)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert np.array_equal(product.dense, (left @ features).toarray())
    assert peak < nodes * words * 4 / 10
