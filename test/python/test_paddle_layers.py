"""opsmith.paddle against Paddle's own layers."""

import copy
import inspect
import pickle
from pathlib import Path

import numpy as np
import paddle
import pytest
from paddle import _C_ops, nn
from paddle.distributed.fleet.utils import recompute
from paddle.nn import functional as F
from support import no_compiles

import opsmith
import opsmith.paddle as ours
from opsmith.paddle import optimize, report, restore

X = paddle.linspace(-9, 9, 160).sin().reshape([2, 4, 4, 5]) * 5

LAYERS = {
    "1d": (lambda: nn.Conv1D(4, 6, 3, 2, [2, 1], 2, 2), [2, 4, 9]),
    "same": (lambda: nn.Conv2D(2, 3, 4, 2, "same", data_format="NHWC"), [1, 5, 6, 2]),
    "reflect": (lambda: nn.Conv2D(2, 2, 3, 1, 1, padding_mode="reflect"), [1, 2, 4, 4]),
    "3d": (lambda: nn.Conv3D(2, 3, 2, [1, 2, 1], bias_attr=False), [2, 2, 3, 4, 3]),
    "up 1d": (lambda: nn.Conv1DTranspose(3, 2, 4, 2, 1, data_format="NLC"), [1, 5, 3]),
    "up 2d": (lambda: nn.Conv2DTranspose(4, 6, 3, 2, 1, [1, 0], 1, 2), [2, 4, 3, 4]),
    "up 3d": (lambda: nn.Conv3DTranspose(2, 2, 2, 2, dilation=2), [1, 2, 2, 3, 2]),
}


@pytest.fixture(autouse=True)
def _seed():
    paddle.seed(0)


@pytest.fixture
def stock_calls(monkeypatch):
    """Lists the stock convolutions, unpoolings, norms and ReLUs that have run."""
    calls = []

    def count(name, op):
        return lambda *args: calls.append(name) or op(*args)

    convolutions = (f"conv{n}d{kind}" for n in "23" for kind in ("", "_transpose"))
    for name in *convolutions, "unpool", "unpool3d", "batch_norm", "relu":
        monkeypatch.setattr(_C_ops, name, count(name, getattr(_C_ops, name)))
    return calls


def twins(model, **options):
    for tensor in model.parameters():
        if tensor.ndim == 1:
            tensor.set_value(paddle.rand(tensor.shape) + 0.5)
    if options.get("freeze"):
        model.eval()
    return model, optimize(copy.deepcopy(model), **options)


def assert_same(actual, expected):
    if isinstance(expected, tuple | list):
        for pair in zip(actual, expected, strict=True):
            assert_same(*pair)
    else:
        assert actual.shape == expected.shape
        np.testing.assert_allclose(actual.numpy(), expected.numpy(), 2e-4, 2e-4)


def with_gradients(model, x, *rest):
    x = x.detach()
    x.stop_gradient = False
    y = model(x, *rest)
    weights = [weight for weight in model.parameters() if weight.trainable]
    return y, paddle.grad(y.square().mean(), [x, *weights])


def conv():
    return nn.Conv2D(4, 4, 3, padding=1)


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
        assert defaults(getattr(ours, name)) == defaults(getattr(F, name))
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
        return super().forward(x)[..., :-1]


class Custom(nn.Layer):
    """A model whose `forward` is any function of it."""

    def __init__(self, body):
        super().__init__()
        self.conv, self.norm, self.relu = conv(), nn.BatchNorm2D(4), nn.ReLU()
        self.block = nn.Sequential(conv(), nn.BatchNorm(4, act="relu"))
        self.body = body

    def forward(self, x, flag=False):
        return self.body(self, x, flag)


def plain(m, x, flag):
    return m.block(m.relu(m.norm(m.conv(x))))


def frozen(body):
    return twins(Custom(body), freeze=True, example_inputs=(X,))


def test_a_subclass_that_overrides_forward_is_skipped():
    (entry,) = report(optimize(Causal(1, 1, 1)))
    assert entry[1:4] == ("Causal", "skipped", "it overrides forward")


