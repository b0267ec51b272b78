"""opsmith.paddle against Paddle's own layers."""

import copy
import inspect
import pickle
from pathlib import Path

import numpy as np
import paddle
import pytest
from paddle import nn
from paddle.distributed.fleet.utils import recompute
from paddle.nn import functional as F
from paddle_support import X, assert_same, conv, twins, with_gradients

import opsmith
import opsmith.paddle as ours
from opsmith.paddle import optimize, report, restore

pytestmark = pytest.mark.usefixtures("paddle_seed")

LAYERS = {
    "1d": (lambda: nn.Conv1D(4, 6, 3, 2, [2, 1], 2, 2), [2, 4, 9]),
    "same": (lambda: nn.Conv2D(2, 3, 4, 2, "same", data_format="NHWC"), [1, 5, 6, 2]),
    "reflect": (lambda: nn.Conv2D(2, 2, 3, 1, 1, padding_mode="reflect"), [1, 2, 4, 4]),
    "3d": (lambda: nn.Conv3D(2, 3, 2, [1, 2, 1], bias_attr=False), [2, 2, 3, 4, 3]),
    "up 1d": (lambda: nn.Conv1DTranspose(3, 2, 4, 2, 1, data_format="NLC"), [1, 5, 3]),
    "up 2d": (lambda: nn.Conv2DTranspose(4, 6, 3, 2, 1, [1, 0], 1, 2), [2, 4, 3, 4]),
    "up 3d": (lambda: nn.Conv3DTranspose(2, 2, 2, 2, dilation=2), [1, 2, 2, 3, 2]),
}


@pytest.mark.parametrize("name", LAYERS)
def test_a_layer_gives_the_stock_result_and_gradients(name, stock_calls):
    make, shape = LAYERS[name]
    (stock, layer), x = twins(make()), paddle.randn(shape)
    assert type(layer) is getattr(ours, type(stock).__name__)
    actual = with_gradients(layer, x)
    packed = optimize(layer.eval(), freeze=True)(x)
    assert stock_calls == []
    assert_same(actual, with_gradients(stock, x))
    assert_same(packed, stock(x))


@pytest.mark.parametrize("dims", [1, 2, 3])
def test_unpooling_gives_the_stock_result_and_gradient(dims, stock_calls):
    image = paddle.randn([2, 3, *[5] * dims])
    x, indices = getattr(F, f"max_pool{dims}d")(image, 2, return_mask=True)
    make = getattr(nn, f"MaxUnPool{dims}D")
    stock, layer = twins(make(2, output_size=list(image.shape)))
    actual = with_gradients(layer, x, indices)
    assert stock_calls == []
    assert_same(actual, with_gradients(stock, x, indices))


def test_the_functions_have_the_stock_signatures(stock_calls):
    def defaults(function):
        return [
            (p.name, p.default) for p in inspect.signature(function).parameters.values()
        ]

    shared = [name for name in ours.functional.__all__ if hasattr(F, name)]
    assert len(shared) == 9
    for name in shared:
        added = [("math", "default")] if "conv" in name else []
        assert defaults(getattr(ours, name)) == defaults(getattr(F, name)) + added
    w = paddle.randn([4, 1, 3, 3])
    options = {
        "stride": 2,
        "padding": [[0, 0], [0, 0], [1, 0], [2, 1]],
        "output_size": (9, 8),
    }
    actual = ours.conv2d_transpose(X, w, **options)
    assert stock_calls == []
    assert_same(actual, F.conv2d_transpose(X, w, **options))


@pytest.mark.parametrize("activation", [nn.Tanh, nn.LeakyReLU])
def test_a_gradient_penalty_gives_the_stock_gradients(activation):
    def penalty_gradients(model):
        x = X.detach()
        x.stop_gradient = False
        (slope,) = paddle.grad(model(x).square().mean(), x, create_graph=True)
        return paddle.grad(slope.square().sum(), [x, *model.parameters()])

    # Paddle's own transposed convolution has no second order on a CPU.
    stock, model = twins(nn.Sequential(conv(), activation(), conv()))
    assert_same(penalty_gradients(model), penalty_gradients(stock))


