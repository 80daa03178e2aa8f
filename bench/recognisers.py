"""The fastest other ways to transcribe with our models on a CPU. Each takes a Hugging Face folder,
and returns a loaded function from 16 kHz samples to text. Conversions are kept in build/rivals."""

import itertools
import json
import os
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import peer_parakeet
import peer_whisper
import torch
import transformers

RATE = 16000
HOP = 320
PIECE = 1536  # Granite's feature frames in 30.72 s, which is three of its last layers' chunks.
CONVERTED = Path(__file__).resolve().parent.parent / "build/rivals"
Recogniser = Callable[[Any], str]


def converted(folder: str, suffix: str, convert: Callable[[Path], object]) -> Path:
    path = CONVERTED / (Path(folder).resolve().name + suffix)
    if not path.exists():
        CONVERTED.mkdir(parents=True, exist_ok=True)
        convert(unfinished := path.with_name("unfinished" + suffix))
        unfinished.rename(path)
    return path


def model_type(folder: str) -> str:
    return str(json.loads(Path(folder, "config.json").read_text())["model_type"])


def is_granite(folder: str) -> bool:
    return "granite" in model_type(folder)


class BestTokens(torch.nn.Module):
    """Granite, from a piece's features to each frame's best token."""

    def __init__(self, folder: str) -> None:
        super().__init__()
        options: Any = dict(dtype=torch.float32, attn_implementation="eager")
        self.model = transformers.AutoModelForCTC.from_pretrained(folder, **options)

    def forward(self, features: Any) -> Any:
        return self.model(input_features=features).logits.argmax(-1)


def onnx_file(folder: str, int8: bool) -> Path:
    def export(path: Path) -> None:
        options: Any = dict(input_names=["input"], opset_version=17, dynamo=False)
        if is_granite(folder):
            torch.onnx.export(
                BestTokens(folder).eval(), (torch.randn(1, PIECE, 320),), path, **options
            )
            return
        model = transformers.Wav2Vec2ForCTC.from_pretrained(folder, attn_implementation="eager")
        axes = {"input": {1: "length"}}
        torch.onnx.export(model, (torch.randn(1, RATE),), path, dynamic_axes=axes, **options)

    def quantise(path: Path) -> None:
        """With no VNNI, sums of 8-bit weights saturate. Convolutions are faster in f32."""
        from onnxruntime import quantization

        quantization.quantize_dynamic(
            onnx_file(folder, False),
            path,
            op_types_to_quantize=["MatMul"],
            weight_type=quantization.QuantType.QInt8,
            per_channel=True,
            reduce_range="vnni" not in Path("/proc/cpuinfo").read_text(),
        )

    return converted(folder, "-int8.onnx", quantise) if int8 else converted(folder, ".onnx", export)