@pytest.mark.parametrize(
    "make",
    [
        *(nn.ReLU, nn.LeakyReLU, nn.Hardtanh, nn.ReLU6, nn.Sigmoid, nn.Tanh, nn.GELU),
        *(nn.Silu, nn.Swish, nn.Mish, nn.Hardswish, nn.Hardsigmoid),
        lambda: nn.GELU(True),
        *(
            lambda act=act: nn.BatchNorm(4, act=act)
            for act in ours._steps._NORM_ACTIVATIONS
        ),
    ],
)
def test_each_step_is_folded(make):
    stock, model = twins(nn.Sequential(conv(), make()), freeze=True)
    assert_same(model(X), stock(X))
    assert len(report(model)[0].folded) == 1


@pytest.mark.parametrize(
    "make",
    [
        lambda: nn.BatchNorm(4, act="softmax"),
        lambda: nn.BatchNorm(4, trainable_statistics=True),
        lambda: nn.BatchNorm2D(4, use_global_stats=False),
        lambda: nn.BatchNorm2D(4, data_format="NHWC"),
    ],
)
def test_other_norms_are_not_folded(make):
    stock, model = twins(nn.Sequential(conv(), make()), freeze=True)
    assert_same(model(X[..., :4]), stock(X[..., :4]))
    assert report(model)[0].folded == ()


def test_a_frozen_model_loads_copies_converts_and_restores(stock_calls):
    stock, model = frozen(plain)
    assert model.state_dict().keys() == stock.state_dict().keys()
    with pytest.raises(RuntimeError, match="frozen"):
        model.train()
    for tensor in stock.block.state_dict().values():
        tensor.set_value(tensor + 0.5)
    expected = stock(X)
    stock_calls.clear()
    model.block.set_state_dict(stock.block.state_dict())
    for clone in model, copy.deepcopy(model), pickle.loads(pickle.dumps(model)):
        assert_same(clone(X), expected)
    assert_same(model.to(dtype="float64")(X.astype("float64")), expected)
    assert stock_calls == []
    kinds = [list(map(type, m.sublayers(True))) for m in (restore(model), stock)]
    assert kinds[0] == kinds[1]


def test_a_frozen_layer_keeps_few_kernels_for_many_output_sizes(monkeypatch):
    monkeypatch.setattr(opsmith._layers.kernels, "MAX_PACKED_SHAPES", 2)
    stock, layer = twins(nn.Conv2DTranspose(4, 1, 2, 2), freeze=True)
    for size in [8, 10], [8, 11], [9, 10]:
        assert_same(layer(X, size), stock(X, size))
    assert len(layer._opsmith_frozen.packs.kernels) == 2


def test_astype_packs_again():
    models = twins(conv(), freeze=True)
    for model in models:
        model(X)
        model.astype("bfloat16").astype("float32")
    assert_same(models[1](X), models[0](X))


@pytest.mark.parametrize(
    ("body", "folded"),
    [
        (plain, ("norm (BatchNorm2D)", "relu (ReLU)")),
        (lambda m, x, _: m.block[1](m.conv(x)), ("block.1 (BatchNorm)",)),
        (lambda m, x, _: m.relu(y := m.conv(x)) / y.shape[1], ("relu (ReLU)",)),
    ],
)
def test_example_inputs_show_what_to_fold(body, folded, stock_calls):
    stock, model = frozen(body)
    expected = stock(X)
    stock_calls.clear()
    with no_compiles():
        assert_same(model(X), expected)
    assert (stock_calls, report(model)[0].folded) == ([], folded)


