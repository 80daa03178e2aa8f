"""Whisper's fastest peer on a CPU: faster-whisper in int8, batched and greedy, behind its voice
detector. For each recording, this prints a line of JSON with the text, the seconds that the loaded
model took, and the process's peak memory. Conversions are kept in build/rivals."""

import argparse
import json
import multiprocessing
import os
import resource
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

CONVERTED = Path(__file__).resolve().parent.parent / "build/rivals"


def convert(folder: Path, target: Path) -> None:
    from ctranslate2.converters import TransformersConverter

    unfinished = target.with_name("unfinished-ct2")
    files = ["tokenizer.json", "preprocessor_config.json"]
    converter = TransformersConverter(str(folder), copy_files=files)
    converter.convert(str(unfinished), quantization="int8", force=True)
    unfinished.rename(target)


def converted(folder: Path) -> Path:
    """Another process converts, so that its memory is not counted."""
    target = CONVERTED / f"{folder.resolve().name}-ct2"
    if not target.exists():
        process = multiprocessing.Process(target=convert, args=(folder, target))
        CONVERTED.mkdir(parents=True, exist_ok=True)
        process.start()
        process.join()
    return target


def load(folder: Path, language: str | None = None) -> Callable[[Any], str]:
    path = converted(folder)

    import faster_whisper

    threads = os.cpu_count() or 1
    model = faster_whisper.WhisperModel(str(path), "cpu", compute_type="int8", cpu_threads=threads)
    pipeline = faster_whisper.BatchedInferencePipeline(model)

    def recognise(samples: Any) -> str:
        segments, _ = pipeline.transcribe(samples, language=language, beam_size=1)
        return " ".join(segment.text.strip() for segment in segments)

    return recognise


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", type=Path, help="a Hugging Face folder")
    parser.add_argument("recordings", nargs="*")
    parser.add_argument("--language", help="default: detected")
    args = parser.parse_args()
    recognise = load(args.model, args.language)

    import faster_whisper

    for recording in args.recordings:
        samples = faster_whisper.decode_audio(recording)
        start = time.perf_counter()
        text = recognise(samples)
        result = {
            "recording": recording,
            "seconds": round(time.perf_counter() - start, 2),
            "peak_mb": resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024,
            "text": text,
        }
        print(json.dumps(result, ensure_ascii=False), flush=True)


if __name__ == "__main__":
    main()
