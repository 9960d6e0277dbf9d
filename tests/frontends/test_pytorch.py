import re
import shutil

import numpy as np
import pytest
import torch
from torch import nn
from torch.nn import functional
from torch.utils._pytree import tree_leaves

import gaus_hls
from gaus_hls.frontends.pytorch import importing
from gaus_hls.sim import command
from gaus_pass import GausError
from tests.sim.referring import outputs

needs_icarus = pytest.mark.skipif(not shutil.which("iverilog"), reason="needs Icarus Verilog")


class Function(nn.Module):
    def __init__(self, function, *weights):
        super().__init__()
        self.function = function
        for number, each in enumerate(weights):
            self.register_buffer(f"w{number}", each, persistent=number > 0)

    def forward(self, *inputs):
        return self.function(*inputs, *self.buffers())


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


def normalization(channels):
    layer = nn.BatchNorm2d(channels)
    for each in (layer.running_mean, layer.running_var, layer.weight.data, layer.bias.data):
        each.uniform_(0.5, 2)
    return layer


def integers(dtype, *shape):
    return torch.randint(torch.iinfo(dtype).min, torch.iinfo(dtype).max + 1, shape, dtype=dtype)


def arrays(tree):
    return [each.detach().numpy() for each in tree_leaves(tree) if torch.is_tensor(each)]


def check_loops(model, *inputs):
    """Runs the loops as native code. Returns their text."""
    translation = importing.imported(importing.exported(model.eval(), inputs), "model", None)
    assert not translation.messages
    text = translation.text.decode()
    given, wanted = arrays(inputs), arrays(model(*inputs))
    found = list(outputs(text, *given, *map(np.zeros_like, wanted)).values())[len(given) :]
    for got, each in zip(found, wanted, strict=True):
        np.testing.assert_allclose(np.array(got).astype(each.dtype), each, 1e-5, 1e-5)
    return text


@needs_icarus
def test_a_cnn_with_softmax_agrees_in_hardware():
    layers = nn.Conv2d(1, 2, 3, padding=1), normalization(2), nn.ReLU(), nn.MaxPool2d(2)
    model = nn.Sequential(*layers, nn.Flatten(), nn.Linear(8, 3), nn.Softmax(-1)).eval()
    design = gaus_hls.compile(model, (torch.zeros(1, 1, 4, 4),))
    x = torch.randn(1, 1, 4, 4)
    np.testing.assert_allclose(design.simulate(x), model(x).detach(), 1e-5)
    assert 0 <= design.simulated_cycles - design.cycles <= 2


