"""Frozen PyTorch models: what is folded, and that folding changes no result."""

import copy
import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import torch
from support import no_compiles
from torch import nn
from torch.nn import functional as F
from torch.utils.checkpoint import checkpoint
from torch.utils.dlpack import to_dlpack
from torch_support import assert_same, on_kernels, ops_run_by, twins

import opsmith
from opsmith.torch import optimize, report, restore

pytestmark = pytest.mark.usefixtures("any_size")

FOLDED = "batch_norm", "relu", "relu_", "leaky_relu", "leaky_relu_"
X = torch.linspace(-9, 9, 40).reshape(2, 4, 5)


def conv():
    return nn.Conv1d(4, 4, 3, padding=1)


def block():
    return nn.Sequential(conv(), nn.BatchNorm1d(4), nn.ReLU(inplace=True))


class Custom(nn.Module):
    """A model whose `forward` is any function of it."""

    def __init__(self, body):
        super().__init__()
        self.conv, self.norm, self.relu = block()
        self.other_norm, self.block, self.body = nn.BatchNorm1d(4), block()[:2], body

    def forward(self, x, flag=False):
        return self.body(self, x, flag)


def plain(m, x, flag):
    return m.relu(m.norm(m.conv(x)))


def frozen(body):
    return twins(Custom(body), freeze=True, example_inputs=(X,))


@pytest.mark.parametrize(
    "activation",
    [
        *(
            nn.ReLU(),
            nn.LeakyReLU(0.2),
            nn.LeakyReLU(0),
            nn.ReLU6(),
            nn.Hardtanh(-1, 2),
        ),
        *(nn.Sigmoid(), nn.Tanh(), nn.GELU(), nn.GELU("tanh"), nn.SiLU(), nn.Mish()),
        *(nn.Hardswish(), nn.Hardsigmoid()),
    ],
    ids=str,
)
def test_each_activation_is_folded_in_a_sequential_and_outside(activation):
    _, ops = ops_run_by(activation, X)
    ops -= {"empty", "empty_like", "empty_strided", "to", "_to_copy", "copy_"}
    for stock, model in (
        twins(nn.Sequential(conv(), activation), freeze=True),
        frozen(lambda m, x, _: activation(m.conv(x))),
    ):
        assert_same(on_kernels(model, X, also_without=ops), stock(X))


@pytest.mark.parametrize("affine", [False, True])
@pytest.mark.parametrize("kind", [nn.Conv1d, nn.ConvTranspose1d])
def test_a_norm_is_folded_into_each_group(kind, affine):
    layers = kind(4, 6, 2, groups=2, bias=affine), nn.BatchNorm1d(6, affine=affine)
    stock, model = twins(nn.Sequential(*layers), freeze=True)
    assert_same(on_kernels(model, X, also_without=FOLDED), stock(X))
    assert report(model)[0].folded == ("1 (BatchNorm1d)",)


def test_norms_that_would_change_the_result_are_not_folded():
    infinite = nn.BatchNorm1d(4, eps=1e-80)
    for norm, x in (
        (nn.BatchNorm1d(4, track_running_stats=False), X),
        (nn.BatchNorm1d(4), X[0, :, :4]),
        (infinite, X),
    ):
        stock, _ = twins(nn.Sequential(conv(), norm).eval())
        infinite.running_var[0] = 0
        model = optimize(copy.deepcopy(stock), freeze=True)
        actual, ops = ops_run_by(model, x)
        assert "batch_norm" in ops
        torch.testing.assert_close(
            actual, stock(x), rtol=1e-4, atol=1e-4, equal_nan=True
        )


def test_the_parts_of_a_sequential_keep_their_meaning():
    stock, model = twins(block(), freeze=True)
    for part in 0, 1, 2, slice(2), slice(1, 3):
        assert_same(model[part](X.clone()), stock[part](X.clone()))
    for sequential in stock, model:
        sequential[2] = nn.Tanh()
    assert_same(model(X), stock(X))


def test_shared_modules_in_a_sequential():
    shared, norm, relu = block()
    layers = shared, norm, relu, shared, nn.BatchNorm1d(4), conv(), norm, relu, shared
    stock, model = twins(nn.Sequential(*layers), freeze=True, example_inputs=X)
    assert_same(on_kernels(model, X), stock(X))


def in_place(m, x, flag):
    y = m.norm(m.conv(x))
    F.leaky_relu(y, 0.3, inplace=True)
    return m.block(y)


