"""The ways in which a trained network runs: in bytes, and on another device."""

import numpy as np
import pytest
import torch
import toy
from torch import nn

import rerank
from rerank.neural import quantised
from rerank.neural.encoder import Encoder
from rerank.neural.inputs import InputTable


@pytest.mark.parametrize("layer", ["linear", "lstm"])
@torch.inference_mode()
def test_bytes_come_near_floats_whatever_the_batch_or_the_processor(layer, monkeypatch):
    def in_bytes(x):
        quantised.quantise(own := nn.Sequential(exact))
        return own(x) if layer == "linear" else own(x)[0]

    torch.manual_seed(0)
    exact = nn.Linear(37, 21) if layer == "linear" else nn.LSTM(37, 21, batch_first=True)
    x = torch.randn(5, 9, 37) * torch.tensor([0, 0.01, 1, 1, 3])[:, None, None]
    found = in_bytes(x)
    assert torch.allclose(found, exact(x) if layer == "linear" else exact(x)[0], atol=0.06)
    assert torch.equal(in_bytes(x[2:3, :4]), found[2:3, :4])
    monkeypatch.setattr(quantised, "_HAS_VNNI", False)
    assert torch.equal(in_bytes(x), found)


def test_the_quick_tanh():
    for x in np.linspace(-30, 30, 601, dtype=np.float32):
        assert quantised._tanh(x) == pytest.approx(np.tanh(x), abs=1.1e-4)


@pytest.mark.parametrize("learning", [False, True])
def test_the_encoder_keeps_to_its_device(german, monkeypatch, learning):
    """torch's `meta` device holds no numbers but, like a GPU, refuses tensors of the CPU."""
    settings, arrays = parameters = german.component("neural")
    encoder = Encoder(settings, len(arrays["vocabulary"]), len(settings["parts"])).train(learning)
    [(_, inputs)] = InputTable(german.described(toy.treebank(3).sentences), parameters).batches()
    fetched = []
    monkeypatch.setattr(torch.Tensor, "cpu", lambda x: fetched.append(x.device.type) or x)
    assert encoder.to("meta")(inputs).shape[:2] == inputs.lexical.shape[:2]
    assert fetched == ["meta"]


@pytest.mark.parametrize("command", ["parse --lang toy", "train --lang x --train"])
@pytest.mark.parametrize(("device", "message"), [("cuda:99", "no such GPU"), ("tpu", "must be")])
def test_a_missing_device_gets_one_line(model, files, run, command, device, message):
    result = run(*command.split(), files.train, "--device", device)
    assert result.failed
    assert message in result.err


@pytest.mark.skipif(not torch.cuda.is_available(), reason="no GPU")
def test_a_model_from_a_gpu_parses_on_both(files, tmp_path):
    options = {"out": tmp_path, "preset": "fast", "folds": 2, "jobs": 1, "quiet": True}
    assert rerank.train("x", files.folder, device="cuda", **options).manifest["dev"]["LAS"] > 95
    gpu, cpu = (rerank.load(tmp_path, own).parse("Des bakes rimot.") for own in ("cuda", "cpu"))
    assert gpu.to_conllu() == cpu.to_conllu()
