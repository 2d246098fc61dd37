import itertools

import torch

from rerank.parsers.dependency.network import second_order_messages


def test_messages_against_a_sum_over_triples():
    torch.manual_seed(0)
    beliefs = torch.rand(1, 5, 5, dtype=torch.double, requires_grad=True)
    factors = tuple(torch.randn(1, 5, 3, dtype=torch.double, requires_grad=True) for _ in range(5))
    parent, child, upper, middle, lower = (factor[0] for factor in factors)
    expected = torch.zeros(5, 5, dtype=torch.double)
    for d, h, x in itertools.product(range(5), repeat=3):
        expected[d, h] += (x != d) * beliefs[0, x, h] * (parent[h] * child[x] * child[d]).sum()
        expected[d, h] += beliefs[0, h, x] * (upper[x] * middle[h] * lower[d]).sum()
        expected[d, h] += beliefs[0, x, d] * (upper[h] * middle[d] * lower[x]).sum()
    assert torch.allclose(second_order_messages(beliefs, factors)[0], expected)
    assert torch.autograd.gradcheck(lambda b, *f: second_order_messages(b, f), (beliefs, *factors))
