"""Frozen PyTorch models: what is folded, and that folding changes no result."""

import copy
import pickle
from concurrent.futures import ThreadPoolExecutor

import pytest
import torch
from support import no_compiles
from torch import nn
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
        self.first, self.block, self.body = block(), block()[:2], body
        self.conv, self.norm, self.relu = self.first

    def forward(self, x, flag=False):
        return self.body(self, x, flag)


def plain(m, x, flag):
    return m.first(x)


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
def test_each_activation_is_folded(activation):
    _, ops = ops_run_by(activation, X)
    ops -= {"empty", "empty_like", "empty_strided", "to", "_to_copy", "copy_"}
    stock, model = twins(nn.Sequential(conv(), activation), freeze=True)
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


def test_example_inputs_compile_the_folded_kernels():
    stock, model = frozen(plain)
    with no_compiles(), torch.inference_mode():
        assert_same(on_kernels(model, X.clone(), also_without=FOLDED), stock(X))


def test_a_branch_that_the_example_did_not_take_gets_the_true_value():
    def reads(m, x, flag):
        x, holder = x.clone(), torch.empty(0)
        y = m.conv(x)
        if flag:
            x.numpy()[:], holder.data = 0, y
        return m.relu(m.norm(y)), holder

    stock, model = frozen(reads)
    assert_same(model(X, True), stock(X, True))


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


def test_gradients_reach_the_input_of_a_frozen_model():
    x = X.clone().requires_grad_()
    stock, model = frozen(plain)
    assert_same(*(torch.autograd.grad(m(x).sum(), x) for m in (model, stock)))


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