@pytest.mark.parametrize(
    "body",
    [
        plain,
        in_place,
        lambda m, x, _: F.leaky_relu(m.block(x), negative_slope=0.3),
        lambda m, x, _: plain(m, plain(m, x, _), _),
        lambda m, x, _: (y := m.conv(x)).relu() / y.shape[1],
    ],
)
def test_example_inputs_show_what_to_fold(body):
    stock, model = frozen(body)
    with no_compiles():
        actual = on_kernels(model, X, also_without=FOLDED)
    assert type(actual) is torch.Tensor
    assert_same(actual, stock(X))
    with torch.inference_mode():
        assert_same(on_kernels(model, X.clone(), also_without=FOLDED), stock(X))


def keeps_a_feature(m, x, flag):
    y = m.conv(x)
    m.feature = y if flag else None
    return m.norm(y)


SECOND_READERS = {
    "before": lambda m, x, _: (y := m.conv(x)).cos() + m.norm(y),
    "after": lambda m, x, _: m.norm(y := m.conv(x)) + y,
    "after the norm": lambda m, x, _: F.relu(y := m.norm(m.conv(x))) - y,
    "in a list": lambda m, x, _: torch.cat([y := m.conv(x), m.norm(y)]),
    "twice": lambda m, x, _: F.relu(y := m.conv(x)).mul_(2) + F.relu(y),
    "a view": lambda m, x, _: ((y := m.conv(x))[0], y.relu_()),
    "returned": lambda m, x, _: (y := m.conv(x), m.norm(y)),
    "other norm": lambda m, x, _: m.norm(m.conv(x)) + m.other_norm(m.conv(x)),
    "shared norm": lambda m, x, _: m.norm(m.conv(x)) + m.norm(x),
    "branch": lambda m, x, flag: (m.other_norm if flag else m.norm)(m.conv(x)),
    "slope": lambda m, x, flag: F.leaky_relu(m.conv(x), 0.1 + flag),
    "early return": lambda m, x, flag: m.conv(x) if flag else m.norm(m.conv(x)),
    "a layer": lambda m, x, flag: (m.block if flag else m.norm)(m.conv(x)),
    "numpy": lambda m, x, f: (m.norm(y := m.conv(x)), f and y.detach().numpy()),
    "reshaped": lambda m, x, _: F.relu(y := m.conv(x)).unsqueeze_(0) * y.ndim,
    "other weights": lambda m, x, flag: (m.other_norm if flag else m.norm)(
        torch.func.functional_call(m.conv, {"bias": torch.ones(4)}, x)
    ),
    "a transform": lambda m, x, _: (
        F.relu(y := m.norm(m.conv(x))) + torch.func.grad(lambda z: (z * y).sum())(x)
    ),
    "a kernel": lambda m, x, _: (
        F.relu(y := m.conv(x)) + opsmith.transpose(y, axis=[0, 1, 2])
    ),
    "device": lambda m, x, _: F.relu(y := m.conv(x)) + torch.ones(1, device=y.device),
    "batched": lambda m, x, _: F.relu(y := m.conv(x)) + torch.vmap(lambda r: y + r)(y),
}


@pytest.mark.parametrize("name", SECOND_READERS)
def test_every_other_reader_gets_the_true_value(name):
    stock, model = frozen(SECOND_READERS[name])
    with torch.no_grad():
        for flag in False, True, True, False:
            assert_same(model(X, flag), stock(X, flag))


def test_a_value_that_leaves_the_model_is_a_plain_tensor():
    stock, model = frozen(keeps_a_feature)
    assert report(model)[0].folded == ("norm (BatchNorm1d)",)
    assert_same(model(X, True), stock(X, True))
    assert type(model.feature) is torch.Tensor
    assert_same(model.feature, stock.feature)
    assert "other code reads" in report(model)[0].reason


@pytest.mark.parametrize("mode", [torch.no_grad, torch.inference_mode])
@pytest.mark.parametrize(
    "alias", [lambda x: x, lambda x: x.data, torch.Tensor.numpy, np.from_dlpack]
)
def test_no_write_spoils_the_true_value(alias, mode):
    def overwrites(m, x, flag):
        x = x.clone()
        view = alias(x)
        result = m.relu(y := m.conv(x))
        view[:] = result[:] = 0
        return y + result if flag else result

    stock, model = frozen(overwrites)
    assert report(model)[0].folded == ("relu",)
    with mode():
        assert_same(model(X, True), stock(X, True))


def assign_data(y, target):
    target.data = y
    return target + 1


NATIVE_READERS = {
    "data": lambda y: assign_data(y, torch.empty(0)),
    "capsule": lambda y: torch.from_dlpack(to_dlpack(y)),
}