@pytest.mark.parametrize("freeze", [False, True])
def test_unusual_inputs_and_errors_are_as_in_stock(freeze):
    stock, layer = twins(conv(), freeze=freeze)
    for x in X[..., ::2], X.transpose([0, 2, 1, 3]), X[:0]:
        assert_same(layer(x), stock(x))
    assert_same(layer(input=X), stock(X))
    for x in X[0], X[:, :3], X.astype("int32"):
        errors = []
        for model in stock, layer:
            with pytest.raises((ValueError, RuntimeError)) as caught:
                model(x)
            errors.append(caught.type)
        assert errors[0] is errors[1]


def test_training_follows_stock_and_no_weight_is_stale():
    models = twins(nn.Sequential(conv(), nn.ReLU(), nn.Conv2DTranspose(4, 1, 2, 2)))
    for model in models:
        model[0].bias.stop_gradient = True
        optimizer = paddle.optimizer.SGD(0.01, model.parameters())
        for _ in range(2):
            model(X).tanh_().mean().backward()
            optimizer.step()
            optimizer.clear_grad()
    assert_same(models[1].parameters(), models[0].parameters())


def test_a_retained_graph_serves_again_and_hooks_see_true_gradients():
    results = []
    for layer in twins(conv()):
        y, seen = layer(X), []
        y.register_hook(lambda dy, seen=seen: seen.append(dy.clone()))
        loss = y.square().mean()
        for _ in range(2):
            loss.backward(retain_graph=True)
        results.append((seen, layer.weight.grad, paddle.grad(loss, layer.bias)))
    assert_same(results[1], results[0])


@pytest.mark.parametrize("use_reentrant", [False, True])
def test_a_recomputed_layer_has_the_stock_gradient(use_reentrant):
    stock, layer = twins(conv())
    x = X.detach()
    x.stop_gradient = False
    for model in stock, layer:
        options = {"use_reentrant": use_reentrant, "preserve_rng_state": False}
        recompute(model, x, **options).square().mean().backward()
    assert_same(layer.weight.grad, stock.weight.grad)


def test_results_and_saved_tensors_are_freed():
    def megabytes():
        return int(Path("/proc/self/statm").read_text().split()[1]) // 256

    # Above 32 MB, malloc gives a block back at once.
    layer, x = ours.Conv1D(1, 1, 1), paddle.ones([1, 1, 10 << 20])
    losses, sizes = [], []
    for _ in range(4):
        losses.append(layer(layer(x)).mean())
        losses[-1].backward()
        sizes.append(megabytes())
    assert sizes[-1] < sizes[1] + 40


def test_overwriting_a_saved_input_is_an_error():
    for model in twins(conv()):
        x = X.clone()
        y = model(x)
        x.scale_(2)
        # Paddle turns any error in a hook into an OSError.
        with pytest.raises((RuntimeError, OSError), match="inplace"):
            y.sum().backward()


@pytest.mark.parametrize("norm", [nn.utils.weight_norm, nn.utils.spectral_norm])
def test_weight_norms_train_and_freeze(norm):
    stock, layer = norm(conv()), optimize(norm(conv()))
    layer.set_state_dict(stock.state_dict())
    assert_same(with_gradients(layer, X), with_gradients(stock, X))
    optimize(layer.eval(), freeze=True)
    for tensor in stock.eval().state_dict().values():
        tensor.set_value(tensor + 0.25)
        layer.set_state_dict(stock.state_dict())
        assert_same(layer(X), stock(X))
    assert_same(with_gradients(restore(layer), X), with_gradients(stock, X))


class Causal(nn.Conv2D):
    def forward(self, x):
        return super().forward(self._prepare(x))

    def _prepare(self, x):
        return F.pad(x, [1, 0, 0, 0])


class Cropped(nn.Conv2DTranspose):
    def forward(self, x):
        return super().forward(x)[..., 1:]


