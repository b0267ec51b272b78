"""The layers and functions of opsmith.torch against PyTorch's own, in eager mode."""

import copy
import inspect
import pickle

import numpy as np
import pytest
import torch
from support import finish, no_compiles, start
from torch import nn
from torch.nn import functional as F
from torch.nn.utils import parametrizations, parametrize
from torch_support import assert_same, on_kernels, twins

import opsmith
import opsmith.torch as ours
from opsmith.torch import _kernels, _rules, optimize, report, restore

pytestmark = pytest.mark.usefixtures("any_size")

LAYERS = {
    "1d": (lambda: nn.Conv1d(4, 6, 3, 2, 2, 2, 2), (2, 4, 9)),
    "3d": (lambda: nn.Conv3d(2, 3, 2, (1, 2, 1), bias=False), (2, 2, 3, 4, 3)),
    "same": (lambda: nn.Conv2d(2, 3, (4, 3), 1, "same", (1, 2)), (1, 2, 5, 6)),
    "valid": (lambda: nn.Conv1d(2, 3, 3, 2, "valid"), (1, 2, 8)),
    "reflect": (lambda: nn.Conv2d(2, 2, 3, 1, 1, padding_mode="reflect"), (2, 4, 4)),
    "circular": (
        lambda: nn.Conv1d(2, 2, 4, 1, "same", padding_mode="circular"),
        (2, 6),
    ),
    "up 1d": (lambda: nn.ConvTranspose1d(3, 2, 4, 2, 1), (3, 5)),
    "up 2d": (lambda: nn.ConvTranspose2d(4, 6, 3, 2, 1, (1, 0), 2), (2, 4, 3, 4)),
    "up 3d": (lambda: nn.ConvTranspose3d(2, 2, 2, 2, dilation=2), (1, 2, 2, 3, 2)),
}


def small():
    return nn.ConvTranspose2d(3, 2, 2, 2)


def small_input():
    return torch.randn(2, 3, 4, 5)


def with_gradients(model, x, *rest):
    x = x.detach().requires_grad_()
    y = model(x, *rest)
    return y, torch.autograd.grad(y.square().sum(), [x, *model.parameters()])


@pytest.mark.filterwarnings("ignore:Using padding='same'")
@pytest.mark.parametrize("name", LAYERS)
def test_a_layer_gives_the_stock_result_and_gradients(name):
    make, shape = LAYERS[name]
    (stock, layer), x = twins(make()), torch.randn(shape)
    assert type(layer) is getattr(ours, type(stock).__name__)
    assert_same(on_kernels(with_gradients, layer, x), with_gradients(stock, x))
    with torch.inference_mode():
        assert_same(on_kernels(layer, x), stock(x))
    assert_same(on_kernels(optimize(layer.eval(), freeze=True), x), stock(x))


@pytest.mark.parametrize("dims", [1, 2, 3])
@pytest.mark.parametrize("batch", [(), (2,)])
def test_unpooling_gives_the_stock_result_and_gradient(dims, batch):
    image = torch.randn(*batch, 3, *[5] * dims)
    x, indices = getattr(F, f"max_pool{dims}d")(image, 2, return_indices=True)
    stock, layer = twins(getattr(nn, f"MaxUnpool{dims}d")(2))
    arguments = x, indices, image.shape[-dims:]
    actual = on_kernels(with_gradients, layer, *arguments)
    assert_same(actual, with_gradients(stock, *arguments))
    function = getattr(ours.functional, f"max_unpool{dims}d")
    assert_same(on_kernels(function, x, indices, 2, 2, 0, arguments[2]), actual[0])


def test_the_functions_take_the_stock_arguments():
    x, w, b = torch.randn(1, 4, 5, 5), torch.randn(4, 2, 3, 3), torch.randn(4)
    for name, arguments in {
        "conv2d": ([2], (np.int64(1), 0), [1, 2], np.int32(2)),
        "conv_transpose2d": (2, [1, 0], 1, 2, (1, 2)),
    }.items():
        actual = on_kernels(getattr(ours.functional, name), x, w, b, *arguments)
        assert_same(actual, getattr(F, name)(x, w, b, *arguments))