@pytest.mark.parametrize(
    ("name", "mode"),
    [
        ("data", torch.enable_grad),
        ("data", torch.inference_mode),
        ("capsule", torch.no_grad),
    ],
)
def test_a_native_reader_on_another_branch_raises_once(name, mode):
    read = NATIVE_READERS[name]
    stock, model = frozen(lambda m, x, flag: (read if flag else m.norm)(m.conv(x)))
    with mode():
        with pytest.raises(RuntimeError, match=r"set_data|data pointer"):
            model(X, True)
        assert_same(model(X, True), stock(X, True))
    assert report(model)[0].folded == ()


@pytest.mark.parametrize("name", NATIVE_READERS)
def test_a_native_reader_in_the_example_never_raises(name):
    def reads_twice(m, x, flag):
        x = m.norm(y := m.conv(x)) + NATIVE_READERS[name](y)
        x = m.block(x).relu()
        return m.other_norm(y := m.last(x)) + NATIVE_READERS[name](y)

    model = Custom(reads_twice)
    model.last = conv()
    stock, model = twins(model, freeze=True, example_inputs=X)
    assert [len(entry.folded) for entry in report(model)] == [0, 2, 0]
    with no_compiles(), torch.no_grad():
        assert_same(model(X), stock(X))


def test_a_reader_that_leaves_no_trace_is_cut_by_the_example():
    def drops(m, x, flag):
        held = [m.conv(x)]
        return m.norm(held[0]) + torch.from_dlpack(to_dlpack(held.pop()))

    stock, model = frozen(drops)
    with torch.no_grad():
        assert_same(model(X), stock(X))


def test_an_error_elsewhere_cuts_nothing():
    _, model = frozen(lambda m, x, flag: plain(m, x, flag).view(7 if flag else -1))
    with pytest.raises(RuntimeError, match="invalid for input"):
        model(X, True)
    assert len(report(model)[0].folded) == 2


@pytest.mark.parametrize(
    ("body", "stride", "folded"),
    [
        (plain, 3, ("norm (BatchNorm1d)", "relu")),
        (lambda m, x, _: m.norm(m.conv(x)), 3, ("norm (BatchNorm1d)",)),
        (lambda m, x, _: m.relu(m.conv(x)), 1, ("relu",)),
        (lambda m, x, _: m.relu(m.conv(x)), 3, ()),
    ],
)
def test_only_a_lone_activation_is_skipped_for_the_copy(body, stride, folded):
    model = Custom(body)
    model.conv.stride = (stride,)
    stock, model = twins(model, freeze=True, example_inputs=X)
    actual, ops = ops_run_by(model, X)
    assert_same(actual, stock(X))
    assert report(model)[0].folded == folded
    assert bool(ops & set(FOLDED)) == (not folded)


def test_a_sequential_folds_when_called_alone_and_after_a_cut():
    stock, model = frozen(
        lambda m, x, flag: m.block[0](x) if flag else m.block(x).relu()
    )
    for _ in range(2):
        assert_same(on_kernels(model.block, X, also_without=FOLDED), stock.block(X))
        assert_same(model(X, True), stock(X, True))
    assert report(model)[1].folded == ("block.1 (BatchNorm1d)",)


def test_a_traced_model_folds_copies_and_restores():
    stock = torch.fx.symbolic_trace(block()).eval()
    model = optimize(copy.deepcopy(stock), freeze=True, example_inputs=X)
    model.recompile()
    for clone in model, copy.deepcopy(model), pickle.loads(pickle.dumps(model)):
        assert_same(on_kernels(clone, X, also_without=FOLDED), stock(X))
    assert type(restore(model)).__bases__ == type(stock).__bases__


@pytest.mark.parametrize("name", ["conv", "norm", "relu", "block.0", "block.1"])
def test_a_later_hook_sees_and_changes_the_true_values(name):
    models = frozen(lambda m, x, flag: m.block(plain(m, x, flag)))
    for model in models:
        module = model.get_submodule(name)
        module.register_forward_pre_hook(lambda _, args: args[0] - 1)
        module.register_forward_hook(lambda _, args, y: y * args[0])
    assert_same(models[1](X), models[0](X))


@pytest.mark.parametrize("part", ["", "conv", "norm", "block"])
def test_loading_and_converting_pack_again(part):
    stock, model = frozen(lambda m, x, flag: m.block(plain(m, x, flag)))
    assert_same(model.state_dict(), stock.state_dict())
    state = stock.get_submodule(part).state_dict()
    for tensor in state.values():
        tensor.add_(1)
    model.get_submodule(part).load_state_dict(state)
    assert_same(on_kernels(model, X, also_without=FOLDED), stock(X))
    if not part:
        actual = on_kernels(model.double(), X.double(), also_without=FOLDED)
        assert_same(actual, stock.double()(X.double()))


