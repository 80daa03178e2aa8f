"""Compiles the GPU kernels for NVIDIA and AMD with no GPU, and fails if any spills registers."""

import re
import subprocess
import sys
import sysconfig
import tempfile
from concurrent.futures import ThreadPoolExecutor
from glob import glob
from os import cpu_count
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
CLANG = ["clang-15", "-cl-std=CL1.2", "-cl-denorms-are-zero", "-O3", "-S", f"-I{ROOT / 'cl'}"]


def run(*command: str) -> str:
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    if done.returncode:
        sys.exit(f"{' '.join(command)}\n{done.stderr}")
    return done.stdout + done.stderr


def most(pattern: str, text: str) -> int:
    """Over the kernels of a program."""
    return max(int(number) for number in re.findall(pattern, text))


def for_nvidia(target: str, source: list[str], items: int) -> tuple[int, int, int, str]:
    library = "/usr/lib/clc/nvptx64--nvidiacl.bc"
    ptxas = f"{sysconfig.get_path('purelib')}/nvidia/cu13/bin/ptxas"
    with tempfile.TemporaryDirectory() as folder:
        link = ["-Xclang", "-mlink-builtin-bitcode", "-Xclang", library]
        run(
            *CLANG,
            "--target=nvptx64-nvidia-nvcl",
            "-march=sm_80",
            *link,
            *source,
            f"-o{folder}/k.ptx",
        )
        log = run(ptxas, f"-arch={target}", "-v", f"{folder}/k.ptx", "-o", f"{folder}/k.cubin")
    registers, local = most(r"Used (\d+) reg", log), most(r"(\d+) bytes smem", log + "0 bytes smem")
    memory = (228 if target == "sm_90" else 164) * 1024
    groups = min(
        65536 // (-(-registers // 8) * 8 * items), memory // (local + 1024), 2048 // items, 32
    )
    return registers, local, most(r"(\d+) bytes spill stores", log), f"{groups * items // 32} warps"


def for_amd(target: str, source: list[str], _items: int) -> tuple[int, int, int, str]:
    libraries = f"--rocm-device-lib-path={glob('/usr/lib/*/amdgcn/bitcode')[0]}"
    text = run(*CLANG, "--target=amdgcn-amd-amdhsa", f"-mcpu={target}", libraries, *source, "-o-")
    registers, local = most(r"\.vgpr_count: +(\d+)", text), most(r"LDSByteSize: (\d+)", text)
    waves = min(int(count) for count in re.findall(r"Occupancy: (\d+)", text))
    return registers, local, 4 * most(r"\.vgpr_spill_count: +(\d+)", text), f"{waves} waves"


def compile_one(line: str) -> tuple[str, int]:
    target, label, items, file, *options = line.split()
    source = [str(ROOT / "cl" / file), f"-DGROUP_SIZE={items}", *options]
    build = for_nvidia if target.startswith("sm_") else for_amd
    registers, local, spilled, resident = build(target, source, int(items))
    return (
        f"| {label} | {target} | {items} | {registers} | {local} | {spilled} | {resident} |",
        spilled,
    )


def main() -> None:
    print("| Program | Target | Work-items | Registers | Local bytes | Spilled bytes | Occupancy |")
    print("|---" * 7 + "|")
    with ThreadPoolExecutor(cpu_count()) as pool:
        rows = list(
            pool.map(compile_one, run(str(ROOT / "build/tests/list_programs")).splitlines())
        )
    print("\n".join(row for row, _ in rows))
    if not rows or any(spilled for _, spilled in rows):
        sys.exit("a kernel spills registers")


if __name__ == "__main__":
    main()