def test_gradients_of_the_second_order():
    def function(x, w, b):
        return ours.conv_transpose1d(x, w, b, 2, 1, 1)

    def unpool(x):
        return ours.max_unpool1d(x, torch.tensor([[[1, 2, 4]]]), 2).square()

    shapes = (2, 2, 3), (2, 2, 3), (2,), (1, 1, 3)
    *tensors, x = (torch.randn(s, dtype=torch.double).requires_grad_() for s in shapes)
    assert torch.autograd.gradcheck(function, tensors, check_batched_grad=True)
    assert on_kernels(torch.autograd.gradgradcheck, function, tensors)
    assert torch.autograd.gradgradcheck(unpool, x)


@pytest.mark.parametrize("freeze", [False, True])
@pytest.mark.parametrize("which", ["input", "weight"])
def test_channels_last_is_kept(which, freeze):
    stock, x = small(), small_input()
    if which == "input":
        x = x.contiguous(memory_format=torch.channels_last)
    else:
        stock.to(memory_format=torch.channels_last)
    stock, layer = twins(stock, freeze=freeze)
    y = on_kernels(layer, x).relu_()
    assert y.stride() == stock(x).stride() != y.contiguous().stride()
    assert_same(y, stock(x).relu())
    if not freeze:
        assert_same(on_kernels(with_gradients, layer, x), with_gradients(stock, x))


@pytest.mark.parametrize("freeze", [False, True])
def test_unusual_inputs(freeze):
    stock, layer = twins(small(), freeze=freeze)
    sliced, repeated = (
        torch.randn(2, 3, 4, 10)[..., ::2],
        torch.randn(5).expand(2, 3, 4, 5),
    )
    for x in sliced, repeated, small_input()[:0], small_input()._neg_view():
        assert_same(layer(x), stock(x))
    assert_same(on_kernels(layer, sliced, (9, 11)), stock(sliced, (9, 11)))
    assert layer.to("meta")(small_input().to("meta")).shape == (2, 2, 8, 10)
    assert report(layer)[0][2:4] == ("stock", "the device is meta")


@pytest.mark.parametrize("freeze", [False, True])
@pytest.mark.parametrize("needs_gradient", [False, True])
@pytest.mark.parametrize(
    ("make", "arguments"),
    [
        (small, [torch.ones(1, 4, 2, 2)]),
        (small, [torch.ones(3, 3)]),
        (small, [torch.ones(1, 3, 2, 2).double()]),
        (small, [torch.ones(1, 3, 2, 2), [9, 9]]),
        (small, [[1.0]]),
        (lambda: nn.Conv1d(1, 1, 5), [torch.ones(1, 1, 2)]),
        (lambda: nn.ConvTranspose1d(1, 1, 2, 1, 2), [torch.ones(1, 1, 2)]),
        (lambda: nn.MaxUnpool1d(2), [torch.ones(1, 1, 1), torch.tensor([[[7]]])]),
        (lambda: nn.MaxUnpool1d(2), [torch.ones(1, 1, 1), torch.ones(1, 1, 1).int()]),
    ],
)
def test_errors_are_the_stock_ones(make, arguments, needs_gradient, freeze):
    errors = []
    for layer in twins(make(), freeze=freeze):
        with (
            torch.set_grad_enabled(needs_gradient),
            pytest.raises((RuntimeError, ValueError, TypeError)) as caught,
        ):
            layer(*arguments)
        errors.append(caught.type)
    assert errors[0] is errors[1]


def test_no_weight_is_ever_stale():
    (stock, layer), x = twins(small()), small_input()
    with torch.no_grad():
        layer(x)
        for model in stock, layer:
            model.weight.data.mul_(2)
            model.bias.detach().numpy()[0] = 7
            model.padding = (1, 1)
        assert_same(layer(x), stock(x))


@pytest.mark.parametrize("freeze", [False, True])
def test_autocast_chooses_the_dtype(freeze):
    (stock, layer), x = twins(small(), freeze=freeze), small_input()
    with torch.autocast("cpu"):
        torch.testing.assert_close(layer(x), stock(x), rtol=0.02, atol=0.02)


