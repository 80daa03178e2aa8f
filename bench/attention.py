"""Times attention beside PyTorch and PyG, interleaved, and prints each ratio with its target."""

import argparse
import json
import statistics
import subprocess
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor
from torch.nn.attention import SDPBackend, sdpa_kernel
from torch.nn.functional import pad, scaled_dot_product_attention

Attention = Callable[[Tensor, Tensor, Tensor], Tensor]
WINDOW, EDGES = 128, 2_000_000


def sdpa(_: Tensor) -> Attention:
    return scaled_dot_product_attention


def causal(_: Tensor) -> Attention:
    return lambda q, k, v: scaled_dot_product_attention(q, k, v, is_causal=True)


def flash(_: Tensor) -> Attention:
    return sdpa_kernel(SDPBackend.FLASH_ATTENTION)(scaled_dot_product_attention)


def flex(x: Tensor) -> Attention:
    from torch.nn.attention.flex_attention import create_block_mask, flex_attention

    size = x.shape[2]
    mask = create_block_mask(lambda b, h, i, j: (i - j).abs() <= WINDOW, None, None, size, size)
    compiled: Any = torch.compile(flex_attention)
    return lambda q, k, v: compiled(q, k, v, block_mask=mask)


def blocked(x: Tensor) -> Attention:
    """SDPA of each block of queries over its own block of keys and the two beside it."""

    def unfold(t: Tensor) -> Tensor:
        return pad(t[0], (0, 0, WINDOW, WINDOW)).unfold(1, 3 * WINDOW, WINDOW).transpose(2, 3)

    queries = torch.arange(x.shape[2]).view(1, -1, WINDOW, 1)
    keys = queries[:, :, :1] - WINDOW + torch.arange(3 * WINDOW)
    seen = ((queries - keys).abs() <= WINDOW) & (keys >= 0) & (keys < x.shape[2])
    bias = torch.where(seen, 0.0, -torch.inf)
    return lambda q, k, v: scaled_dot_product_attention(
        q[0].unflatten(1, (-1, WINDOW)), unfold(k), unfold(v), bias
    )


def pyg(x: Tensor) -> Attention:
    """The message passing of TransformerConv, without its projections."""
    from torch_geometric.nn import TransformerConv

    edges = torch.randint(x.shape[2], (2, EDGES))
    conv = TransformerConv(1, x.shape[3], heads=x.shape[1])

    def run(*operands: Tensor) -> Any:
        q, k, v = (t[0].transpose(0, 1).contiguous() for t in operands)
        return conv.propagate(edges, query=q, key=k, value=v, edge_attr=None)

    return run


def csr(x: Tensor) -> Attention:
    nodes = x.shape[2]
    pairs = torch.sparse_coo_tensor(torch.randint(nodes, (2, EDGES)), torch.ones(EDGES))
    pattern = pairs.coalesce().to_sparse_csr()
    starts, columns = pattern.crow_indices(), pattern.col_indices()
    counts = starts.diff()

    def head(q: Tensor, k: Tensor, v: Tensor) -> Tensor:
        s = torch.sparse.sampled_addmm(pattern, q, k.T, beta=0, alpha=q.shape[1] ** -0.5).values()
        s = (s - torch.segment_reduce(s, "max", offsets=starts).repeat_interleave(counts)).exp()
        s = s / torch.segment_reduce(s, "sum", offsets=starts).repeat_interleave(counts)
        return torch.sparse_csr_tensor(starts, columns, s, pattern.shape) @ v

    return lambda q, k, v: torch.stack([head(*t) for t in zip(q[0], k[0], v[0], strict=True)])


@dataclass
class Line:
    work: str  # Arguments of clattn-bench, with the shape last.
    peer: Callable[[Tensor], Attention] | str  # A peer, or other work of ours.
    target: float | None = None


GRAPH = f"--edges {EDGES} 1x4x100000x32"
SUITES = {
    "dense": [
        Line("1x8x4096x64", sdpa, 1.0),
        Line("1x12x1500x64", sdpa),
        Line("1x8x2048x128", sdpa),
        Line("--causal 1x8x4096x64", causal),
        Line("--window 128 1x8x32768x64", blocked),
    ],
    "graph": [
        Line(GRAPH, pyg, 20),
        Line(GRAPH, csr, 3),
        Line(f"--power-law {GRAPH}", GRAPH, 1 / 1.5),
        Line(f"--edges {10 * EDGES} 1x4x100000x32", GRAPH, 0.1),
    ],
    "backward": [
        Line("--backward 1x8x4096x64", sdpa, 1.1),
        Line("--backward --window 128 1x8x32768x64", blocked, 2.5),
        Line(f"--backward {GRAPH}", pyg, 10),
    ],
    "gpu": [
        Line("4x16x8192x64", sdpa),
        Line("--dtype f16 4x16x8192x64", flash, 1.0),
        Line("--dtype f16 --window 128 4x16x8192x64", flex, 1.0),
    ],
}


def ours(program: str, work: str) -> Any:
    return json.loads(subprocess.check_output([program, "--repeat", "3", *work.split()]))


def peer_timer(line: Line, program: str, device: str) -> Callable[[], float]:
    """A function that gives the peer's time in milliseconds, after one run to warm it up."""
    peer = line.peer
    if isinstance(peer, str):
        return lambda: float(ours(program, peer)["ms"])
    shape = [int(size) for size in line.work.split()[-1].split("x")]
    backward, dtype = "--backward" in line.work, torch.half if "f16" in line.work else torch.float
    x = [torch.randn(shape, dtype=dtype, device=device, requires_grad=backward) for _ in range(3)]
    attend, runs = peer(x[0]), 20 if device == "cuda" else 1

    def timed() -> float:
        start = time.perf_counter()
        for _ in range(runs):
            y = attend(*x)
            if backward:
                torch.autograd.grad(y, x, y.detach())
        if device == "cuda":
            torch.cuda.synchronize()
        return 1e3 * (time.perf_counter() - start) / runs

    first = timed()
    return timed if first > 2000 else lambda: statistics.median(timed() for _ in range(3))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("suites", nargs="+", choices=SUITES)
    parser.add_argument("--program", default="build/clattn-bench")
    parser.add_argument("--rounds", type=int, default=5)
    args = parser.parse_args()
    print(
        "| Work | ms | GFLOP/s | Peer | Peer's ms | Times as fast | Target |\n" + "|---" * 7 + "|"
    )
    for suite in args.suites:
        for line in SUITES[suite]:
            timer = peer_timer(line, args.program, "cuda" if suite == "gpu" else "cpu")
            rounds = [(ours(args.program, line.work), timer()) for _ in range(args.rounds)]
            ms, rate, theirs, ratio = (
                statistics.median(column)
                for column in zip(
                    *((r["ms"], r["gflops"], t, t / r["ms"]) for r, t in rounds), strict=True
                )
            )
            peer = f"`{line.peer}`" if isinstance(line.peer, str) else line.peer.__name__
            target = f"{line.target:.2g}" if line.target else ""
            print(
                f"| `{line.work}` | {ms:.4g} | {rate:.0f} | {peer} | {theirs:.4g} | {ratio:.2f} | {target} |",
                flush=True,
            )


if __name__ == "__main__":
    main()