def test_a_weight_that_is_assigned_for_each_call_is_not_packed():
    def assigns(m, x, flag):
        m.conv.weight = x.mean() * torch.ones(4, 4, 3)
        return m.conv(x)

    model = Custom(assigns)
    del model.conv.weight
    stock, model = twins(model, freeze=True)
    for x in X + 1, X + 2:
        assert_same(on_kernels(model, x), stock(x))


def test_a_changed_call_is_not_skipped():
    class Shifted(nn.Conv1d):
        def __call__(self, x):
            return super().__call__(x) - 1

    models = twins(nn.Sequential(Shifted(4, 4, 1), nn.ReLU(), *block()), freeze=True)
    for model in models:
        model[-1].forward = torch.sin
    assert_same(models[1](X), models[0](X))


def test_a_norm_that_another_model_has_frozen_is_not_stale():
    stock, model = twins(block(), freeze=True)
    other = optimize(nn.Sequential(conv(), model[1]).eval(), freeze=True)
    stock[1].running_mean += 1
    other[1].load_state_dict(stock[1].state_dict())
    assert_same(model(X), stock(X))


def test_a_model_whose_class_has_rules_of_its_own_freezes():
    class Registered(nn.Sequential):
        def __init_subclass__(cls, name):
            pass

    for stock in Registered(*block()), torch.fx.symbolic_trace(block()):
        expected = stock.eval()(X)
        assert_same(optimize(stock, freeze=True)(X), expected)
    for clone in copy.deepcopy(stock), pickle.loads(pickle.dumps(stock)):
        assert_same(clone(X), expected)


def test_a_frozen_model_refuses_to_train_until_restored():
    stock, model = frozen(plain)
    for module in model, model.conv, model.norm:
        with pytest.raises(RuntimeError, match="frozen"):
            module.train()
    assert not any(module.training for module in model.eval().modules())
    with pytest.raises(opsmith.Error, match=r"model\.eval\(\)"):
        optimize(block(), freeze=True)

    restore(model)
    for restored, original in zip(model.modules(), stock.modules(), strict=True):
        assert type(restored) is type(original)
        assert vars(restored).keys() == vars(original).keys()
    assert torch.equal(model.train()(X), stock.train()(X))


def checkpointed(m, x, flag):
    return m.norm(checkpoint(m.conv, x, use_reentrant=True))


@pytest.mark.filterwarnings("ignore:None of the inputs")
@pytest.mark.parametrize("body", [plain, checkpointed])
def test_gradients_reach_the_input_of_a_frozen_model(body):
    inputs = [X.clone().requires_grad_() for _ in range(2)]
    for model, x in zip(frozen(body), inputs, strict=True):
        (model(x) + x).sum().backward()
    assert_same(inputs[1].grad, inputs[0].grad)


def test_a_frozen_model_copies_and_pickles():
    stock, model = frozen(plain)
    for clone in copy.deepcopy(model), pickle.loads(pickle.dumps(model)):
        assert_same(on_kernels(clone, X, also_without=FOLDED), stock(X))
        clone.load_state_dict(Custom(plain).state_dict())
        assert type(restore(clone)) is Custom
    assert_same(model(X), stock(X))


def test_threads_share_a_few_kernels_for_changing_lengths():
    stock, model = frozen(plain)
    inputs = [torch.randn(2, 4, length) for length in range(1, 60)]
    before = opsmith.cache_info()["compiles"]
    with ThreadPoolExecutor(4) as pool:
        actual = list(pool.map(model, inputs))
    assert opsmith.cache_info()["compiles"] < before + 20
    assert_same(actual, list(map(stock, inputs)))


def test_the_example_run_changes_nothing():
    model, x = nn.Sequential(nn.ReLU(inplace=True), nn.Dropout(), block()), X.clone()
    state, random_state = copy.deepcopy(model.state_dict()), torch.get_rng_state()
    optimize(model, example_inputs=x)
    assert all(module.training for module in model.modules())
    assert_same(
        (model.state_dict(), torch.get_rng_state(), x), (state, random_state, X)
    )
    nested = Custom(lambda m, x, _: m.conv(x["a"][0].zero_()))
    optimize(nested, example_inputs=({"a": [x]},))
    assert_same(x, X)