@pytest.mark.filterwarnings("ignore::FutureWarning")
@pytest.mark.parametrize("is_applied_first", [False, True])
@pytest.mark.parametrize(
    "norm",
    [
        nn.utils.weight_norm,
        nn.utils.spectral_norm,
        parametrizations.weight_norm,
        parametrizations.spectral_norm,
    ],
)
def test_weight_norms_train_and_freeze(norm, is_applied_first):
    def make(convert):
        torch.manual_seed(1)
        return convert(norm(small())) if is_applied_first else norm(convert(small()))

    stock, layer, x = make(lambda layer: layer), make(optimize), small_input()
    for _ in range(2):
        assert_same(on_kernels(with_gradients, layer, x), with_gradients(stock, x))
    assert_same(layer.state_dict(), stock.state_dict())

    layer = copy.deepcopy(optimize(layer.eval(), freeze=True))
    for tensor in stock.eval().state_dict().values():
        tensor.add_(0.25)
        layer.load_state_dict(stock.state_dict())
        assert_same(on_kernels(layer, x), stock(x))
    assert_same(on_kernels(layer, x, also_without=["div", "_weight_norm"]), stock(x))
    assert_same(with_gradients(restore(layer), x), with_gradients(stock, x))
    assert parametrize.type_before_parametrizations(layer) is nn.ConvTranspose2d


class Initialised(nn.Conv1d):
    def reset_parameters(self):
        nn.init.ones_(self.weight)
        nn.init.zeros_(self.bias)


class Causal(nn.Conv1d):
    def forward(self, x):
        return super().forward(F.pad(x, (1, 0)))


class PadsItself(nn.Conv1d):
    def forward(self, x):
        return self._conv_forward(self._prepare(x), self.weight, self.bias)

    def _prepare(self, x):
        return F.pad(x, (0, 2), "replicate")


class Standardised(nn.Conv1d):
    def _conv_forward(self, x, weight, bias):
        return super()._conv_forward(x, weight - weight.mean(), None) + bias[:, None]


class Masked(nn.Conv1d):
    def forward(self, x):
        self.weight.data[..., -1] = 0
        return nn.Conv1d.forward(self, x)


class Cropped(nn.ConvTranspose1d):
    def forward(self, x):
        return super().forward(x)[..., 1:]


class NamesItsClass(Causal):
    def forward(self, x):
        return super(type(self), self).forward(x) + 1


class Grandchild(Causal):
    def __call__(self, x):
        return super().__call__(x) - 1


@pytest.mark.parametrize("freeze", [False, True])
@pytest.mark.parametrize(
    "kind",
    [
        *(Initialised, Causal, PadsItself, Standardised),
        *(Masked, Cropped, NamesItsClass, Grandchild),
    ],
)
def test_a_subclass_keeps_its_own_code_and_runs_our_kernel(kind, freeze):
    stock, model = twins(nn.Sequential(kind(2, 3, 2), nn.ReLU()), freeze=freeze)
    assert report(model)[0][1:3] == (kind.__name__, "swapped")
    x = torch.randn(1, 2, 6)
    for clone in model, copy.deepcopy(model), pickle.loads(pickle.dumps(model)):
        assert isinstance(clone[0], kind)
        assert_same(on_kernels(clone, x), stock(x))
    if not freeze:
        assert_same(on_kernels(with_gradients, model, x), with_gradients(stock, x))
    torch.compiler.reset()
    compiled = torch.compile(model, backend="eager", fullgraph=kind is not Masked)
    compiled(x)
    assert_same(on_kernels(compiled, x), stock(x))
    assert type(restore(model)[0]) is kind


def test_a_frozen_subclass_that_keeps_a_state_packs_once():
    class Streaming(nn.Conv1d):
        def forward(self, x):
            joined, self.last = torch.cat([self.last, x], -1), x[..., -1:]
            return super().forward(joined)

    layer = Streaming(1, 1, 2, bias=False).eval()
    layer.register_buffer("last", torch.zeros(1, 1, 1))
    nn.init.ones_(layer.weight)
    packs = optimize(layer, freeze=True)._opsmith_frozen.packs
    x = torch.tensor([[[1.0, 2.0]]])
    assert [layer(x).flatten().tolist() for _ in range(2)] == [[1, 3], [3, 3]]
    assert layer._opsmith_frozen.packs is packs
    assert len(packs.kernels) == 1


@pytest.mark.parametrize("freeze", [False, True])
def test_a_method_that_is_replaced_on_the_layer_itself_is_called(freeze):
    models = twins(nn.Sequential(nn.Conv1d(1, 1, 2), nn.ReLU()), freeze=freeze)
    for model in models:
        model[0]._conv_forward = lambda x, weight, bias: x * weight.sum()
    assert_same(*(model(torch.tensor([[[-1.0, 2.0]]])) for model in models))


