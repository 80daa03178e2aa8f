"""Times clattn beside PyTorch, ONNX Runtime and OpenVINO, in turns, and prints a Markdown table.
PyTorch uses the GPU where it finds one."""

import argparse
import ctypes
import json
import math
import os
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from statistics import geometric_mean, median
from typing import Any

import numpy as np
import rivals as r
import torch
from rivals import Work
from targets import DENSE_MEAN, GROUPS, USUAL, Line, drawn_shapes

TURN_MS = 120  # A turn has as many runs as fill this, and gives their median.
OUT_OF_THE_RACE = 1.5  # After its first turn, a peer this far behind the fastest one takes no more.
AVX2 = {
    "CLATTN_VECTOR_BITS": "256",
    "POCL_LLVM_CPU_NAME": "haswell",  # Else our 256-bit code gets the 32 registers of AVX-512.
    "POCL_KERNELLIB_NAME": "avx2",
    "ATEN_CPU_CAPABILITY": "avx2",
    "MKL_ENABLE_INSTRUCTIONS": "AVX2",
    "ONEDNN_MAX_CPU_ISA": "AVX2",
}


def runs_in_a_turn(ms: float) -> int:
    return min(math.ceil(TURN_MS / ms), 25)


class Ours:
    """A clattn-bench that has checked its work, and times it again whenever it is asked."""

    def __init__(self, build: Path, work: Work, stack: ExitStack) -> None:
        command = [str(build / "clattn-bench"), "--paced", "--repeat", "1", *str(work).split()]
        pipe = subprocess.PIPE
        self.process: Any = subprocess.Popen(command, stdin=pipe, stdout=pipe, text=True)
        stack.callback(self.finish)
        self.ms = self.read()

    def read(self) -> float:
        self.result = json.loads(self.process.stdout.readline())
        return float(self.result["wall_ms"]["median"])

    def turn(self) -> float:
        print(runs_in_a_turn(self.ms), file=self.process.stdin, flush=True)
        return self.read()

    def finish(self) -> None:
        self.process.communicate()
        if self.process.returncode:
            sys.exit(f"{' '.join(self.process.args)} failed")


class Rival:
    def __init__(self, run: r.Run) -> None:
        self.run, self.batch = run, 20 if r.DEVICE == "cuda" else 1
        self.sample()  # It may compile, and it allocates.

    def sample(self) -> float:
        start = time.perf_counter()
        for _ in range(self.batch):
            self.run()
        if r.DEVICE == "cuda":
            torch.cuda.synchronize()
        return 1e3 * (time.perf_counter() - start) / self.batch

    def turn(self) -> float:
        first = self.sample()
        return median([first, *(self.sample() for _ in range(runs_in_a_turn(first) - 1))])


def take_turn(runner: Ours | Rival) -> float:
    """First waits for the last peer's threads, which spin for a while after their work."""
    for _ in range(100):
        before = time.process_time()
        time.sleep(0.01)
        if time.process_time() - before < 0.002:
            break
    return runner.turn()


@dataclass
class Row:
    line: Line
    result: Any  # Of clattn-bench.
    ms: float
    peer: str
    peer_ms: float
    ratio: float  # The median over the rounds, in the line's measure.

    @property
    def gflops(self) -> float:
        return float(self.result["gflops"] * self.result["wall_ms"]["median"] / self.ms)

    def share(self, peak_gflops: float) -> float:
        return float(self.gflops / peak_gflops * self.result["bits"] / 32)


def operations(result: Any) -> float:
    return float(result["gflops"] * result["wall_ms"]["median"])


def prepare(args: Any, line: Line, stack: ExitStack) -> dict[str, Ours | Rival]:
    peers: dict[str, Ours | Rival] = {}
    for peer in line.peers:
        if isinstance(peer, Work):
            peers[f"our `{peer}`"] = Ours(args.build, peer, stack)
        elif peer.__name__ not in args.without:
            try:
                peers[r.NAMES[peer]] = Rival(peer(line.work))
            except (RuntimeError, ImportError) as error:  # Not all of them run everywhere.
                print(
                    f"{r.NAMES[peer]} is left out of {line.work}: {error!s:.300}", file=sys.stderr
                )
    if not peers:
        sys.exit(f"no peer is left for {line.work}")
    return peers


def measure(args: Any, line: Line) -> Row:
    with ExitStack() as stack:
        peers = prepare(args, line, stack)
        ours = Ours(args.build, line.work, stack)
        ms: list[float] = []
        times: dict[str, list[float]] = {name: [] for name in peers}
        for _ in range(args.rounds):
            ms.append(take_turn(ours))
            for name, peer in peers.items():
                times[name].append(take_turn(peer))
            limit = OUT_OF_THE_RACE * min(map(median, times.values()))
            peers = {n: peer for n, peer in peers.items() if min(times[n]) <= limit}
    if args.verbose:
        everyone = {"clattn": ms, **times}.items()
        print(*(f"{name} {median(t):.4g}" for name, t in everyone), sep=", ", file=sys.stderr)
    speed, name = min((float(np.median(np.divide(times[n], ms))), n) for n in peers)
    if line.measure == "rate" and isinstance(other := peers[name], Ours):
        speed *= operations(ours.result) / operations(other.result)
    ratio = 1 / speed if line.measure == "time" else speed
    return Row(line, ours.result, median(ms), name, median(times[name]), ratio)


