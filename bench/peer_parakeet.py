"""Parakeet TDT on ONNX Runtime in int8, the fastest other way to run it on a CPU that we know.

    python bench/peer_parakeet.py MODEL_FOLDER [AUDIO ...]

For each 16 kHz mono file, it prints a line of JSON with the text, and the seconds that the loaded
peer took. The first run converts the model, which takes minutes, and keeps it in build/peers.
"""

import json
import os
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime
import soundfile
import torch
import transformers as hf
from onnxruntime.quantization import QuantType, quantize_dynamic

CONVERTED = Path(__file__).resolve().parent.parent / "build" / "peers"
RATE = 16000
HOP = 160  # Samples in a step of the search for pauses.


class Traced(torch.nn.Module):
    """A function of a module, in the form that the exporter takes."""

    def __init__(self, module: torch.nn.Module, function: Callable[..., Any]) -> None:
        super().__init__()
        self.module, self.function = module, function

    def forward(self, *inputs: torch.Tensor) -> Any:
        return self.function(self.module, *inputs)


def encode(model: Any, mels: torch.Tensor) -> Any:
    return model.get_audio_features(mels).pooler_output


def predict(decoder: Any, token: torch.Tensor, hidden: torch.Tensor, cell: torch.Tensor) -> Any:
    output, state = decoder.lstm(decoder.embedding(token), (hidden, cell))
    return decoder.decoder_projector(output), *state


def join(joint: Any, x: torch.Tensor) -> Any:
    return joint.head(x.relu())


def pointwise(convolution: Any, x: torch.Tensor) -> Any:
    """As a product, which ONNX Runtime can run in int8 at full speed."""
    y = x.transpose(1, 2) @ convolution.weight.squeeze(2).T
    return (y if convolution.bias is None else y + convolution.bias).transpose(1, 2)


def export(part: Traced, inputs: dict[str, torch.Tensor], path: Path) -> None:
    with tempfile.TemporaryDirectory(dir=path.parent) as scratch:
        wide, narrow = f"{scratch}/f32.onnx", Path(scratch, "int8.onnx")
        axes = {"mels": [1]} if "mels" in inputs else None
        options: Any = dict(input_names=list(inputs), dynamic_axes=axes, opset_version=17)
        torch.onnx.export(part.eval(), tuple(inputs.values()), wide, dynamo=False, **options)
        quantize_dynamic(
            wide,
            narrow,
            op_types_to_quantize=["MatMul", "LSTM"],
            per_channel=True,
            reduce_range="vnni" not in Path("/proc/cpuinfo").read_text(),  # Or sums overflow.
            weight_type=QuantType.QInt8,
        )
        narrow.rename(path)


@torch.no_grad()
def convert(folder: str, to: Path) -> None:
    model = hf.ParakeetForTDT.from_pretrained(folder, attn_implementation="eager")
    config = model.config
    for block in model.encoder.layers:
        block.conv.pointwise_conv1 = Traced(block.conv.pointwise_conv1, pointwise)
        block.conv.pointwise_conv2 = Traced(block.conv.pointwise_conv2, pointwise)
    hidden, cell = torch.zeros(2, config.num_decoder_layers, 1, config.decoder_hidden_size)
    step = {"token": torch.tensor([[config.blank_token_id]]), "hidden": hidden, "cell": cell}
    mels = torch.randn(1, 64, config.encoder_config.num_mel_bins)
    to.mkdir(parents=True, exist_ok=True)
    export(Traced(model.decoder, predict), step, to / "predictor.onnx")
    export(Traced(model.joint, join), {"x": hidden[:1]}, to / "joint.onnx")
    export(Traced(model, encode), {"mels": mels}, to / "encoder.onnx")


def open_session(path: Path, threads: int) -> Any:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    return onnxruntime.InferenceSession(path, options)


def cut_at_pauses(samples: np.ndarray) -> Iterator[np.ndarray]:
    """Clips of 10 to 30 s, each ending in the quietest 0.3 s that it can."""
    while len(samples) > 30 * RATE:
        energy = np.square(samples[: 30 * RATE]).reshape(-1, HOP).sum(1)
        around = np.convolve(energy, np.ones(30), "same")
        end = HOP * (1000 + int(around[1000:2900].argmin()))
        yield samples[:end]
        samples = samples[end:]
    yield samples


def in_onnx_runtime(path: Path) -> Callable[[Any], Any]:
    session = open_session(path, os.cpu_count() or 1)
    return lambda mels: session.run(None, {"mels": mels})[0]


class Peer:
    def __init__(self, folder: str, open_encoder: Callable[[Path], Any] = in_onnx_runtime) -> None:
        converted = CONVERTED / f"onnx-{Path(folder).resolve().name}"
        if not (converted / "encoder.onnx").exists():
            convert(folder, converted)
        self.config = hf.AutoConfig.from_pretrained(folder)
        self.processor = hf.AutoProcessor.from_pretrained(folder)
        self.encoder = open_encoder(converted / "encoder.onnx")
        self.predictor = open_session(converted / "predictor.onnx", 1)
        self.joint = open_session(converted / "joint.onnx", 1)

    def predict(self, token: int, hidden: np.ndarray, cell: np.ndarray) -> Any:
        inputs = {"token": np.array([[token]]), "hidden": hidden, "cell": cell}
        return self.predictor.run(None, inputs)

    def search(self, frames: np.ndarray) -> Iterator[int]:
        config = self.config
        zeros = np.zeros((config.num_decoder_layers, 1, config.decoder_hidden_size), np.float32)
        prediction, *state = self.predict(config.blank_token_id, zeros, zeros)
        frame = emitted_here = 0
        while frame < len(frames):
            logits = self.joint.run(None, {"x": prediction + frames[frame]})[0].ravel()
            token, duration = (int(x.argmax()) for x in np.split(logits, [config.vocab_size]))
            if token != config.blank_token_id:
                yield token
                prediction, *state = self.predict(token, *state)
                emitted_here += 1
            must_move = (
                token == config.blank_token_id or emitted_here == config.max_symbols_per_step
            )
            step = max(config.durations[duration], must_move)
            frame, emitted_here = frame + step, 0 if step else emitted_here

    def transcribe(self, samples: np.ndarray) -> str:
        texts = []
        for clip in cut_at_pauses(samples):
            mels = self.processor([clip], sampling_rate=RATE, return_tensors="pt").input_features
            frames = self.encoder(mels.numpy())[0]
            texts.append(self.processor.tokenizer.backend_tokenizer.decode([*self.search(frames)]))
        return " ".join(texts)


def main() -> None:
    peer = Peer(sys.argv[1])
    for path in sys.argv[2:]:
        samples, rate = soundfile.read(path, dtype="float32")
        assert rate == RATE and samples.ndim == 1, f"{path} is not 16 kHz mono"
        start = time.perf_counter()
        text = peer.transcribe(samples)
        seconds = time.perf_counter() - start
        print(json.dumps({"audio": path, "seconds": seconds, "text": text}), flush=True)


if __name__ == "__main__":
    main()