def test_the_report_says_which_layers_have_no_kernel():
    class Functional(nn.Conv1d):
        def forward(self, x):
            return F.conv1d(x, self.weight)

    class Indirect(nn.Conv1d):
        def forward(self, x):
            return self.convolve(x)

        def convolve(self, x):
            return super().forward(x)

    members = Functional(1, 1, 2), Indirect(1, 1, 2), nn.LazyConv1d(1, 2)
    model = optimize(nn.Sequential(*members, ours.Conv1d(1, 1, 2)))
    assert "2      LazyConv1d  skipped  it is lazy" in str(report(model))
    model(torch.ones(1, 1, 6))
    assert [entry.status for entry in report(model)] == [
        *("stock", "swapped", "skipped", "swapped")
    ]
    assert "has not called the stock forward" in report(model)[0].reason
    kinds = [type(layer) for layer in restore(model)]
    assert kinds == [Functional, Indirect, nn.Conv1d, ours.Conv1d]


def outcome_of(function, *args, **kwargs):
    try:
        return function(*args, **kwargs).shape
    except (TypeError, ValueError, RuntimeError) as error:
        return type(error)


ODD_ONES = True, 1.0, (True, True), (1.0, 1.0), [1.0, 1.0], (1, 1.0), np.float32(1)


@pytest.mark.parametrize("name", ["stride", "padding", "dilation", "groups"])
def test_an_argument_that_only_equals_an_integer_is_as_in_stock(name):
    x, w = torch.ones(1, 1, 4, 4), torch.ones(1, 1, 2, 2)
    layers = nn.Conv2d(1, 1, 2).eval(), nn.ConvTranspose2d(1, 1, 2).eval()
    pairs = [
        twins(layer, freeze=freeze) for layer in layers for freeze in (False, True)
    ]
    for value in 1, (1, 1), *ODD_ONES:
        for kind in "conv2d", "conv_transpose2d":
            actual = outcome_of(getattr(ours, kind), x, w, **{name: value})
            assert actual == outcome_of(getattr(F, kind), x, w, **{name: value})
        for stock, layer in pairs:
            # As a layer's constructor does, this repeats a lone size for each axis.
            setting = value if name == "groups" else nn.modules.utils._pair(value)
            setattr(stock, name, setting)
            setattr(layer, name, setting)
            assert outcome_of(layer, x) == outcome_of(stock, x)


@pytest.fixture
def maths(monkeypatch):
    """Collects the `math` of each convolution's kernel that is asked for."""
    seen, op_for = set(), _kernels.op_for

    def note(*args):
        op = op_for(*args)
        seen.add(op.spec["options"]["math"])
        return op

    monkeypatch.setattr(_kernels, "op_for", note)
    return seen


@pytest.mark.parametrize("math", ["default", "direct", "tf32"])
def test_math_reaches_the_kernels_of_every_pass(math, maths):
    stock, x = small(), small_input()
    made = ours.ConvTranspose2d(3, 2, 2, 2, math=math)
    made.load_state_dict(stock.state_dict())
    torch.compiler.reset()
    for layer in (
        made,
        optimize(copy.deepcopy(made)),
        restore(optimize(copy.deepcopy(made), math="direct")),
        optimize(copy.deepcopy(stock), math=math),
        torch.compile(made, backend="aot_eager", fullgraph=True),
        torch.export.export(made, (x,)).module(),
    ):
        with_gradients(layer, x)
        assert_same(on_kernels(with_gradients, layer, x), with_gradients(stock, x))
    frozen = optimize(copy.deepcopy(stock).eval(), freeze=True, math=math)
    frozen(x.requires_grad_()).sum().backward()
    ours.conv_transpose2d(x, stock.weight, math=math)
    assert maths == {math}


def test_an_unknown_math_is_refused():
    x = torch.ones(1, 1, 1)
    for attempt in (
        lambda: optimize(small(), math="fast"),
        lambda: ours.Conv1d(1, 1, 1, math="fast"),
        lambda: ours.conv1d(x, x, math="fast"),
    ):
        with pytest.raises(opsmith.Error, match=r"math is 'fast', .*direct"):
            attempt()


def test_a_layer_shows_the_stock_signature():
    names = list(inspect.signature(ours.Conv2d).parameters)
    assert names == [*inspect.signature(nn.Conv2d).parameters, "math"]
    assert type(nn.utils.skip_init(ours.Conv2d, 1, 1, 1, math="direct")) is ours.Conv2d