SECOND_READERS = {
    "after": lambda m, x, _: m.norm(y := m.conv(x)) + y,
    "after the norm": lambda m, x, _: m.relu(y := m.norm(m.conv(x))) * F.tanh(y),
    "compared": lambda m, x, _: m.norm(y := m.conv(x)) + (y == 0).astype("float32"),
    "equal": lambda m, x, _: m.norm(y := m.conv(x)) + np.ndim(x == y),
    "unequal": lambda m, x, _: m.norm(y := m.conv(x)) + np.ndim(x != y),
    "returned": lambda m, x, _: (y := m.conv(x), m.norm(y)),
    "its type": lambda m, x, _: m.norm(y := m.conv(x)) + isinstance(y, paddle.Tensor),
    "numpy": lambda m, x, _: m.norm(y := m.conv(x)) + np.asarray(y).ndim,
    "overwritten": lambda m, x, _: m.norm(y := m.conv(x.scale_(2))) + y,
    "branch": lambda m, x, flag: (m.block if flag else m.norm)(m.conv(x)),
    "function": lambda m, x, flag: (F.tanh if flag else m.norm)(m.conv(x)),
    "early return": lambda m, x, flag: m.conv(x) if flag else m.norm(m.conv(x)),
}


@pytest.mark.parametrize("name", SECOND_READERS)
def test_every_other_reader_gets_the_true_value(name):
    stock, model = frozen(SECOND_READERS[name])
    for flag in False, True, False:
        assert_same(model(X.clone(), flag), stock(X.clone(), flag))


def test_another_branch_starts_again_once_with_the_same_random_numbers():
    runs = []

    def noisy(m, x, flag):
        runs.append(m)
        y = m.conv(x + paddle.rand(x.shape))
        return m.relu(z := m.norm(y)) + (y + z if flag else 0)

    stock, model = frozen(noisy)
    paddle.seed(1)
    expected = stock(X, True), paddle.rand([3])
    for count in 2, 1:
        runs.clear()
        paddle.seed(1)
        assert_same((model(X, True), paddle.rand([3])), expected)
        assert len(runs) == count


def test_a_call_that_has_modified_an_argument_does_not_start_again():
    def overwrites(m, inputs, flag):
        y = m.conv(inputs["x"][0].scale_(2))
        return m.norm(y) + y if flag else m.norm(y)

    def fresh():
        return {"x": [X.clone()]}

    stock, model = twins(Custom(overwrites), freeze=True, example_inputs=(fresh(),))
    with pytest.raises(RuntimeError, match="modified an argument in place"):
        model(x=(inputs := fresh()), flag=True)
    assert_same(inputs["x"], [X * 2])
    assert_same(model(fresh(), True), stock(fresh(), True))


def test_an_error_elsewhere_cuts_nothing():
    _, model = frozen(lambda m, x, flag: [plain(m, x, flag)][flag])
    with pytest.raises(IndexError):
        model(X, True)
    assert len(report(model)[0].folded) == 2


@pytest.mark.parametrize("name", ["conv", "norm", "relu"])
def test_a_later_hook_sees_and_changes_the_true_values(name):
    models = frozen(plain)
    for model in models:
        getattr(model, name).register_forward_post_hook(lambda _, args, y: y * args[0])
    assert_same(models[1](X), models[0](X))


@pytest.mark.parametrize("freeze", [False, True])
def test_dynamic_compiles_nothing_later(freeze):
    stock, model = twins(Custom(plain).block, freeze=freeze, dynamic=True)
    unpool = optimize(nn.MaxUnPool2D(2), dynamic=True)
    with no_compiles():
        for x in X, X[:1, :, :3]:
            assert_same(model(x), stock(x))
            with_gradients(unpool, x, paddle.zeros(x.shape, "int32"))
            if not freeze:
                assert_same(with_gradients(model, x), with_gradients(stock, x))


@pytest.mark.parametrize("full_graph", [False, True])
def test_to_static_gets_the_stock_ops(full_graph):
    stock, model = frozen(plain)
    assert_same(paddle.jit.to_static(model, full_graph=full_graph)(X), stock(X))


def test_pad_constant_like_has_a_gradient():
    y = paddle.to_tensor([[5.0, 6.0]], stop_gradient=False)
    padded = ours.pad_constant_like(paddle.empty([2, 3], "int8"), y, 1)
    assert padded.tolist() == [[5, 6, 1], [1, 1, 1]]
    assert paddle.grad(padded.square().sum(), y)[0].tolist() == [[10, 12]]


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
