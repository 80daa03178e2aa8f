"""Word errors, speed and memory of whole runs on LibriSpeech utterances joined in name order."""

import argparse
import os
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import jiwer
import numpy as np
import soundfile

RATE = 16000


@dataclass
class Setting:
    program: str
    model: str
    samples: Any
    text: str
    folder: Path
    rounds: int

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
        return f"{100 * jiwer.wer(self.text, text):.2f}% word errors"


def timed(work: Callable[[], Any]) -> tuple[Any, float]:
    start = time.perf_counter()
    return work(), time.perf_counter() - start


def pipeline(s: Setting) -> None:
    """Beside transformers' chunked pipeline. Targets: 2.5 times as fast, errors within 0.5."""
    import transformers

    recognise: Any = transformers.pipeline(
        "automatic-speech-recognition", model=s.model, device="cpu"
    )
    s.transcribe(s.recording(31))
    ratios = []
    for _ in range(s.rounds):
        theirs, their_time = timed(
            lambda: recognise(s.samples, chunk_length_s=30, stride_length_s=5)
        )
        text, seconds, peak = s.transcribe(s.recording())
        ratios.append(their_time / seconds)
        print(f"pipeline: {their_time:.1f} s, {s.errors(theirs['text'])}")
        print(f"clattn: {seconds:.1f} s, {s.errors(text)}, {peak:.0f} MB", flush=True)
    print(f"{statistics.median(ratios):.2f} times as fast")


def contexts(s: Setting) -> None:
    """Word errors and time against the context and the delay."""
    for options in (
        "--context 2.5",
        "--context 5",
        "--context 10",
        "--context 20",
        "--delay 2",
        "--delay 4",
        "--delay 8",
    ):
        text, seconds, peak = s.transcribe(s.recording(), *options.split())
        print(f"{options}: {s.errors(text)}, {seconds:.1f} s, {peak:.0f} MB", flush=True)


def closeness(s: Setting) -> None:
    """The cosine of each frame's embedding with its full-context one, over 120 s."""

    def embed(context: object) -> Any:
        output = s.folder / "e.npy"
        s.run("encode", s.recording(120), "--model", s.model, "--context", context, "-o", output)
        frames = np.load(output)
        return frames / np.linalg.norm(frames, axis=1, keepdims=True)

    full = embed("full")
    for context in (2.5, 5, 10, 20):
        cosines = (embed(context) * full).sum(1)
        print(f"--context {context}: mean {cosines.mean():.3f}, median {np.median(cosines):.3f}")


def memory(s: Setting) -> None:
    """Targets: under 1,200 MB, and an hour within 5% of 90 seconds."""
    s.transcribe(s.recording(31))
    for length in (90, 3600):
        _, seconds, peak = s.transcribe(s.recording(length))
        print(f"{length} s of audio: {peak:.0f} MB, {seconds:.1f} s", flush=True)


def features(s: Setting) -> None:
    """Targets: 1,000 times real time, and flat memory."""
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


def main() -> None:
    known = (pipeline, contexts, closeness, memory, features, whisper)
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
    parser.add_argument("--rounds", type=int, default=3)
    args = parser.parse_args()
    files = sorted(args.data.rglob("*.flac"))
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
                Setting(args.program, args.model, samples, text, Path(folder), args.rounds)
            )


if __name__ == "__main__":
    main()