def test_what_is_left_to_stock_is_reported(monkeypatch):
    monkeypatch.undo()
    layer, x = optimize(nn.Conv2d(3, 2, 1)), small_input()
    layer(x)
    assert report(layer)[0].status == "stock"
    assert "so small" in report(layer)[0].reason
    with torch.no_grad():
        layer(x)
    assert report(layer)[0].status == "swapped"
    assert "overlap" in report(optimize(nn.MaxUnpool2d(3, 2)))[0].reason
    complex_layer = optimize(nn.Conv1d(1, 1, 1, dtype=torch.complex64))
    assert report(complex_layer)[0].reason == "no kernel takes complex64"
    assert complex_layer(torch.ones(1, 1, 1, dtype=torch.complex64)).is_complex()


def test_a_gpu_is_used_only_if_allowed_and_follows_tf32(monkeypatch):
    with torch._subclasses.FakeTensorMode():
        x = torch.empty(1, device="cuda")
    assert "allow_gpu" in _rules.tensor_obstacle(x)
    monkeypatch.setattr(_rules, "_is_gpu_allowed", False)
    ours.allow_gpu()
    assert _rules.tensor_obstacle(x) is None
    for is_allowed, math in (True, "tf32"), (False, "default"):
        monkeypatch.setattr(torch.backends.cudnn, "allow_tf32", is_allowed)
        assert _rules.math_for(x) == math
        assert _rules.math_for(x, "direct") == "direct"


@pytest.mark.parametrize("freeze", [False, True])
def test_deterministic_mode_compiles_for_the_exact_shape(freeze, monkeypatch):
    specs, compile_spec = [], opsmith.compile

    def note_spec(spec, **options):
        specs.append(spec)
        return compile_spec(spec, **options)

    monkeypatch.setattr(opsmith, "compile", note_spec)
    _, layer = twins(nn.Conv1d(1, 5, 1), freeze=freeze)
    torch.use_deterministic_algorithms(True)
    try:
        for width in 3, 4, 5:
            layer(torch.ones(1, 1, width))
    finally:
        torch.use_deterministic_algorithms(False)
    assert [spec["inputs"]["Input"]["shape"][2] for spec in specs] == [3, 4, 5]


@pytest.mark.parametrize("freeze", [False, True])
def test_dynamic_compiles_nothing_later(freeze):
    model = nn.Sequential(nn.Conv2d(3, 3, 3, 2, 1), nn.BatchNorm2d(3), small())
    stock, model = twins(model, freeze=freeze, dynamic=True)
    unpool = optimize(nn.MaxUnpool2d(2), dynamic=True)
    with no_compiles():
        for shape in (2, 3, 1, 1), (1, 3, 8, 5), (3, 3, 7, 12):
            x = torch.randn(shape)
            assert_same(on_kernels(model, x), stock(x))
            on_kernels(with_gradients, unpool, x, torch.zeros(shape).long())
            if not freeze:
                actual = on_kernels(with_gradients, model, x)
                assert_same(actual, with_gradients(stock, x))


def test_two_processes_train_on_one_cache(tmp_path):
    script = """
        import torch
        from torch import distributed, nn
        from opsmith.torch import optimize

        rank = int(os.environ["RANK"])
        store = distributed.FileStore(os.environ["STORE"], 2)
        distributed.init_process_group("gloo", store=store, rank=rank, world_size=2)
        weights = []
        for convert in optimize, lambda model: model:
            torch.manual_seed(rank)
            layer = convert(nn.ConvTranspose2d(3, 2, 2, 2))
            model = nn.parallel.DistributedDataParallel(layer)
            optimizer = torch.optim.SGD(model.parameters(), 0.1)
            for _ in range(2):
                optimizer.zero_grad()
                model(torch.randn(2, 3, 4, 4)).square().mean().backward()
                optimizer.step()
            weights.append(layer.weight.tolist())
        distributed.destroy_process_group()
        print(json.dumps(weights))
    """
    variables = {
        "STORE": tmp_path / "store",
        "OPSMITH_CACHE_DIR": tmp_path / "cache",
        "GLOO_SOCKET_IFNAME": "lo",
    }
    processes = [start(script, RANK=rank, **variables) for rank in range(2)]
    first, second = map(finish, processes)
    assert first == second
    assert_same(*map(torch.tensor, first))
