"""`clattn attend` and `clattn layer` beside PyTorch, and their files."""

import json
import subprocess
from pathlib import Path

import numpy as np
import pytest
import torch
from conftest import assert_close, attend, clattn, refused, result, saved
from safetensors.torch import save_file
from torch.nn.functional import scaled_dot_product_attention as sdpa

I, J = torch.arange(48)[:, None], torch.arange(48)  # noqa: E741
QKV = ("attend", "q.npy", "k.npy", "v.npy")


def normal(*shape):
    return torch.tensor(np.random.randn(*shape), dtype=torch.float32, requires_grad=True)


@pytest.mark.parametrize(
    "options, seen",
    [
        ("--causal --query-offset 3", J <= I + 3),
        ("--window 5,2 --global 2", (J >= I - 5) & (J <= I + 2) | (I < 2) | (J < 2)),
        ("--chunk 10", J // 10 <= I // 10),
        ("--grid 6x8 --radius 1", (abs(I // 8 - J // 8) <= 1) & (abs(I % 8 - J % 8) <= 1)),
        ("--kv-lengths 40 --window 9", (J < 40) & (abs(I - J) <= 9)),
        ("--query-starts 0,20,48", (I < 20) == (J < 20)),
    ],
)
def test_masks_and_gradients_match_autograd(options, seen):
    inputs, d_out = [normal(4, 48, 16), normal(2, 48, 16), normal(2, 48, 12)], normal(4, 48, 12)
    wanted = sdpa(*inputs, seen, enable_gqa=True)
    ours = attend(*inputs, *options.split(), "--grad", saved("do", d_out), "--lse", "lse.npy")
    assert_close(ours, wanted, 1e-5)
    for name, gradient in zip("qkv", torch.autograd.grad(wanted, inputs, d_out), strict=True):
        assert_close(np.load(f"out.d{name}.npy"), gradient, 1e-4)
    scores = inputs[0] @ inputs[1].repeat_interleave(2, 0).mT / 4
    assert_close(np.load("lse.npy"), scores.masked_fill(~seen, -torch.inf).logsumexp(-1), 1e-5)


def test_bias_mask_and_alibi_broadcast():
    x, bias, seen = normal(2, 3, 48, 16), normal(48), normal(3, 48, 48) > -1
    alibi = torch.tensor([2**-4, 2**-8, 2**-2])[:, None, None] * abs(I - J)
    wanted = sdpa(x, x, x, torch.where(seen, bias - alibi, -torch.inf), scale=0.1)
    options = ["--bias", saved("b", bias), "--mask", saved("m", seen), "--alibi", "--scale", 0.1]
    assert_close(attend(x, x, x, *options), wanted, 1e-5)


@pytest.mark.parametrize("dtype, order", [("<f8", "F"), (">f4", "C"), ("<f2", "C"), (">i2", "F")])
def test_arrays_as_numpy_stores_them(dtype, order):
    x = np.asarray(np.random.randint(-2, 3, (2, 9, 5)), dtype, order)
    ours, exact = attend(x, x, x), torch.tensor(x.astype(float))
    assert ours.itemsize == (4 if "i" in dtype else x.itemsize)
    assert_close(ours, sdpa(exact, exact, exact), 2e-3 if dtype == "<f2" else 1e-5)


def test_layer_matches_pytorch():
    theirs, x = torch.nn.MultiheadAttention(24, 3, batch_first=True), normal(2, 48, 24)
    weights = {"out_proj.weight": theirs.out_proj.weight.detach()}
    for name, weight in zip("qkv", theirs.in_proj_weight.detach().chunk(3), strict=True):
        weights[f"{name}_proj.weight"] = weight.clone()
    save_file(weights, "w.safetensors")
    command = ["layer", saved("x", x), "--weights", "w.safetensors", "--heads"]
    wanted = theirs(x, x, x, attn_mask=J > I)[0]
    assert_close(result(*command, 3, "--causal"), wanted, 1e-5)
    assert_close(result(*command, 3, "--causal", "--pool", "mean"), wanted.mean(1), 1e-5)
    refused(*command, 5, says="do not divide into 5 heads")


def test_heatmap_shows_the_mask():
    attend(*[normal(1500, 16)] * 3, "--causal", "--heatmap", "map.png")
    decode = "ffmpeg -v error -i map.png -f rawvideo -pix_fmt gray -"
    image = np.frombuffer(subprocess.check_output(decode.split()), np.uint8).reshape(576, 700)
    assert image[100, 500] == 0 < image[500, 100] < image[400, 84 + 368]


EDGE_FILES = {
    "plain": "0 1\n2 1\n1 0\n",
    "spreadsheet": '\ufeffMy graph\r\n"Target";"Source"\r\n;\r\n1;0\r\n1;2\r\n0;1',
    "pandas": ",a,b\n0,0,1\n1,2,1\n2,1,0\n",
    "savetxt": "# edges\n0.0e+00\t1.0e+00\n\n2.0e+00 1.0e+00\n1.0e+00 ,  0.0e+00\n",
    "market": "%%matrixmarket matrix coordinate real general\n%\n3 3 3\n2 1 .5\n2 3 1\n1 2 1\n",
}


@pytest.mark.parametrize("name", EDGE_FILES)
def test_edge_files(name):
    Path("edges").write_text(EDGE_FILES[name], newline="")
    q, v = np.zeros((3, 1)), np.array([[1.0], [4], [9]])
    assert attend(q, q, v, "--graph", "edges").ravel().tolist() == [4, 5, 0]


@pytest.mark.parametrize(
    "text, says",
    [
        ("0 1\n1 7\n", "edges, line 2: the node 7 is not from 0 to 2"),
        ("0 1\n\n1 x\n", "edges, line 3: 'x' is not a whole number"),
        ("a,b\n#N/A,1\n", "edges, line 2: '#N/A' is not a whole number"),
        ("a,b\nabout 0,1\n", "edges, line 2: 'about' is not a whole number"),
        ("ID,u,v\n0,1,2\n", "edges, line 1: it is unclear which columns hold the nodes"),
        ("2\n", "edges, line 1: '2' is not followed"),
        ("%%MatrixMarket matrix coordinate pattern general\n3 3 2\n1 1\n", "states 2 entries"),
    ],
)
def test_bad_edge_files(text, says):
    Path("edges").write_text(text)
    refused("attend", *[saved("x", np.ones((3, 1)))] * 3, "--graph", "edges", says=says)


def test_failures_name_their_cause():
    saved("q", np.ones((4, 8))), saved("k", np.ones((4, 8))), saved("v", np.ones((5, 8)))
    refused(*QKV, says="K and V need the same length")
    saved("v", np.ones((4, 8)))
    Path("vendors").mkdir()
    refused(*QKV, env={"OCL_ICD_VENDORS": "vendors"}, says="apt install pocl-opencl-icd")
    refused(*QKV, "--device", "abacus", says="no OpenCL device matches 'abacus'")
    refused(*QKV, "--kernel", "nothing", says="no kernel named")
    refused(*QKV, "--lse", "missing/lse.npy", says="cannot write missing/lse.npy")
    refused(*QKV, "--window", "a", status=2, says="--window takes L[,R]")
    refused(*QKV, "--caus", status=2, says="no option --caus")
    Path("v.npy").write_bytes(Path("v.npy").read_bytes()[:-1])
    refused(*QKV, says="v.npy is cut short")
    Path("v.npy").write_text(json.dumps([1] * 9))
    refused(*QKV, says="not a .npy file")


def test_devices_reports_each_kernel():
    assert "row_gpu passes its self-check" in clattn("devices").stdout