@needs_icarus
def test_an_integer_layer_is_exact_in_hardware():
    def layer(x, weights):
        sums = x.int() @ weights.int()
        return (sums // 64).clamp(0, 255).to(torch.uint8), sums.argmax(1)

    model, x = Function(layer, integers(torch.int8, 6, 4)), integers(torch.int8, 3, 6)
    found = gaus_hls.compile(model, x).simulate(x.numpy())
    for got, wanted in zip(found, arrays(model(x)), strict=True):
        np.testing.assert_array_equal(got, wanted, strict=True)
    assert found[0].max() > 127


def test_a_transformer_layer_needs_no_f64_and_no_division_in_a_subscript():
    model = nn.TransformerEncoderLayer(8, 2, 16, activation="gelu", batch_first=True)
    text = check_loops(model, torch.randn(1, 3, 8))
    assert not re.search(r"\bf64\b|floordiv| mod ", text)


def test_nested_inputs_and_outputs_are_flattened():
    check_loops(nn.LSTMCell(3, 4), torch.randn(2, 3), (torch.randn(2, 4), torch.randn(2, 4)))


def test_ops_that_torch_mlir_lowers_badly_are_spelled_out():
    def floats(x, weights):
        return (
            functional.pad(x, (1, -1), value=2.0),
            functional.pad(x, (1, 2), "reflect"),
            functional.max_pool1d(x, 3),
            torch.cat([x**2, weights]),
            functional.scaled_dot_product_attention(x[None], x[None], x[None], x[:, :3] > 0),
            x.std(1),
            x.cumsum(1),
            x == 0.1,
            None,
        )

    x = torch.randn(3, 4)
    x[0], x[1, 1] = -1, 0.1
    assert not re.search(r"\bf64\b", check_loops(Function(floats, torch.randn(2, 4)), x))

    def whole(x, bytes_, weights):
        scaled = (bytes_ * 0.9).to(torch.uint8)
        return x @ weights, x // -3, x // 8, bytes_ // 3, bytes_ > 200, bytes_.amax(), scaled

    model = Function(whole, integers(torch.int8, 4, 2))
    check_loops(model, integers(torch.int8, 3, 4), integers(torch.uint8, 16))


def test_edges_agree_where_torch_mlir_has_formulas_of_its_own():
    def edges(x, y):
        masked = x.clone()
        masked[x < 0] = 5
        extremes = x.clamp(-1, 1), torch.maximum(x, y), torch.minimum(x, y)
        return 100 * functional.gelu(y, approximate="tanh"), x // 0.1, x.fmod(y), masked, *extremes

    x, y = torch.tensor([[1, -12345.6, torch.nan, 0.3], [-1, 0.7, 0.9, torch.nan]])
    assert "?" not in check_loops(Function(edges), x, y)


def test_argmax_takes_the_first_nan():
    def places(x):
        return x.argmax(1), x.argmin(0, keepdim=True), x.argmax()

    x = torch.tensor([[1, torch.inf, torch.nan, torch.nan], [-1, 3, 3, 0]])
    assert "?" not in check_loops(Function(places), x)


def test_ops_on_which_torch_mlir_fails_are_spelled_out():
    def ops(x, places, bytes_):
        return (
            functional.avg_pool2d(x[None], 2),
            x.scatter_add(-1, places, x),
            functional.normalize(x),
            bytes_.sum(dtype=torch.int32),
            torch._int_mm(bytes_.to(torch.int8), bytes_.to(torch.int8).T),
        )

    inputs = torch.randn(2, 4), torch.randint(4, (2, 4)), integers(torch.uint8, 2, 4)
    assert "powf" not in check_loops(Function(ops), *inputs)
    check_loops(nn.Dropout(), inputs[0])


def quantized_ops():
    from torch.ao.quantization.fx import _decomposed  # noqa: F401 (it registers them)

    return torch.ops.quantized_decomposed


def test_a_quantized_model_has_integer_products_and_narrow_buffers():
    ops, signed, unsigned = quantized_ops(), (-128, 127, torch.int8), (0, 255, torch.uint8)

    def rounded(x, *step):
        return ops.dequantize_per_tensor(ops.quantize_per_tensor(x, *step), *step)

    def layers(x, kernels, scales, bias, weights):
        kernels = ops.dequantize_per_channel(kernels, scales, None, 0, *signed)
        x = functional.conv2d(rounded(x, 0.02, 120, *unsigned), kernels, bias, padding=1)
        x = rounded(rounded(x, 0.05, -3, *signed).flatten(1), 0.05, -3, *signed)
        return functional.linear(x, ops.dequantize_per_tensor(weights, 0.001, 2, *signed))

    kernels, weights = integers(torch.int8, 3, 2, 3, 3), integers(torch.int8, 4, 27)
    model = Function(layers, kernels, torch.rand(3) / 100, torch.randn(3), weights)
    text = check_loops(model, torch.randn(1, 2, 3, 3))
    assert len(re.findall(r"arith.muli .*: i32", text)) == 2
    assert "memref<3x2x3x3xi8>" in text and "memref<2x5x5xi16>" in text
    assert not re.search(r"xi64>|divf|floordiv| mod ", text)


def test_quantization_rounds_halfway_words_as_pytorch_does():
    def steps(x, scales, zeros):
        return (
            quantized_ops().quantize_per_tensor(x, 0.3, 1, -128, 127, torch.int8),
            quantized_ops().quantize_per_channel(x, scales, zeros, 0, -128, 127, torch.int8),
            torch.fake_quantize_per_tensor_affine(x, 0.3, 1, -128, 127),
            torch.fake_quantize_per_channel_affine(x, scales, zeros, 0, -128, 127),
        )

    model = Function(steps, torch.tensor([0.3, 0.9]), torch.tensor([1, -2], dtype=torch.int32))
    check_loops(model, (torch.arange(200).reshape(2, 100) - 99.5) * 0.3)


@pytest.mark.filterwarnings("ignore")  # PyTorch has deprecated them.
def test_packed_quantized_layers_get_advice():
    model = torch.ao.quantization.quantize_dynamic(nn.Sequential(nn.Linear(3, 2)))
    with pytest.raises(GausError, match="prepare_pt2e"):
        gaus_hls.compile(model, torch.randn(1, 3))


@needs_icarus
def test_gaus_sim_compares_an_archive_with_pytorch(tmp_path, capsys, monkeypatch):
    def lookup(tokens, gain, table):
        return functional.embedding(tokens, table).sum(0) * gain

    model, archive = Function(lookup, torch.randn(7, 2)), str(tmp_path / "model.pt2")
    torch.export.save(torch.export.export(model, (torch.tensor([1, 6, 2]), 3)), archive)
    assert command.main([archive, "--save", str(tmp_path)]) == 0
    assert "words match" in capsys.readouterr().out
    wanted = model(torch.tensor(np.load(tmp_path / "arg0.npy")), 3)
    np.testing.assert_allclose(np.load(tmp_path / "result0.npy"), wanted, 1e-5, strict=True)

    other = torch.export.export(Function(lookup, torch.randn(7, 2)), (torch.tensor([1, 6, 2]), 3))
    monkeypatch.setattr(importing, "loaded", lambda *_: other)  # A frontend that goes wrong
    assert command.main([archive]) == 1
    assert re.search(r"result0\[0\] is .* in hardware", capsys.readouterr().err)


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (nn.Sequential(nn.Tanh(), nn.Dropout()), r"Sequential, layer '1': error: .* \.eval\(\)"),
        (nn.BatchNorm1d(3), r"changes 'running_mean'.* \.eval\(\)"),
        (nn.ReLU(inplace=True), "writes into the input"),
        (Function(lambda x: x[x > 0]), r"test_pytorch.py:\d+: error: hardware needs static shapes"),
        (
            Function(torch.linalg.svdvals),
            r"test_pytorch.py:\d+: error: .* lower 'torch.aten._linalg",
        ),
        (Function(lambda x: x if x.sum() > 0 else -x), r"test_pytorch.py:\d+: .* torch.where"),
        (Function(lambda x: torch.fft.fft(x).abs()), r"test_pytorch.py:\d+: error: complex"),
        (Function(lambda x: x.logcumsumexp(0)), "overflows"),
        (nn.Linear(4, 2), "Linear: torch.export cannot trace this model: .*reduction dim"),
    ],
)
def test_what_cannot_be_hardware_is_refused_with_its_place(model, message, capsys):
    with pytest.raises(GausError, match=message):
        gaus_hls.compile(model, (torch.randn(3, 3),))
    assert not capsys.readouterr().err


def test_a_dynamic_batch_is_refused():
    shapes = [{0: torch.export.Dim("batch")}]
    program = torch.export.export(nn.Tanh(), (torch.randn(3, 3),), dynamic_shapes=shapes)
    with pytest.raises(GausError, match="export without dynamic_shapes"):
        gaus_hls.compile(program)


def test_a_file_of_torch_save_gets_advice(tmp_path, capsys):
    for name in ("model.pt", "model.pt2"):
        torch.save(nn.Tanh().state_dict(), tmp_path / name)
        assert command.main([str(tmp_path / name)]) == 1
        assert re.fullmatch(r"gaus-sim: error: .*torch\.export\.save.*\n", capsys.readouterr().err)


def test_a_damaged_weight_in_an_archive_is_noticed(tmp_path):
    model, archive = nn.Linear(3, 2), tmp_path / "model.pt2"
    torch.export.save(torch.export.export(model, (torch.randn(3),)), archive)
    weights = model.weight.detach().numpy().tobytes()
    archive.write_bytes(archive.read_bytes().replace(weights, weights[::-1]))
    with pytest.raises(GausError, match=r"model\.pt2: .* Bad CRC"):
        gaus_hls.compile(archive)
