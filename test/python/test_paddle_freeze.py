"""Frozen Paddle models: what is folded, and that folding changes no result."""

import copy
import pickle

import paddle
import pytest
from paddle import nn
from paddle_support import X, assert_same, conv, twins, with_gradients
from support import no_compiles

import opsmith
import opsmith.paddle as ours
from opsmith.paddle import optimize, report, restore

pytestmark = pytest.mark.usefixtures("paddle_seed")


class Custom(nn.Layer):
    """A model whose `forward` is any function of it."""

    def __init__(self, body):
        super().__init__()
        self.conv, self.body = conv(), body
        self.block = nn.Sequential(conv(), nn.BatchNorm(4, act="relu"))

    def forward(self, x):
        return self.body(self, x)


def plain(m, x):
    return m.block(m.conv(x))


def frozen(body):
    return twins(Custom(body), freeze=True, example_inputs=(X,))


@pytest.mark.parametrize(
    "make",
    [
        *(nn.ReLU, nn.LeakyReLU, nn.Hardtanh, nn.ReLU6, nn.Sigmoid, nn.Tanh, nn.GELU),
        *(nn.Silu, nn.Swish, nn.Mish, nn.Hardswish, nn.Hardsigmoid),
        lambda: nn.GELU(True),
        *(
            lambda act=act: nn.BatchNorm(4, act=act)
            for act in ours._followers._NORM_ACTIVATIONS
        ),
    ],
)
def test_each_activation_and_norm_is_folded_and_has_the_stock_gradient(make):
    stock, model = twins(nn.Sequential(conv(), make()), freeze=True)
    assert_same(model(X), stock(X))
    assert len(report(model)[0].folded) == 1

    follower, found = make(), []
    norms = [] if isinstance(follower, nn.BatchNorm) else [nn.BatchNorm2D(4)]
    for model in twins(nn.Sequential(conv(), *norms, follower), freeze=True):
        model[0].weight.trainable = model[0].bias.trainable = False
        found.append(with_gradients(model, X / 5))
    assert_same(found[1], found[0])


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
    monkeypatch.setattr(opsmith._layers.packs, "MAX_PACKED_KERNELS", 2)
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


def test_example_inputs_compile_the_kernels(stock_calls):
    stock, model = frozen(plain)
    expected = stock(X)
    stock_calls.clear()
    with no_compiles():
        assert_same(model(X), expected)
    assert stock_calls == []


def test_forward_runs_once_on_a_branch_that_the_example_did_not_take():
    class Streaming(nn.Layer):
        def __init__(self):
            super().__init__()
            self.conv, self.relu = nn.Conv1D(1, 1, 2, bias_attr=False), nn.ReLU()
            self.conv.weight.set_value(paddle.ones([1, 1, 2]))
            self.last = paddle.zeros([1, 1, 1])

        def forward(self, x, is_raw=False):
            y = self.conv(paddle.concat([self.last, x], -1))
            self.last = x[..., -1:]
            return y * 1 if is_raw else self.relu(y)

    equal, model = paddle.Tensor.__eq__, Streaming().eval()
    optimize(model, freeze=True, example_inputs=paddle.zeros([1, 1, 2]))
    assert model(paddle.to_tensor([[[1.0, 2.0]]]), True).tolist() == [[[1, 3]]]
    assert paddle.Tensor.__eq__ is equal


def wide_block():
    """Its weight is so large that only a sample of it is read at each call."""
    return nn.Sequential(nn.Conv2D(4, 256, 3), nn.BatchNorm2D(256), nn.LeakyReLU(0.5))


def assert_follows(models, change):
    """Makes a change to both models, which must alter their results alike."""
    stock, model = models
    with paddle.no_grad():
        before = model(X)
        for each in models:
            change(each)
        assert not paddle.allclose(stock(X), before, 1e-3, 1e-3)
        assert_same(model(X), stock(X))
    assert len(report(model)[0].folded) == 2


