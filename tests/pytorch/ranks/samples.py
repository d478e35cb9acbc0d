"""Tensors that any rank can make again."""

import torch
import tutti

FLOATS = [torch.float32, torch.float64, torch.bfloat16, torch.float16]
INTEGERS = [torch.int8, torch.uint8, torch.int16, torch.int32, torch.int64]
TYPES = [*FLOATS, *INTEGERS, torch.bool, torch.complex64]


def sample(seed, count, dtype=torch.float32):
    """Small whole numbers, so that every order of folding gives the same bits."""
    values = torch.randint(0, 2 if dtype == torch.bool else 5, (count,), generator=torch.Generator().manual_seed(seed))
    return values.to(dtype)


def strided(tensor):
    """The same values with gaps between them."""
    return torch.stack([tensor, torch.ones_like(tensor)], -1)[..., 0]


LAYOUTS = [torch.clone, strided]


def same(got, wanted):
    torch.testing.assert_close(got, wanted, rtol=0, atol=0)


def calls(collective, algorithm=None, group=None):
    counts = tutti.describe(group).calls.items()
    return sum(count for (name, way), count in counts if name == collective and algorithm in (None, way))
