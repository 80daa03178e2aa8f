"""The peers. Each prepares one piece of work, and returns a function that does it once."""

import os
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor
from torch.nn.attention import SDPBackend, sdpa_kernel
from torch.nn.functional import linear, pad, scaled_dot_product_attention

DEVICE = "cuda" if torch.cuda.is_available() else "cpu"
DTYPES = {"f32": torch.float32, "f16": torch.float16, "bf16": torch.bfloat16}
Run = Callable[[], Any]


@dataclass(frozen=True)
class Work:
    """Its fields are clattn-bench's options."""

    shape: str
    dtype: str | None = None
    window: int | None = None
    edges: int | None = None
    keys: int | None = None
    causal: bool = False
    power_law: bool = False
    backward: bool = False
    linear: bool = False

    @property
    def sizes(self) -> list[int]:
        return [int(size) for size in self.shape.split("x")]

    def __str__(self) -> str:
        options = [
            f"--{name.replace('_', '-')}" + ("" if value is True else f" {value}")
            for name, value in vars(self).items()
            if value and name != "shape"
        ]
        return " ".join([*options, self.shape])


def operands(w: Work) -> list[Tensor]:
    batch, heads, queries, dim = w.sizes
    options = dict(dtype=DTYPES[w.dtype or "f32"], device=DEVICE, requires_grad=w.backward)
    lengths = (queries, w.keys or queries, w.keys or queries)
    return [torch.randn(batch, heads, length, dim, **options) for length in lengths]


def runner(w: Work, attend: Callable[[Tensor, Tensor, Tensor], Tensor]) -> Run:
    x = operands(w)

    def run() -> Any:
        y = attend(*x)
        return torch.autograd.grad(y, x, y.detach()) if w.backward else y

    return run


def sdpa(w: Work) -> Run:
    return runner(w, lambda q, k, v: scaled_dot_product_attention(q, k, v, is_causal=w.causal))


def flash(w: Work) -> Run:
    forced: Run = sdpa_kernel(SDPBackend.FLASH_ATTENTION)(sdpa(w))
    return forced


def flex(w: Work) -> Run:
    from torch.nn.attention.flex_attention import create_block_mask, flex_attention

    def sees(_batch: Tensor, _head: Tensor, i: Tensor, j: Tensor) -> Tensor:
        return (i - j).abs() <= w.window if w.window else j <= i

    torch.compiler.reset()
    size = w.sizes[2]
    masked = w.window or w.causal
    mask = torch.compile(create_block_mask)(sees, 1, 1, size, size, DEVICE) if masked else None
    compiled: Any = torch.compile(flex_attention, dynamic=False)
    return runner(w, lambda *x: compiled(*x, block_mask=mask))


def blocked(w: Work, share: int = 1) -> Run:
    """SDPA of each block of queries over the keys around it. A block is as long as the window."""
    reach, size = w.window or 1, w.sizes[2]
    block = max(reach // share, 32)

    def unfold(t: Tensor) -> Tensor:
        padded = pad(t.flatten(0, 1), (0, 0, reach, reach))
        return padded.unfold(1, block + 2 * reach, block).transpose(2, 3)

    queries = torch.arange(size, device=DEVICE).view(1, -1, block, 1)
    keys = queries[:, :, :1] - reach + torch.arange(block + 2 * reach, device=DEVICE)
    seen = ((queries - keys).abs() <= reach) & (keys >= 0) & (keys < size)
    bias = torch.where(seen, 0.0, -torch.inf).to(DTYPES[w.dtype or "f32"])
    return runner(
        w,
        lambda q, k, v: scaled_dot_product_attention(
            q.flatten(0, 1).unflatten(1, (-1, block)), unfold(k), unfold(v), bias
        ),
    )


def small_blocks(w: Work) -> Run:
    """Blocks of a quarter of the window, which mask away less."""
    return blocked(w, 4)


def onnx_session(node: Any, inputs: dict[str, Tensor], constants: dict[str, Tensor]) -> Run:
    import onnxruntime
    from onnx import TensorProto, helper, numpy_helper

    def declare(name: str) -> Any:
        return helper.make_tensor_value_info(name, TensorProto.FLOAT, None)

    fixed = [numpy_helper.from_array(value.numpy(), name) for name, value in constants.items()]
    graph = helper.make_graph([node], "work", list(map(declare, inputs)), [declare("y")], fixed)
    sets = [helper.make_opsetid("", 17), helper.make_opsetid("com.microsoft", 1)]
    model = helper.make_model(graph, opset_imports=sets, ir_version=9)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = len(os.sched_getaffinity(0))
    session = onnxruntime.InferenceSession(model.SerializeToString(), options)
    arrays = {name: value.cpu().contiguous().numpy() for name, value in inputs.items()}
    return lambda: session.run(None, arrays)


def onnxruntime(w: Work) -> Run:
    """On the CPU, from the layout that it takes, [batch, time, width]."""
    from onnx.helper import make_node

    if w.linear:
        rows, outputs, inputs = w.sizes
        weights = {"w": torch.randn(outputs, inputs), "b": torch.randn(outputs)}
        gemm = make_node("Gemm", ["x", "w", "b"], ["y"], transB=1)
        return onnx_session(gemm, {"x": torch.randn(rows, inputs)}, weights)
    options = dict(domain="com.microsoft", num_heads=w.sizes[1], unidirectional=int(w.causal))
    x = {name: t.transpose(1, 2).flatten(2) for name, t in zip("qkv", operands(w), strict=True)}
    return onnx_session(make_node("MultiHeadAttention", list(x), ["y"], **options), x, {})


def torch_linear(w: Work) -> Run:
    rows, outputs, inputs = w.sizes
    x = [torch.randn(s, device=DEVICE) for s in ((rows, inputs), (outputs, inputs), (outputs,))]
    return lambda: linear(*x)


def pyg(w: Work) -> Run:
    """The message passing of TransformerConv, without its projections."""
    from torch_geometric.nn import TransformerConv

    _, heads, nodes, dim = w.sizes
    edges, conv = torch.randint(nodes, (2, w.edges), device=DEVICE), TransformerConv(1, dim, heads)

    def attend(*x: Tensor) -> Any:
        q, k, v = (t[0].transpose(0, 1).contiguous() for t in x)
        return conv.propagate(edges, query=q, key=k, value=v, edge_attr=None)

    return runner(w, attend)


def csr(w: Work) -> Run:
    nodes = w.sizes[2]
    edges = torch.randint(nodes, (2, w.edges))
    pairs = torch.sparse_coo_tensor(edges, torch.ones(w.edges), (nodes, nodes))
    pattern = pairs.coalesce().to_sparse_csr().to(DEVICE)
    starts, columns = pattern.crow_indices(), pattern.col_indices()
    counts = starts.diff()

    def head(q: Tensor, k: Tensor, v: Tensor) -> Tensor:
        s = torch.sparse.sampled_addmm(pattern, q, k.T, beta=0, alpha=q.shape[1] ** -0.5).values()
        s = (s - torch.segment_reduce(s, "max", offsets=starts).repeat_interleave(counts)).exp()
        s = s / torch.segment_reduce(s, "sum", offsets=starts).repeat_interleave(counts)
        return torch.sparse_csr_tensor(starts, columns, s, pattern.shape) @ v

    return runner(w, lambda q, k, v: torch.stack(list(map(head, q[0], k[0], v[0]))))