def in_chunks(folder: str, logits: Callable[[Any], Any]) -> Recogniser:
    """Chunks of 15 s that lose 1 s on each side: faster than the usual 30 and 5, and worse."""
    vocabulary = json.loads(Path(folder, "vocab.json").read_text())
    letters = {number: letter.replace("|", " ") for letter, number in vocabulary.items()} | {0: ""}

    def recognise(samples: Any) -> str:
        tokens: list[int] = []
        for start in range(0, max(len(samples) - 2 * RATE, 1), 13 * RATE):
            chunk = samples[start : start + 15 * RATE]
            best = logits((chunk[None] - chunk.mean()) / np.sqrt(chunk.var() + np.float32(1e-7)))
            end = 14 * RATE // HOP if start + len(chunk) < len(samples) else None
            tokens += best[0, RATE // HOP * bool(start) : end].argmax(-1).tolist()
        return "".join(letters[token] for token, _ in itertools.groupby(tokens))

    return recognise


def in_pieces(folder: str, best_tokens: Callable[[Any], Any]) -> Recogniser:
    """Granite in pieces of 30.72 s. On a whole recording, a scale for each tensor ruins it."""
    processor = transformers.AutoProcessor.from_pretrained(folder)

    def recognise(samples: Any) -> str:
        features = processor(
            [samples], sampling_rate=RATE, return_tensors="pt"
        ).input_features.numpy()
        tokens: list[int] = []
        for start in range(0, features.shape[1], PIECE):
            piece = features[:, start : start + PIECE]
            filled = np.pad(piece, ((0, 0), (0, PIECE - piece.shape[1]), (0, 0)), "edge")
            tokens += best_tokens(filled)[0, : piece.shape[1] // 4].tolist()
        return str(processor.batch_decode([tokens], skip_special_tokens=True)[0])

    return recognise


def through(folder: str, network: Callable[[Any], Any]) -> Recogniser:
    return (in_pieces if is_granite(folder) else in_chunks)(folder, network)


def onnx_runtime(folder: str, int8: bool) -> Recogniser:
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = os.cpu_count()
    session = onnxruntime.InferenceSession(onnx_file(folder, int8), options)
    return through(folder, lambda chunk: session.run(None, {"input": chunk})[0])


def in_open_vino(path: Path, f32: bool = False) -> Callable[[Any], Any]:
    """Unless it is held to f32, it computes in bf16 where the CPU has that."""
    sys.modules["openvino.tools.ovc"] = None  # type: ignore[assignment]  # It sends telemetry.
    import openvino

    options: Any = {"INFERENCE_NUM_THREADS": os.cpu_count(), "ENABLE_HYPER_THREADING": True}
    options |= {"INFERENCE_PRECISION_HINT": "f32"} if f32 else {}
    model = openvino.Core().compile_model(path, "CPU", options)
    return lambda chunk: model(chunk)[0]


def open_vino(folder: str, int8: bool, f32: bool) -> Recogniser:
    return through(folder, in_open_vino(onnx_file(folder, int8), f32))


def granite_in_transformers(folder: str) -> Recogniser:
    """In f32. PyTorch's dynamic int8 scales whole tensors, which ruins a long recording."""
    processor = transformers.AutoProcessor.from_pretrained(folder)
    model = transformers.AutoModelForCTC.from_pretrained(folder, dtype=torch.float32)

    def recognise(samples: Any) -> str:
        tokens = model.generate(**processor([samples], sampling_rate=RATE, return_tensors="pt"))
        return str(processor.batch_decode(tokens, skip_special_tokens=True)[0])

    return recognise


def ggml_name(name: str) -> str:
    parts = {
        "encoder": "enc",
        "layers": "blocks",
        "out": "ctc_proj",
        "out_mid": "ctc_bypass",
        "self_attn": "attn",
        "norm_self_att": "norm_attn",
        "o_proj": "out",
        "q_proj": "q",
        "k_proj": "kv",
        "depthwise_conv": "depthwise",
        "norm": "bn",
    }
    name = name.replace("feed_forward", "ff").replace("pointwise_lin", "pointwise")
    return ".".join(parts.get(part, part) for part in name.split("."))


def describe_granite(writer: Any, folder: str) -> None:
    c = json.loads(Path(folder, "config.json").read_text())["encoder_config"]
    encoder = {
        "n_layers": c["num_hidden_layers"],
        "self_cond_layer": c["num_hidden_layers"] // 2,
        "hidden": c["hidden_size"],
        "intermediate": c["intermediate_size"],
        "n_heads": c["num_attention_heads"],
        "input_dim": 4 * c["num_mel_bins"],
        "output_dim": c["vocab_size"],
        "conv_expansion": c["conv_expansion_factor"],
        "max_pos_emb": c["max_position_embeddings"],
    } | {key: c[key] for key in ("head_dim", "conv_kernel_size", "context_size")}
    for key, size in encoder.items():
        writer.add_uint32(f"stt.granite5_ctc.encoder.{key}", size)
    writer.add_array("stt.granite5_ctc.encoder.subsample_layers", c["subsample_layers"])
    writer.add_uint32("stt.granite5_ctc.blank_id", 0)
    front = json.loads(Path(folder, "processor_config.json").read_text())["feature_extractor"]
    front |= {"sample_rate": RATE, "num_mels": c["num_mel_bins"], "stack_factor": 2}
    for (
        key
    ) in "sample_rate num_mels n_fft win_length hop_length delta_win_length stack_factor".split():
        writer.add_uint32(f"stt.frontend.{key}", front[key])
    for key, text in ("type", "mel"), ("window", "hann_periodic"), ("normalize", "per_utterance"):
        writer.add_string(f"stt.frontend.{key}", text)
    writer.add_float32("stt.frontend.dither", 0)
    writer.add_float32("stt.frontend.logmel_floor_db", front["logmel_floor_db"])
    tokens = json.loads(Path(folder, "tokenizer.json").read_text())["model"]["vocab"]
    writer.add_tokenizer_model("bpe")
    writer.add_token_list(sorted(tokens, key=tokens.get))


def write_gguf(folder: str, path: Path) -> None:
    import gguf
    from safetensors.torch import load_file

    writer, q8 = gguf.GGUFWriter(path, "granite_speech5_ctc"), gguf.GGMLQuantizationType.Q8_0
    describe_granite(writer, folder)
    tensors = load_file(Path(folder, "model.safetensors"))
    for name, tensor in tensors.items():
        if "k_proj" in name:
            tensor = torch.cat([tensor, tensors[name.replace("k_proj", "v_proj")]])
        values = tensor.float().numpy()
        if values.ndim == 2 and "v_proj" not in name:
            writer.add_tensor(ggml_name(name), gguf.quants.quantize(values, q8), raw_dtype=q8)
        elif values.ndim in (1, 3):
            writer.add_tensor(ggml_name(name), values)
    mels = transformers.AutoFeatureExtractor.from_pretrained(folder).mel_filters
    writer.add_tensor("frontend.mel_filterbank", mels.mel_scale.fb.T.contiguous().numpy())
    writer.add_tensor("frontend.window", mels.spectrogram.window.numpy())
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


def granite_in_transcribe_cpp(folder: str) -> Recogniser:
    import transcribe_cpp

    model = transcribe_cpp.Model(converted(folder, "-q8.gguf", partial(write_gguf, folder)))
    session = model.session(n_threads=os.cpu_count())
    return lambda samples: str(session.run(samples).text)


def for_model(folder: str) -> dict[str, Callable[[], Recogniser]]:
    """Those that compute in f32 have it at the end of their names."""
    if model_type(folder) == "whisper":
        return {"faster-whisper, int8": partial(peer_whisper.load, Path(folder))}
    if "parakeet" in model_type(folder):
        return {
            "ONNX Runtime, int8": lambda: peer_parakeet.Peer(folder).transcribe,
            "OpenVINO, int8": lambda: peer_parakeet.Peer(folder, in_open_vino).transcribe,
        }
    if is_granite(folder):  # OpenVINO crashes on its f32 export.
        return {
            "ONNX Runtime, int8": partial(onnx_runtime, folder, True),
            "OpenVINO, int8": partial(open_vino, folder, True, False),
            "transformers, f32": partial(granite_in_transformers, folder),
            "transcribe.cpp, Q8_0": partial(granite_in_transcribe_cpp, folder),
        }
    peers: dict[str, Callable[[], Recogniser]] = {
        "ONNX Runtime, int8": partial(onnx_runtime, folder, True),
        "OpenVINO, int8": partial(open_vino, folder, True, False),
        "ONNX Runtime, f32": partial(onnx_runtime, folder, False),
        "OpenVINO, f32": partial(open_vino, folder, False, True),
    }
    if "bf16" in Path("/proc/cpuinfo").read_text():
        peers["OpenVINO, bf16"] = partial(open_vino, folder, False, False)
    return peers
