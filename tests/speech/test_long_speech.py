"""The default model on long and awkward speech: no word is lost, and none is made of silence."""

import json
import os
import re
from pathlib import Path

import jiwer
import numpy as np
import pytest
import soundfile
from conftest import clattn, ffmpeg, model, required

RATE = 16000
SAID = (
    "you don't mean that you thought me so silly "
    "his father dying in miserable circumstances why it might have been in the workhouse"
)


def read(path):
    return np.frombuffer(ffmpeg(f"-i {path} -ar {RATE} -ac 1 -f f32le -"), "f4")


def plain(text):
    return " ".join(re.sub(r"[^\w' ]", " ", text.lower().replace("’", "'")).split())


def zeros(seconds):
    return np.zeros(int(seconds * RATE))


def awkward_recordings(data):
    random = np.random.default_rng(0)
    chapter = data / "speech/test-other/1688/142285"
    a, b, c = (read(chapter / f"1688-142285-000{i}.flac") for i in (2, 8, 9))
    speech = np.concatenate([a, zeros(0.5), b, zeros(3), c])
    quiet = speech / abs(speech).max() * 10 ** (-50 / 20)
    beep = 0.9 * np.sin(2 * np.pi * 1000 * np.arange(RATE // 2) / RATE)
    bang = random.standard_normal(RATE // 4) * np.exp(-np.arange(RATE // 4) / 800) / 2
    notes, ticks = [262, 330, 392, 523] * 3, np.arange(RATE // 2)
    japanese = read(data / "languages/leopard-ja.flac")
    return {
        "usual": [speech],
        "beep soon": [quiet, zeros(1), beep],
        "beep later": [quiet, zeros(15), beep],
        "bang before": [bang, zeros(0.7), quiet],
        "range of int16": [speech * 32768],
        "after noise": [random.standard_normal(3 * RATE) / 50, speech],
        "0.5 s of zeros": [zeros(0.5)],
        "3 s of zeros": [zeros(3)],
        "35 s of zeros": [zeros(35)],
        "an offset": [zeros(10) + 0.25],
        "noise": [random.standard_normal(20 * RATE) / 20],
        "hum": [np.sin(2 * np.pi * 50 * np.arange(10 * RATE) / RATE) / 10],
        "tune": [np.sin(hz / RATE * 2 * np.pi * ticks) * np.exp(-ticks / 1600) / 4 for hz in notes],
        "meeting": [read(data / "conversations/tst00.flac")],
        "korean": [read(data / "languages/leopard-ko.flac")],
        "japanese": [japanese, zeros(8), japanese],
    }


@pytest.fixture(scope="module")
def heard(tmp_path_factory):
    """Each recording's transcript and its true text, if that is known, from one run."""
    data = required(Path(os.environ.get("CLATTN_TEST_DATA", "/unset")), "set CLATTN_TEST_DATA")
    folder, recordings, texts = tmp_path_factory.mktemp("in"), awkward_recordings(data), {}
    for language in "en", "fr":
        files = sorted(data.glob(f"languages/fleurs-{language}-*.ogg"))
        recordings[language] = [read(path) for path in files]
        texts[language] = " ".join(path.with_suffix(".txt").read_text() for path in files)
    files = sorted(data.glob("speech/test-other/*/*/*.flac"))[::4]
    lines = "".join(path.read_text() for path in data.glob("speech/test-other/*/*/*.txt"))
    known = dict(line.split(" ", 1) for line in lines.splitlines())
    recordings["test-other"] = [read(path) for path in files]
    texts["test-other"] = " ".join(known[path.stem] for path in files)
    for name, parts in recordings.items():
        soundfile.write(folder / f"{name}.wav", np.concatenate(parts), RATE, "FLOAT")
    out = tmp_path_factory.mktemp("out")
    run = clattn(
        "transcribe",
        "--manifest",
        folder,
        "--out-dir",
        out,
        "--format",
        "json",
        "--model",
        model("granite"),
    )
    return {
        name: json.loads((out / f"{name}.json").read_text())
        | {
            "true": texts.get(name),
            "warnings": [w for w in run.stderr.splitlines() if f"{name}.wav" in w],
        }
        for name in recordings
    }


@pytest.mark.parametrize("name, most", [("test-other", 0.05), ("en", 0.07), ("fr", 0.10)])
def test_joined_sentences_keep_their_words_at_8_bits(heard, name, most):
    """As one recording in transformers, the last two have 14% and 28%."""
    errors = jiwer.wer(plain(heard[name]["true"]), plain(heard[name]["text"]))
    print(f"{100 * errors:.1f}% word errors")
    assert errors <= most and not heard[name]["warnings"]


@pytest.mark.parametrize(
    "name", ["usual", "beep soon", "beep later", "bang before", "range of int16", "after noise"]
)
def test_level_and_other_sounds_change_no_word(heard, name):
    assert plain(heard[name]["text"]) == SAID and heard[name]["text"][0] == "Y"
    assert len(heard[name]["words"]) == len(SAID.split())


@pytest.mark.parametrize(
    "name", ["0.5 s of zeros", "3 s of zeros", "35 s of zeros", "an offset", "noise", "hum"]
)
def test_no_speech_gives_nothing(heard, name):
    assert heard[name]["text"] == "" and heard[name]["words"] == []
    assert name == "an offset" or not heard[name]["warnings"]


def test_sound_that_gives_no_words_gives_a_warning(heard):
    (warning,) = heard["tune"]["warnings"]
    assert heard["tune"]["text"] == "" and "finds no words" in warning


def test_a_lively_meeting_is_cut_until_it_gives_words(heard):
    assert len(heard["meeting"]["words"]) >= 30
    assert "what do we need to talk about" in plain(heard["meeting"]["text"])


def test_a_language_that_the_model_lacks_gives_a_warning(heard):
    (warning,) = heard["korean"]["warnings"]
    assert "en fr de es pt it ja" in warning
    assert not heard["japanese"]["warnings"]


def test_japanese_sentences_keep_their_own_times(heard, data):
    length = soundfile.info(data / "languages/leopard-ja.flac").duration
    words = heard["japanese"]["words"]
    first = [word for word in words if word["end"] < length + 0.5]
    second = [word for word in words if word["start"] > length + 7.5]
    assert len(first) == len(second) == len(words) / 2 > 5


def test_a_muted_channel_gives_nothing_beside_one_that_speaks(clips):
    speech = read(clips[1])
    soundfile.write("two.wav", np.stack([speech, 0 * speech], 1), RATE)
    command = ["transcribe", "two.wav", "--model", model("granite"), "--channel"]
    assert "young man" in clattn(*command, 0).stdout and clattn(*command, 1).stdout.strip() == ""