class Repadded(nn.Conv2D):
    def __init__(self, *args):
        super().__init__(*args)
        self._padding = [1, 0, 0, 0]

    def forward(self, x):
        return super().forward(F.pad(x, self._padding))


@pytest.mark.parametrize("freeze", [False, True])
@pytest.mark.parametrize("kind", [Causal, Cropped, Repadded])
def test_a_subclass_keeps_its_own_code_and_runs_our_kernel(kind, freeze, stock_calls):
    stock, model = twins(nn.Sequential(kind(4, 3, 2), nn.Tanh()), freeze=freeze)
    assert report(model)[0][1:3] == (kind.__name__, "swapped")
    expected = with_gradients(stock, X)
    stock_calls.clear()
    for clone in model, copy.deepcopy(model), pickle.loads(pickle.dumps(model)):
        assert_same(clone(X), expected[0])
    if not freeze:
        assert_same(with_gradients(model, X), expected)
    assert stock_calls == []
    assert_same(paddle.jit.to_static(model, full_graph=True)(X), expected[0])


def test_pad_constant_like_has_a_gradient():
    y = paddle.to_tensor([[5.0, 6.0]], stop_gradient=False)
    padded = ours.pad_constant_like(paddle.empty([2, 3], "int8"), y, 1)
    assert padded.tolist() == [[5, 6, 1], [1, 1, 1]]
    assert paddle.grad(padded.square().sum(), y)[0].tolist() == [[10, 12]]


FLOATS = "float16", "bfloat16", "float32", "float64", "float8_e4m3fn", "float8_e5m2"


@pytest.mark.parametrize(
    "dtype", [*FLOATS, "complex64", "complex128", "uint8", "int32", "int64", "bool"]
)
def test_pad_constant_like_has_a_gradient_in_every_dtype(dtype):
    y = paddle.ones([1, 2]).astype(dtype)
    y.stop_gradient = False
    dy = paddle.to_tensor([[1.0, 0, 3], [4, 5, 6]]).astype(dtype)
    ours.pad_constant_like(dy, y).backward(dy)
    assert y.grad.dtype == y.dtype
    assert y.grad.astype("float32").tolist() == [[1, 0]]


@pytest.mark.parametrize("name", LAYERS)
def test_a_layer_has_the_stock_gradients_in_float64(name, stock_calls):
    make, shape = LAYERS[name]
    stock, layer = (model.to(dtype="float64") for model in twins(make()))
    x = paddle.randn(shape, "float64")
    _, actual = with_gradients(layer, x)
    assert stock_calls == []
    for found, expected in zip(actual, with_gradients(stock, x)[1], strict=True):
        assert found.dtype == paddle.float64
        np.testing.assert_allclose(found.numpy(), expected.numpy(), 1e-12, 1e-12)


def test_unpooling_a_folded_norm_and_the_second_order_work_in_float64():
    x = X.astype("float64")
    pooled, indices = F.max_pool2d(x[..., :4], 2, return_mask=True)
    results = []
    for unpool, layer, block in zip(
        twins(nn.MaxUnPool2D(2)),
        twins(conv()),
        twins(nn.Sequential(conv(), nn.BatchNorm2D(4)), freeze=True),
        strict=True,
    ):
        x.stop_gradient = False
        y = layer.to(dtype="float64")(x).square().mean()
        (slope,) = paddle.grad(y, x, create_graph=True)
        z = block.to(dtype="float64")(x).square().mean()
        results.append(
            (
                with_gradients(unpool, pooled, indices),
                paddle.grad(slope.square().sum(), layer.weight),
                paddle.grad(z, [x, block[1].weight, block[1].bias]),
            )
        )
    assert_same(results[1], results[0])


def outcome_of(function, *args, **kwargs):
    try:
        return function(*args, **kwargs).shape
    except (TypeError, ValueError, RuntimeError, AssertionError, OSError) as error:
        return type(error)


