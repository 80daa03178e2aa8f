"""Word errors, speed and memory of whole runs on LibriSpeech utterances joined in name order."""

import argparse
import os
import re
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any
from unittest.mock import patch

import jiwer
import numpy as np
import soundfile

RATE = 16000
OUT_OF_THE_RACE = 1.3  # A peer this far behind the fastest one takes no more turns.
LARGE_GPU = {"CLATTN_KERNELS": "gpu", "CLATTN_PIECE_SCALE": "16"}


@dataclass
class Setting:
    program: str
    model: str
    samples: Any
    text: str
    folder: Path
    rounds: int
    other: str
    peers: str

    def recording(self, seconds: float | None = None) -> Path:
        path = self.folder / f"{seconds}.wav"
        count = int(seconds * RATE) if seconds else len(self.samples)
        if not path.exists():
            soundfile.write(path, np.resize(self.samples, count), RATE)
        return path

    def run(self, *arguments: object) -> tuple[str, float, float]:
        """Our whole process: its output, its seconds and its peak memory in MB."""
        peak, start = self.folder / "peak", time.perf_counter()
        command = ["time", "-f", "%M", "-o", peak, self.program, *arguments]
        text = subprocess.check_output([str(part) for part in command], text=True)
        return text.strip(), time.perf_counter() - start, int(peak.read_text()) * 1024 / 1e6

    def transcribe(self, path: Path, *options: str) -> tuple[str, float, float]:
        return self.run("transcribe", path, "--model", self.model, *options)

    def errors(self, text: str) -> str:
        """Case and punctuation do not count."""
        wanted, got = (re.sub(r"[^\w' ]", " ", words.lower()) for words in (self.text, text))
        return f"{100 * jiwer.wer(wanted, got):.2f}% word errors"


def timed(work: Callable[[], Any]) -> tuple[Any, float]:
    start = time.perf_counter()
    return work(), time.perf_counter() - start


def rivals(s: Setting) -> None:
    """Our whole process beside loaded peers, in turns. Targets against the fastest: 1.4 with
    Granite and 2.0 with wav2vec2; in f32, 1.15 times the fastest f32 one."""
    import recognisers

    runs: dict[str, Callable[[], str]] = {}
    for name, load in recognisers.for_model(s.model).items():
        if not re.search(s.peers, name):
            continue
        recognise = load()
        recognise(s.samples[: 15 * RATE])
        runs[name] = partial(recognise, s.samples)
    peers = list(runs)
    wide = [name for name in peers if name.endswith("f32")]
    contests = [("clattn", [], peers), ("clattn, f32", ["--precision=32"], wide)][: 1 + bool(wide)]
    for name, options, _ in contests:
        s.transcribe(s.recording(31), *options)
        runs[name] = partial(lambda given: s.transcribe(s.recording(), *given)[0], options)
    times: dict[str, list[float]] = {name: [] for name in runs}
    for _ in range(s.rounds):
        for name, run in runs.items():
            text, seconds = timed(run)
            times[name].append(seconds)
            print(f"{name}: {seconds:.1f} s, {s.errors(text)}", flush=True)
        for name in [name for name in peers if name in runs and name not in wide]:
            if min(times[name]) > OUT_OF_THE_RACE * min(min(times[peer]) for peer in peers):
                del runs[name]
    for ours, _, among in contests:
        best = min(set(among) & set(runs), key=lambda name: statistics.median(times[name]))
        ratio = statistics.median(np.divide(times[best], times[ours]))
        print(f"{ours}: {ratio:.2f} times as fast as {best}")


def embeddings(s: Setting, path: Path, *options: object) -> Any:
    s.run("encode", path, "--model", s.model, *options, "-o", s.folder / "e.npy")
    frames = np.load(s.folder / "e.npy")
    return frames / np.linalg.norm(frames, axis=1, keepdims=True)


def precisions(s: Setting) -> None:
    """Each frame's cosine with f32 over 60 s. Targets for the mean: 0.999 and 0.98."""
    for name, gain in ("loud", 1), ("60 dB quieter", 1e-3):
        path = s.folder / "scaled.wav"
        soundfile.write(path, gain * s.samples[: 60 * RATE], RATE, "FLOAT")
        wide, *narrow = (embeddings(s, path, "--precision", bits) for bits in (32, 16, 8))
        for bits, frames in zip((16, 8), narrow, strict=True):
            print(
                f"{name}, {bits} bits: mean cosine {(frames * wide).sum(1).mean():.6f}", flush=True
            )


