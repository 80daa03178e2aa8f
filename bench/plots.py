"""Draws what peers.py measured: time against length, window and edges, and a roofline."""

from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.figure import Figure

AXES = {
    "length": ("Dense, 8 heads of 64", "frames", lambda work: work.sizes[2]),
    "window": ("Windows, 8 x 16384 x 64", "keys on each side", lambda work: work.window),
    "edges": ("Graphs, 4 x 100000 x 32", "edges", lambda work: work.edges),
}


def draw_curves(plot: Any, name: str, rows: list[Any]) -> None:
    title, label, size = AXES[name]
    sizes = [size(row["work"]) for row in rows]
    for who in rows[0]["ms"]:
        times = [row["ms"].get(who, np.nan) for row in rows]
        plot.loglog(sizes, times, "o-" if who == "clattn" else "s--", label=who)
    plot.set(title=title, xlabel=label, ylabel="ms")
    plot.set_xticks(sizes, [f"{size:,}" for size in sizes])
    plot.set_xticks([], minor=True)


def draw_roofline(plot: Any, rows: list[Any]) -> None:
    flops, bandwidth = (
        np.median([row["report"][key] for row in rows]) for key in ("peak_gflops", "peak_gb_per_s")
    )
    groups: dict[str, list[tuple[float, float]]] = {}
    for row in rows:
        work, result = row["work"], row["report"]["results"][0]
        kind = "graph" if work.edges else "window" if work.window else work.dtype or "dense"
        point = (result["gflops"] / result["gb_per_s"], result["gflops"])
        groups.setdefault("projection" if work.linear else kind, []).append(point)
    intensity = np.geomspace(0.3, 3000, 200)
    plot.loglog(intensity, np.minimum(flops, bandwidth * intensity), "k-", label="f32 peaks")
    for kind, points in groups.items():
        plot.loglog(*zip(*points, strict=True), "o", label=kind)
    plot.set(title="clattn's roofline", xlabel="FLOP for each byte of tensors", ylabel="GFLOP/s")


def draw(path: Path, curves: dict[str, list[Any]], others: list[Any]) -> None:
    figure = Figure(figsize=(10, 7.5), layout="constrained")
    plots = figure.subplots(2, 2).ravel()
    for plot, (name, rows) in zip(plots, curves.items(), strict=False):
        draw_curves(plot, name, rows)
    rows = others + [row for rows in curves.values() for row in rows]
    draw_roofline(plots[-1], rows)
    for plot in plots:
        plot.grid(alpha=0.3)
        plot.legend()
    figure.suptitle(rows[0]["report"]["device"])
    figure.savefig(path, dpi=90)