def print_row(row: Row, peak_gflops: float) -> None:
    line, share = row.line, row.share(peak_gflops)
    work = f"`{line.work}`" + (f", error {row.result['error']:.0e}" if line.work.precision else "")
    unit = {"speed": "", "rate": " of its rate", "time": " of its time"}[line.measure]
    target = f"{'at most ' * (line.measure == 'time')}{line.target:g}" if line.target else ""
    cells = [work, f"{row.ms:.4g}", f"{share:.0%}" if 0 < share <= 1 else "", row.peer]
    cells += [f"{row.peer_ms:.4g}", f"{row.ratio:.2f}{unit}"]
    print("|", " | ".join(cells), "|", target + " **missed**" * line.misses(row.ratio), "|")


def print_dense_mean(rows: list[Row]) -> None:
    ratios = [row.ratio for row in rows if not row.line.work.causal]
    if len(ratios) > 1:
        mean = geometric_mean(ratios)
        print(f"| The geometric mean of {len(ratios)} dense shapes | | | | | {mean:.2f}", end="")
        print(f" | {DENSE_MEAN}{' **missed**' * (mean < DENSE_MEAN)} |")


def print_table(rows: dict[str, list[Row]], peaks: dict[str, Any]) -> None:
    print("| Work | ms | Of peak | Fastest peer | Its ms | Times as fast | Target |")
    print("|---" * 7 + "|")
    for name, group in rows.items():
        for row in group:
            print_row(row, peaks["peak_gflops"])
        if name in ("dense", "drawn"):
            print_dense_mean(group)
    print("\n{device}: {peak_gflops:.0f} GFLOP/s in f32, {peak_gb_per_s:.0f} GB/s".format(**peaks))


def raise_peaks(build: Path, best: dict[str, Any]) -> dict[str, Any]:
    """The device's name and its peaks, with the higher of these and of the earlier ones."""
    command = [str(build / "clattn-bench"), "--json", "--repeat", "1", "1x1x64x64"]
    found: dict[str, Any] = json.loads(subprocess.check_output(command))
    return found | {k: max(found[k], best.get(k, 0)) for k in ("peak_gflops", "peak_gb_per_s")}


def start_seconds(build: Path) -> float:
    with tempfile.TemporaryDirectory() as folder:
        np.save(x := f"{folder}/x.npy", np.random.randn(8, 64, 64).astype("f4"))
        times = []
        for _ in range(7):
            start = time.perf_counter()
            subprocess.check_call([build / "clattn", "attend", x, x, x, "-o", f"{folder}/y.npy"])
            times.append(time.perf_counter() - start)
    return median(times)


def hold_to_avx2(args: Any) -> None:
    """Libraries choose their instructions as they load, so this program starts again."""
    library = args.build.resolve() / "bench/libhold_avx2.so"
    if os.environ.pop("LD_PRELOAD", None) != str(library):
        if not library.exists():
            sys.exit(f"--avx2 needs {library}, which is built on x86-64 Linux")
        os.execve(sys.executable, sys.orig_argv, os.environ | AVX2 | {"LD_PRELOAD": str(library)})
    if not ctypes.c_bool.in_dll(ctypes.CDLL(library), "held_to_avx2"):
        print(
            "This CPU cannot hide AVX-512 from ONNX Runtime and OpenVINO, so they are left out.\n"
        )
        args.without += ["onnxruntime", "openvino"]


def read_arguments() -> Any:
    names = [*GROUPS, "drawn", "start"]
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("groups", nargs="*", help=f"of {', '.join(names)} (default: {', '.join(USUAL)})")
    add("--only", action="append", metavar="TEXT", help="the lines whose work has this text")
    add("--without", action="append", default=[], choices=[peer.__name__ for peer in r.NAMES])
    add("--avx2", action="store_true", help="hold clattn and the peers to AVX2")
    add("--build", type=Path, default=Path("build"))
    add("--rounds", type=int, default=5)
    add("--seed", type=int, default=0, help="of the shapes in the group `drawn`")
    add("--plot", type=Path, help="draw the table into this image")
    add("--verbose", action="store_true", help="print every peer's milliseconds to stderr")
    args = parser.parse_args()
    if unknown := set(args.groups) - set(names):
        parser.error(f"there is no group {unknown.pop()}")
    if args.rounds < 1:
        parser.error("--rounds must be at least 1")
    args.groups = args.groups or USUAL + ["gpu"] * (r.DEVICE == "cuda")
    groups = GROUPS | {"drawn": drawn_shapes(args.seed)}
    args.lines = {
        name: [x for x in groups[name] if any(text in str(x.work) for text in args.only or [""])]
        for name in args.groups
        if name != "start"
    }
    if args.only and not any(args.lines.values()):
        parser.error("no line of these groups matches --only")
    return args


def main() -> None:
    args = read_arguments()
    if args.avx2:
        hold_to_avx2(args)
    peaks: dict[str, Any] = {}
    rows: dict[str, list[Row]] = {}
    for name, lines in args.lines.items():
        if lines:
            peaks = raise_peaks(args.build, peaks)
            print(f"measuring {name}", file=sys.stderr)
            rows[name] = [measure(args, line) for line in lines]
    if rows:
        peaks["device"] += ", held to AVX2" * args.avx2
        print_table(rows, peaks)
    if "start" in args.groups and not args.only:
        seconds = start_seconds(args.build)
        missed = ", **missed**" * (seconds > 0.5)
        print(f"\n`clattn attend` on small arrays: {seconds:.2f} s (target 0.5{missed})")
    if args.plot and rows:
        from plots import draw

        draw(args.plot, rows, peaks)


if __name__ == "__main__":
    main()