def parity(s: Setting) -> None:
    """Granite's log-probabilities in f32 beside transformers'. Target: within 1e-3."""
    import torch
    import transformers

    processor = transformers.AutoProcessor.from_pretrained(s.model)
    model = transformers.AutoModelForCTC.from_pretrained(s.model, dtype=torch.float32)
    for seconds in 25, 300:
        path, output = s.recording(seconds), s.folder / "p.npy"
        inputs = processor(
            [soundfile.read(path, dtype="float32")[0]], sampling_rate=RATE, return_tensors="pt"
        )
        with torch.inference_mode():
            theirs = model(**inputs).logits[0].log_softmax(-1).numpy()
        s.run("encode", path, "--model", s.model, "--log-probs", "-o", output)
        text = processor.batch_decode(theirs.argmax(-1)[None], skip_special_tokens=True)[0]
        same = s.transcribe(path, "--precision=32", "--context=full")[0].split() == text.split()
        print(
            f"{seconds} s: within {np.abs(np.load(output) - theirs).max():.1e}, same text: {same}"
        )


def clips(s: Setting) -> None:
    """500 clips of 2 to 6 s, beside the long recording. Target: 0.9 of its rate."""
    random, folder = np.random.default_rng(0), s.folder / "clips"
    folder.mkdir()
    lengths = random.integers(2 * RATE, 6 * RATE, 500)
    for i, length in enumerate(lengths):
        start = random.integers(len(s.samples) - length)
        soundfile.write(folder / f"{i}.wav", s.samples[start : start + length], RATE)
    for path in folder / "0.wav", s.recording(31):
        s.transcribe(path)
    for turn in range(s.rounds):
        long = len(s.samples) / RATE / s.transcribe(s.recording())[1]
        corpus = ("--manifest", folder, "--out-dir", s.folder / f"out{turn}")
        short = lengths.sum() / RATE / s.run("transcribe", "--model", s.model, *corpus)[1]
        print(
            f"{long:.1f} times real time; in clips {short / long:.2f} of that",
            flush=True,
        )


def delays(s: Setting) -> None:
    """Word errors and time against the delay of live input."""
    for delay in (2, 4, 8):
        text, seconds, peak = s.transcribe(s.recording(), f"--delay={delay}")
        print(f"--delay {delay}: {s.errors(text)}, {seconds:.1f} s, {peak:.0f} MB", flush=True)


def cold(s: Setting) -> None:
    """The first run's time beyond the second's, with empty caches. Target: under 30 s."""
    caches = {name: str(s.folder / name) for name in ("CLATTN_CACHE_DIR", "POCL_CACHE_DIR")}
    with patch.dict(os.environ, caches):
        first, second = (s.transcribe(s.recording(31))[1] for _ in range(2))
    print(f"{first - second:.1f} s of compiling and checking")


def contexts(s: Setting) -> None:
    """Word errors and time against the context."""
    for options in "--context 2.5", "--context 5", "--context 10", "--context 20":
        text, seconds, peak = s.transcribe(s.recording(), *options.split())
        print(f"{options}: {s.errors(text)}, {seconds:.1f} s, {peak:.0f} MB", flush=True)


def closeness(s: Setting) -> None:
    """The cosine of each frame's embedding with its full-context one, over 120 s."""
    full = embeddings(s, s.recording(120), "--context", "full")
    for context in (2.5, 5, 10, 20):
        cosines = (embeddings(s, s.recording(120), "--context", context) * full).sum(1)
        print(f"--context {context}: mean {cosines.mean():.3f}, median {np.median(cosines):.3f}")


def memory(s: Setting) -> None:
    """Targets: under 550 MB for wav2vec2 and 900 for Granite, for 90 s and an hour alike."""
    s.transcribe(s.recording(31))
    for length in (90, 3600):
        _, seconds, peak = s.transcribe(s.recording(length))
        print(f"{length} s of audio: {peak:.0f} MB, {seconds:.1f} s", flush=True)


def features(s: Setting) -> None:
    """Targets: 1,500 times real time, and flat memory."""
    for kind in ("whisper", "kaldi"):
        for length in (1, 360, 3600):
            _, seconds, peak = s.run(
                "features", s.recording(length), "--kind", kind, "-o", s.folder / "f.npy"
            )
            if length > 1:
                print(f"{kind}, {length} s: {length / seconds:.0f} times real time, {peak:.0f} MB")