WRITES = {
    "set_value": lambda t: t.set_value(t * 2),
    "set_value from NumPy": lambda t: t.set_value(t.numpy() + 1),
    "copy_": lambda t: t.copy_(t * 3, True),
    "scale_": lambda t: t.scale_(2),
    "assign": lambda t: paddle.assign(t + 1, t),
    "one element": lambda t: t.__setitem__((77, 2, 1, 1)[: t.ndim], 9),
    "data =": lambda t: setattr(t, "data", t * 2),
}


@pytest.mark.parametrize("write", WRITES)
def test_a_frozen_model_sees_a_write_to_any_tensor(write):
    models = twins(wide_block(), freeze=True)
    for name in models[0].state_dict():
        assert_follows(models, lambda m, name=name: WRITES[write](m.state_dict()[name]))


def test_a_frozen_model_sees_new_settings_and_a_load_of_one_new_weight():
    models = twins(wide_block(), freeze=True)
    assert_follows(models, lambda m: setattr(m[1], "_epsilon", 0.5))
    assert_follows(models, lambda m: setattr(m[2], "_negative_slope", 0.1))
    state = {name: t.numpy() for name, t in models[0].state_dict().items()}
    for position in 3, 77, 200:
        state["0.weight"][position, 2, 1, 1] += 5
        assert_follows(models, lambda m: m.set_state_dict(state))


def test_a_frozen_weight_norm_follows_its_sources_and_can_be_removed():
    stock, model = models = wide_block().eval(), wide_block().eval()
    for each in models:
        nn.utils.weight_norm(each[0])
    optimize(model, freeze=True).set_state_dict(stock.state_dict())
    assert_follows(models, lambda m: m[0].weight_g.set_value(m[0].weight_g * 2))
    packs = model[0]._opsmith_frozen.packs
    assert_same(model[0](X), stock[0](X))
    assert model[0]._opsmith_frozen.packs is packs
    for each in models:
        nn.utils.remove_weight_norm(each[0])
    assert_same(model(X), stock(X))
    assert_follows(models, lambda m: m[0].weight.scale_(2))


@pytest.mark.parametrize("wanted", ["x", "weight bias", "x weight bias"])
@pytest.mark.parametrize(
    "make",
    [
        lambda: [nn.BatchNorm2D(4), nn.Tanh()],
        lambda: [nn.BatchNorm(4, act="relu", use_global_stats=True)],
    ],
)
def test_the_input_and_a_folded_norm_get_the_stock_gradients(make, wanted):
    results = []
    for model in twins(nn.Sequential(conv(), *make(), conv()), freeze=True):
        tensors = {"x": X.detach(), "weight": model[1].weight, "bias": model[1].bias}
        seen = []
        for name, tensor in tensors.items():
            tensor.stop_gradient = name not in wanted
            if name in wanted:
                tensor.register_hook(lambda grad, seen=seen: seen.append(grad.shape))
        model(tensors["x"]).square().mean().backward()
        results.append([tensors[name].grad for name in wanted.split()])
        assert len(seen) == len(wanted.split())
    assert_same(results[1], results[0])


def test_a_folded_norms_weight_gets_its_gradient_alone_and_channels_last():
    last = {"data_format": "NHWC"}
    layers = nn.Conv2D(5, 3, 1, **last), nn.BatchNorm2D(3, **last)
    stock, model = twins(nn.Sequential(*layers), freeze=True)
    model[1].bias.stop_gradient = True
    for each in stock, model:
        each(X).square().mean().backward()
    assert_same(model[1].weight.grad, stock[1].weight.grad)


@pytest.mark.parametrize("position", [0, 1])
def test_a_later_hook_sees_and_changes_the_true_values(position):
    models = frozen(plain)
    for model in models:
        model.block[position].register_forward_post_hook(lambda _, args, y: y * args[0])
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