ODD_ONES = [
    *(True, 1.0, np.int64(1), np.float32(1), [1.0, 1.0], [1, 1.0], [True, True]),
    *([np.int64(1)] * 2, [[0, 0], [0, 0], [1.0, 1.0], [1, 1]], False, 0.0),
]


@pytest.mark.parametrize(
    ("kind", "name"),
    [
        *(
            (kind, name)
            for kind in ("conv1d", "conv2d", "conv1d_transpose", "conv2d_transpose")
            for name in ("stride", "padding", "dilation", "groups")
        ),
        ("conv1d_transpose", "output_padding"),
        ("conv2d_transpose", "output_padding"),
        ("conv2d_transpose", "output_size"),
        *(("max_unpool2d", name) for name in ("kernel_size", "stride", "padding")),
    ],
)
def test_an_argument_that_only_equals_an_integer_is_as_in_stock(kind, name):
    x = paddle.ones([1] * (3 if "1d" in kind else 4))
    tensors, options = (x, x), {}
    if name == "output_padding":
        options = {"stride": 2}
    elif "unpool" in kind:
        tensors = x, paddle.zeros(x.shape, "int32")
        options = {"kernel_size": 3}
    # A zero in any other place ends the process, inside Paddle.
    for value in 1, [1, 1], *(v for v in ODD_ONES if v or "padding" in name):
        given = options | {name: value}
        actual = outcome_of(getattr(ours, kind), *tensors, **given)
        assert actual == outcome_of(getattr(F, kind), *tensors, **given), value


@pytest.mark.parametrize("math", ["default", "direct", "tf32"])
def test_math_reaches_the_kernels_of_every_pass(math, monkeypatch):
    seen, find_ops = set(), ours._calls.find_ops

    def note(*args):
        ops = find_ops(*args)
        seen.update(op.spec["options"]["math"] for op in ops)
        return ops

    monkeypatch.setattr(ours._calls, "find_ops", note)
    made = ours.Conv2D(4, 4, 3, math=math)
    for layer in made, optimize(copy.deepcopy(made)), optimize(conv(), math=math):
        with_gradients(layer, X)
    optimize(conv().eval(), freeze=True, math=math)(X)
    ours.conv2d_transpose(X, made.weight, math=math)
    assert seen == {math}


def test_an_unknown_math_is_refused():
    for attempt in (
        lambda: optimize(conv(), math="fast"),
        lambda: ours.Conv1D(1, 1, 1, math="fast"),
        lambda: ours.conv2d(X, X, math="fast"),
    ):
        with pytest.raises(opsmith.Error, match=r"math is 'fast', .*direct"):
            attempt()


@pytest.mark.parametrize("full_graph", [False, True])
def test_the_functions_work_in_a_static_graph(full_graph):
    def pad(x):
        return ours.pad_constant_like(x, ours.conv2d(x, X), 3)

    assert_same(
        paddle.jit.to_static(pad, backend=None, full_graph=full_graph)(X), pad(X)
    )


@pytest.mark.parametrize(
    "attrs",
    [
        {"pooling_type": "max"},
        {
            "pooling_type": "avg",
            "exclusive": False,
            "activation": "band_pass",
            "ceiling": 1,
        },
    ],
)
def test_the_inception_block_is_the_same_with_a_gradient(attrs):
    shapes = [2, 4, 1, 1], [7, 4, 1, 1], [4, 2, 3, 3], [2, 3, 3, 3]
    filters = [paddle.randn(shape) / 3 for shape in shapes]
    biases = [paddle.randn(shape[:1]) for shape in shapes]
    fused = ours.conv2d_inception_fusion(X, filters, biases, **attrs)
    filters[3].stop_gradient = False
    unfused = ours.conv2d_inception_fusion(X, filters, biases, **attrs)
    assert_same(unfused, fused)
    assert paddle.grad(unfused.sum(), filters[3])[0].any()
    with pytest.raises(opsmith.Error, match="Filter"):
        ours.conv2d_inception_fusion(X, filters[::-1], biases[::-1], **attrs)
