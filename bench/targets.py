"""What peers.py measures: each line's work, what it is set against, and its target."""

import random
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Literal

import rivals as r
from rivals import Work

Peer = Callable[[Work], r.Run] | Work  # A rival, or other work of ours.


@dataclass
class Line:
    work: Work
    peers: Sequence[Peer]
    target: float | None = None
    # Of the fastest peer's: the least speed, the least rate per visible pair, or the most time.
    measure: Literal["speed", "rate", "time"] = "speed"

    def misses(self, ratio: float) -> bool:
        if self.target is None:
            return False
        return not (ratio <= self.target if self.measure == "time" else ratio >= self.target)


DENSE_MEAN = 1.25  # The target for the geometric mean of the dense lines with no mask.
DENSE = (r.sdpa, r.onnxruntime, r.openvino, r.flex)
WINDOWED = (r.blocked, r.small_blocks, r.onnxruntime, r.openvino, r.flex)
SHAPES = ("1x12x1500x64", "1x8x4096x64", "1x8x2048x128", "2x6x1111x80", "4x16x333x32")
SHORT, SQUARE, LONG = Work(SHAPES[0]), Work(SHAPES[1]), Work("1x8x32768x64", window=128)
GRAPH = Work("1x4x100000x32", edges=2_000_000)
LARGE, PROJECTION = Work("4x16x8192x64", "f16"), Work("1536x3072x768", linear=True)


def drawn_shapes(seed: int, count: int = 10) -> list[Line]:
    """Dense shapes that no tile was chosen for: 150 to 5,000 frames, the head sizes that models
    have, and enough heads for 2 to 10 GFLOP or more."""
    draw, lines = random.Random(seed), []
    for _ in range(count):
        frames = round(150 * (5000 / 150) ** draw.random())
        size = draw.choice((32, 40, 48, 64, 64, 72, 80, 96, 128))
        heads = draw.choice((4, 6, 8, 12, 16))
        batch = max(1, round(draw.uniform(2e9, 1e10) / (4 * heads * frames**2 * size)))
        lines.append(Line(Work(f"{batch}x{heads}x{frames}x{size}"), DENSE, 1.05))
    return lines


GROUPS = {
    "dense": [
        *(Line(Work(shape), DENSE, 1.05) for shape in (*SHAPES, "3x10x750x96", "16x12x197x64")),
        Line(replace(SQUARE, causal=True), DENSE, 1.05),
    ],
    "window": [
        *(
            Line(Work(f"1x8x{frames}x64", window=window), WINDOWED, 2.5)
            for window in (64, 128)
            for frames in (4096, 8192, 16384, 32768)
        ),
        Line(LONG, [SQUARE], 0.75, "rate"),
    ],
    "terms": [
        Line(replace(SHORT, bias=True), [SHORT], 1.2, "time"),
        Line(replace(SHORT, alibi=True), [SHORT], 1.2, "time"),
        Line(replace(SHORT, distance_bias=257), [SHORT], 1.2, "time"),
        Line(replace(SHORT, distance_keys=129), [SHORT], 1.2, "time"),
        Line(replace(SHORT, mask=True), [SHORT], None, "time"),
    ],
    "graph": [Line(GRAPH, [r.csr], 3.5)],
    "decode": [Line(Work("1x8x1x64", keys=32768), DENSE, 1.2)],
    "precision": [
        Line(replace(SQUARE, precision=16), [SQUARE]),
        Line(replace(SQUARE, precision=8), [SQUARE], 1.6),
    ],
    "linear": [Line(PROJECTION, [r.torch_linear, r.onnxruntime], 1.0)],
    "backward": [
        Line(replace(SQUARE, backward=True), [r.sdpa], 1.1),
        Line(replace(LONG, backward=True), WINDOWED[:2], 2.5),
        Line(replace(GRAPH, backward=True), [r.pyg], 10),
    ],
    "more": [
        Line(replace(SQUARE, dtype="bf16"), [SQUARE]),
        Line(replace(SQUARE, dtype="bf16"), [r.sdpa]),
        Line(replace(LONG, window=1024), WINDOWED[:2], 1.15),
        Line(replace(LONG, shape="1x2x1000000x64"), [LONG], 0.9, "rate"),
        Line(GRAPH, [r.pyg], 20),
        Line(replace(GRAPH, power_law=True), [GRAPH], 1.5, "time"),
        Line(replace(GRAPH, edges=20_000_000), [GRAPH], 1.0, "rate"),
    ],
    "gpu": [
        Line(Work(LARGE.shape), [r.sdpa]),
        Line(LARGE, [r.flash], 1),
        Line(replace(LARGE, window=128), [r.flex], 1),
    ],
}
USUAL = ["dense", "window", "terms", "graph", "decode", "precision", "linear", "start"]
