"""Optimized models under PyTorch's compilers, exporters and transforms."""

import io

import onnx
import pytest
import torch
from torch import nn
from torch._subclasses import FakeTensorMode
from torch.utils.flop_counter import FlopCounterMode
from torch_support import assert_same, on_kernels, twins

pytestmark = [
    pytest.mark.usefixtures("any_size"),
    pytest.mark.filterwarnings("ignore::DeprecationWarning", "ignore::FutureWarning"),
]


class Model(nn.Module):
    def __init__(self):
        super().__init__()
        self.down = nn.Sequential(nn.Conv2d(2, 3, 3, 1, "same"), nn.BatchNorm2d(3))
        self.pool, self.unpool = nn.MaxPool2d(2, return_indices=True), nn.MaxUnpool2d(2)
        self.up, self.norm = nn.ConvTranspose2d(3, 2, 2, 2), nn.BatchNorm2d(2)

    def forward(self, x):
        x, indices = self.pool(self.down(x))
        return torch.tanh(self.norm(self.up(self.unpool(x, indices))))


@pytest.fixture(params=["unfrozen", "frozen"])
def case(request):
    x = torch.randn(2, 2, 4, 6)
    options = {"freeze": True, "example_inputs": x} if request.param == "frozen" else {}
    return *twins(Model().eval(), **options), x


@pytest.mark.parametrize("layout", [torch.contiguous_format, torch.channels_last])
def test_the_custom_ops_pass_opcheck(layout):
    def tensor(*shape):
        return torch.randn(shape).contiguous(memory_format=layout).requires_grad_()

    x, w, dy = tensor(2, 3, 4, 5), tensor(3, 2, 2, 2), tensor(2, 2, 8, 10)
    bias, indices = torch.randn(2, requires_grad=True), torch.randint(80, x.shape)
    geometry = [2, 2], [0, 0], [1, 1], True, [0, 0], 1
    ops, check = torch.ops.opsmith, torch.library.opcheck
    check(ops.convolution, (x, w, bias, *geometry))
    for which in 0, 1:
        check(ops.convolution_backward, (x, w, dy, which, *geometry))
    check(ops.max_unpool, (x, indices, [2, 2], [2, 2], [0, 0], [8, 10]))


def test_compile_makes_one_graph_for_all_sizes(case):
    stock, model, x = case
    torch.compiler.reset()
    compiled = torch.compile(model, backend="aot_eager", fullgraph=True, dynamic=True)
    compiled(x.clone().requires_grad_())
    with torch.compiler.set_stance("fail_on_recompile"):
        x = torch.randn(2, 2, 8, 10, requires_grad=True)
        actual, expected = on_kernels(compiled, x), stock(x)
    assert_same(actual, expected)
    gradient = on_kernels(torch.autograd.grad, actual.sum(), x)
    assert_same(gradient, torch.autograd.grad(expected.sum(), x))


@pytest.mark.parametrize("strict", [False, True])
def test_export_keeps_the_custom_ops(case, strict):
    stock, model, x = case
    sizes = {"x": {0: torch.export.Dim("batch")}}
    program = torch.export.export(model, (x,), dynamic_shapes=sizes, strict=strict)
    targets = [str(node.target) for node in program.graph.nodes]
    assert targets.count("opsmith.convolution.default") == 2
    assert "opsmith.max_unpool.default" in targets
    x = torch.randn(3, 2, 4, 6)
    assert_same(on_kernels(program.module(), x), stock(x))
    assert_same(model(x), stock(x))


@pytest.mark.parametrize("way", ["dynamo", "torchscript", "exported"])
@pytest.mark.parametrize("freeze", [False, True])
def test_onnx_gets_the_stock_ops(way, freeze, tmp_path):
    layers = nn.Conv1d(2, 2, 3), nn.ReLU(), nn.ConvTranspose1d(2, 2, 2)
    _, model = twins(nn.Sequential(*layers).eval(), freeze=freeze)
    arguments, path = (torch.randn(1, 2, 5),), tmp_path / "model.onnx"
    if way == "exported":
        model = torch.export.export(model, arguments)
    torch.onnx.export(model, arguments, path, dynamo=way != "torchscript")
    kinds = [node.op_type for node in onnx.load(path).graph.node]
    assert kinds == ["Conv", "Relu", "ConvTranspose"]


@pytest.mark.filterwarnings("ignore::torch.jit.TracerWarning")
@pytest.mark.parametrize("freeze", [False, True])
def test_torchscript_gets_the_stock_ops(freeze):
    layers = nn.Conv1d(2, 2, 3), nn.BatchNorm1d(2), nn.ConvTranspose1d(2, 2, 2)
    x = torch.randn(1, 2, 5)
    stock, model = twins(nn.Sequential(*layers).eval(), freeze=freeze, example_inputs=x)
    for scripted in torch.jit.trace(model, x), torch.jit.script(model):
        assert "opsmith::" not in str(scripted.inlined_graph)
        torch.jit.save(scripted, io.BytesIO())
        assert_same(scripted(x), stock(x))


def test_fx_traces_to_the_stock_ops(case):
    stock, model, x = case
    assert_same(torch.fx.symbolic_trace(model)(x), stock(x))


@pytest.mark.filterwarnings("ignore:There is a performance drop")
def test_function_transforms(case):
    def transformed(model, x):
        gradient = torch.func.grad(lambda image: model(image[None]).sum())
        return torch.vmap(gradient)(x), torch.func.jvp(model, (x,), (x,))

    stock, model, x = case
    assert_same(transformed(model, x), transformed(stock, x))


def test_functional_call_uses_the_given_weights(case):
    stock, model, x = case
    weights = {name: 2 * weight for name, weight in stock.named_parameters()}
    model(x)
    call = torch.func.functional_call
    assert_same(call(model, weights, x), call(stock, weights, x))
    assert_same(model(x), stock(x))


def test_fake_tensors_give_shapes(case):
    stock, model, x = case
    with FakeTensorMode(allow_non_fake_inputs=True) as mode:
        fake = mode.from_tensor(x)
        assert model(fake).shape == (2, 2, 8, 12)
    assert model(fake).shape == (2, 2, 8, 12)
    assert_same(model(x), stock(x))


def test_flops_are_counted():
    counts = []
    for model in twins(Model()):
        with FlopCounterMode(display=False) as counter:
            model(torch.ones(2, 2, 4, 6)).sum().backward()
        counts.append(counter.get_total_flops())
    assert counts[0] == counts[1] > 0