def whisper(s: Setting) -> None:
    """With a Whisper model, beside PyTorch's loaded encoder on ready features. Target: 1.2."""
    import torch
    import transformers

    encoder = transformers.WhisperModel.from_pretrained(s.model).encoder
    chunks = torch.randn(15, 1, encoder.config.num_mel_bins, 3000)
    command = ("--model", s.model, "-o", s.folder / "w.npy")
    s.run("encode", s.recording(31), *command)
    for _ in range(s.rounds):
        with torch.inference_mode():
            theirs = timed(lambda: [encoder(chunk) for chunk in chunks])[1]
        seconds = s.run("encode", s.recording(450), *command)[1]
        print(
            f"PyTorch {theirs:.2f} s, clattn {seconds:.2f} s: {theirs / seconds:.2f} times as fast"
        )


def trace(s: Setting) -> None:
    """An hour in a large GPU's shapes and pieces, counted and not computed. Targets: under 10 MB
    read back by transcribe and 50 MB by align, and work enqueued behind all but the last step."""
    library = Path(s.program).resolve().parent / "bench/libtrace.so"
    settings = LARGE_GPU | {"CLATTN_TRACE_DRY": "1"}
    settings["CLATTN_PRODUCT"] = "f32_gpu"  # On a CPU, CLBlast is given slices of a cache's size.
    (text := s.folder / "text.txt").write_text(s.text)
    for task, texts in ("transcribe", []), ("align", [str(text)]):
        print(task, flush=True)
        command = [s.program, task, str(s.recording(3600)), *texts, "--model", s.model]
        command += ["-o", str(s.folder / "out.json")]
        subprocess.check_call(command, env=os.environ | settings | {"LD_PRELOAD": str(library)})


def gpu_shapes(s: Setting) -> None:
    """Word errors with a large GPU's kernels, precision and pieces, beside the device's own. On a
    CPU this takes several times the audio's length, and Intel's runtime is the fastest driver."""
    own = s.transcribe(s.recording())[0]
    with patch.dict(os.environ, LARGE_GPU):
        shaped = s.transcribe(s.recording())[0]
    print(f"{len(s.text.split())} words: {s.errors(own)}, and as a GPU {s.errors(shaped)}")


def against(s: Setting) -> None:
    """This build beside the one of --other, in turns: 5 s of audio, and the whole recording."""
    other = replace(s, program=s.other)
    for seconds in 5, None:
        runs: list[list[tuple[str, float, float]]] = [[], []]
        for each in s, other:
            each.transcribe(s.recording(seconds or 31))
        for _ in range(s.rounds):
            for each, results in zip((s, other), runs, strict=True):
                results.append(each.transcribe(s.recording(seconds)))
        for each, results in zip((s, other), runs, strict=True):
            texts, times, peaks = zip(*results, strict=True)
            words = "" if seconds else f", {s.errors(texts[0])}"
            print(f"{each.program}: {statistics.median(times):.2f} s, {max(peaks):.0f} MB{words}")
        ratio = statistics.median(ours[1] / theirs[1] for ours, theirs in zip(*runs, strict=True))
        print(f"{ratio:.2f} of the other's time", flush=True)


def main() -> None:
    known = (
        rivals,
        precisions,
        parity,
        clips,
        delays,
        cold,
        contexts,
        closeness,
        memory,
        features,
        whisper,
        trace,
        gpu_shapes,
        against,
    )
    suites = {suite.__name__: suite for suite in known}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("suites", nargs="+", choices=suites)
    parser.add_argument("--model", required=True)
    parser.add_argument(
        "--data",
        type=Path,
        default=Path(os.environ.get("CLATTN_TEST_DATA", "."), "speech/test-other"),
    )
    parser.add_argument("--program", default="build/clattn")
    parser.add_argument("--other", help="for `against`: another build of the program")
    parser.add_argument("--peers", default="", help="for `rivals`: a pattern for those to run")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--utterances", type=int, help="only the first so many")
    args = parser.parse_args()
    files = sorted(args.data.rglob("*.flac"))[: args.utterances]
    if not files:
        parser.error(f"{args.data} has no FLAC files; give a LibriSpeech folder with --data")
    lines = [
        line for path in args.data.rglob("*.trans.txt") for line in path.read_text().splitlines()
    ]
    texts = dict(line.split(" ", 1) for line in lines)
    samples = np.concatenate([soundfile.read(path, dtype="float32")[0] for path in files])
    with tempfile.TemporaryDirectory() as folder:
        text = " ".join(texts[path.stem] for path in files)
        for name in args.suites:
            suites[name](
                Setting(
                    args.program,
                    args.model,
                    samples,
                    text,
                    Path(folder),
                    args.rounds,
                    args.other,
                    args.peers,
                )
            )


if __name__ == "__main__":
    main()
