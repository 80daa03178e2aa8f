"""Real models and features beside transformers and kaldi-native-fbank."""

import json
import subprocess
import sys

import jiwer
import kaldi_native_fbank as kaldi
import numpy as np
import pytest
import soundfile
import torch
import transformers as hf
from conftest import PROGRAM, ROOT, assert_close, clattn, model, result


def read(path):
    return soundfile.read(path, dtype="float32")[0]


@torch.no_grad()
def test_wav2vec2_matches_transformers(clips, data):
    folder = model("wav2vec2-base-960h")
    theirs = hf.Wav2Vec2ForCTC.from_pretrained(folder).eval()
    processor = hf.Wav2Vec2Processor.from_pretrained(folder)
    for path in (clips[0], sorted((data / "speech/train-clean-100").rglob("*.flac"))[1]):
        x = processor(read(path), sampling_rate=16000, return_tensors="pt").input_values
        hidden = theirs.wav2vec2(x).last_hidden_state[0]
        options = [path, "--model", folder, "--context", "full"]
        assert_close(result("encode", *options), hidden, 1e-3)
        text = processor.decode(theirs.lm_head(hidden).argmax(-1))
        assert len(text.split()) > 10
        assert clattn("transcribe", *options).stdout.split() == text.split()


def test_gpu_shapes_give_the_same_transcript(clips):
    command = ["transcribe", clips[1], "--model", model("wav2vec2-base-960h")]
    text = clattn(*command).stdout
    assert "YOUNG MAN" in text
    assert clattn(*command, env={"CLATTN_KERNELS": "gpu"}).stdout == text


def test_a_long_recording_keeps_its_words_and_times(data):
    files = sorted((data / "speech/test-other/1688").rglob("*.flac"))[:5]
    lines = next(files[0].parent.glob("*.txt")).read_text().splitlines()
    texts = dict(line.split(" ", 1) for line in lines)
    samples = np.concatenate([read(path) for path in files])
    assert len(samples) > 30 * 16000
    soundfile.write("long.wav", samples, 16000)
    command = ["transcribe", "long.wav", "--model", model("wav2vec2-base-960h")]
    ours = json.loads(clattn(*command, "--format", "json").stdout)
    assert jiwer.wer(" ".join(texts[path.stem] for path in files), ours["text"]) < 0.15
    assert 0 < len(samples) / 16000 - ours["words"][-1]["end"] < 1


def test_far_links_example(clips):
    folder = model("wav2vec2-base-960h")
    result("encode", clips[0], "--model", folder, "--layer", 0)
    subprocess.check_call([sys.executable, ROOT / "examples/far_links.py", "out.npy", "links.npy"])
    options = ["--model", folder, "--context", 2.5, "--graph", "links.npy"]
    assert "JOHN DASHWOOD" in clattn("transcribe", clips[0], *options).stdout


def test_live_words_come_before_the_input_ends(clips):
    command = [PROGRAM, "transcribe", "-", "--model", model("wav2vec2-base-960h")]
    with subprocess.Popen(["timeout", "100", *command], 0, stdin=-1, stdout=-1) as live:
        live.stdin.write(clips[0].read_bytes()[: 6 * 32000])
        live.stdin.flush()
        assert b"".join(live.stdout.read(1) for _ in range(4)) == b"AND "
        assert b"DASHWOOD" in live.communicate()[0]


@pytest.mark.parametrize("name", ["whisper-tiny", "whisper-base"])
@torch.no_grad()
def test_whisper_matches_transformers(clips, name):
    folder = model(name)
    mels = hf.WhisperFeatureExtractor()(read(clips[0]), sampling_rate=16000, return_tensors="pt")
    wanted = hf.WhisperModel.from_pretrained(folder).encoder(mels.input_features).last_hidden_state
    assert_close(result("encode", clips[0], "--model", folder), wanted[0, :355], 1e-3)
    clattn("transcribe", clips[0], "--model", folder, status=1, says="need a CTC model")


@pytest.mark.parametrize("mels, kaldi_mels", [(80, 80), (128, 40)])
def test_features(clips, mels, kaldi_mels):
    soundfile.write("noise.wav", np.random.randn(160000) / 8, 16000)
    for path in ("noise.wav", clips[0]):
        x = read(path)
        wanted = hf.WhisperFeatureExtractor(mels)(x, sampling_rate=16000).input_features[0].T
        assert_close(result("features", path, "--mels", mels), wanted[: len(x) // 160], 1e-3)
        options = kaldi.FbankOptions()
        options.frame_opts.dither, options.mel_opts.num_bins = 0, kaldi_mels
        bank = kaldi.OnlineFbank(options)
        bank.accept_waveform(16000, (32768 * x).tolist())
        wanted = np.stack([bank.get_frame(i) for i in range(bank.num_frames_ready)])
        ours = result("features", path, "--mels", kaldi_mels, "--kind", "kaldi")
        assert_close(ours, wanted, 1e-3)
