"""Checks the inner loops that PoCL compiled for aarch64, in its cache folder, with llvm-mca.

Emulation gives no timings. So this finds each kernel's loops of a whole register tile, and fails if
one touches the stack, or if a model of the core gives it less than LEAST_SHARE of the rate that its
multiplications alone would have."""

import re
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

CORE = "neoverse-n2"
LEAST_SHARE = 0.9
TILE = 24  # Sums in a register tile.
WANTED = {("multiply", "sdot"), ("attend", "fmla")}


def innermost_loops(library: Path) -> Iterator[list[str]]:
    # With -D, it also decodes what was assembled from numbers.
    command = ["aarch64-linux-gnu-objdump", "-D", "-j", ".text", "--no-show-raw-insn", str(library)]
    listing = subprocess.check_output(command, text=True)
    block: dict[int, str] = {}
    for address, text in re.findall(r"^ +([0-9a-f]+):\t(.*?) *(?://.*)?$", listing, re.MULTILINE):
        branch = re.match(r"(?:b|b\.\w+|cbn?z|tbn?z)\t.*?\b([0-9a-f]+) <", text)
        if not branch:
            block[int(address, 16)] = text
            continue
        if (start := int(branch[1], 16)) in block:
            yield [line for at, line in block.items() if at >= start]
        block = {}


def cycles(lines: list[str]) -> float:
    command = ["llvm-mca-15", "-mtriple=aarch64", f"-mcpu={CORE}", "-iterations=100"]
    report = subprocess.check_output(command, input="\n".join(lines), text=True)
    return int(re.findall(r"Total Cycles: +(\d+)", report)[0]) / 100


def main() -> None:
    seen, faults = set(), 0
    for library in sorted(Path(sys.argv[1]).rglob("*.so")):
        for loop in innermost_loops(library) if library.stem in ("multiply", "attend") else ():
            by_lane = [line for line in loop if re.match(r"(sdot|fmla)\t.*\[\d\]$", line)]
            if len(by_lane) < TILE:
                continue
            name = by_lane[0].split()[0]
            products = [line for line in loop if line.startswith(name)]
            share = cycles(products) / cycles(loop)
            spills = sum(bool(re.match(r"st\w+\t[qdv]", line)) for line in loop)
            failed = share < LEAST_SHARE or spills > 0
            counts = f"{len(products)} {name} in {len(loop)} instructions, {spills} spills"
            print(f"{library.stem}: {counts}, {share:.0%} of their rate{': FAILED' * failed}")
            seen.add((library.stem, name))
            faults += failed
    if faults or WANTED - seen:
        sys.exit(f"{faults} loops fail, and these are missing: {sorted(WANTED - seen)}")


if __name__ == "__main__":
    main()
