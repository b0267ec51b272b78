"""Frozen PyTorch models: what is folded, and that folding changes no result."""

import copy
import gc
import pickle
import weakref
from concurrent.futures import ThreadPoolExecutor

import pytest
import torch
from support import no_compiles, run
from torch import nn
from torch.nn import functional as F
from torch.utils.checkpoint import checkpoint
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
        self.conv, self.block, self.body = conv(), block(), body

    def forward(self, x):
        return self.body(self, x)


def plain(m, x):
    return m.block(m.conv(x))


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
def test_each_activation_is_folded_and_has_the_stock_gradient(activation):
    _, ops = ops_run_by(activation, X)
    ops -= {"empty", "empty_like", "empty_strided", "to", "_to_copy", "copy_"}
    stock, model = twins(nn.Sequential(conv(), activation), freeze=True)
    assert_same(on_kernels(model, X, also_without=ops), stock(X))

    found = []
    for model in twins(nn.Sequential(*block()[:2], activation), freeze=True):
        x = X.clone().requires_grad_()
        found.append(gradients(model, x, model(x)))
    assert_same(found[1], found[0])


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


def test_example_inputs_compile_the_kernels():
    stock, model = frozen(plain)
    for mode in torch.enable_grad, torch.no_grad, torch.inference_mode:
        with no_compiles(), mode():
            actual = on_kernels(model, X.clone(), also_without=FOLDED)
        assert_same(actual, stock(X))


def test_a_models_own_forward_runs_once_and_sees_plain_tensors():
    seen = []

    def peeks(m, x):
        seen.append(y := m.conv(x))
        return F.relu(m.block[1](y))

    stock, model = frozen(peeks)
    assert_same(model(X), stock(X))
    assert [type(y) for y in seen] == [torch.Tensor] * 3
    assert report(model)[0].folded == ()


def test_a_new_size_does_not_wait_for_llvm():
    script = """
        import opsmith, torch
        from opsmith.torch import optimize

        counts = []
        for channels, is_deterministic in (2, False), (3, True):
            torch.use_deterministic_algorithms(is_deterministic)
            layer = optimize(torch.nn.Conv1d(channels, 2, 3).eval(), freeze=True)
            for length in range(3, 9):
                layer(torch.ones(1, channels, length))
            counts.append(opsmith.cache_info()["quick_compiles"])
        print(json.dumps(counts))
    """
    # Three lengths get kernels of their own, and the rest share one, unless each must.
    assert run(script, OPSMITH_CACHE_DIR="") == [3 + 1, 4 + 6]


def test_a_traced_model_copies_and_restores():
    stock = torch.fx.symbolic_trace(block()).eval()
    model = optimize(copy.deepcopy(stock), freeze=True, example_inputs=X)
    model.recompile()
    for clone in model, copy.deepcopy(model), pickle.loads(pickle.dumps(model)):
        assert_same(on_kernels(clone, X), stock(X))
    assert type(restore(model)).__bases__ == type(stock).__bases__


@pytest.mark.parametrize("name", ["conv", "block.0", "block.1", "block.2"])
def test_a_later_hook_sees_and_changes_the_true_values(name):
    models = frozen(plain)
    for model in models:
        module = model.get_submodule(name)
        module.register_forward_pre_hook(lambda _, args: args[0] - 1)
        module.register_forward_hook(lambda _, args, y: y * args[0])
    assert_same(models[1](X), models[0](X))


def test_a_weight_that_is_assigned_for_each_call_is_read_and_gets_its_gradient():
    def assigns(m, x):
        m.conv.weight = x.mean() * torch.ones(4, 4, 3)
        return m.conv(x)

    model = Custom(assigns)
    del model.conv.weight
    stock, model = twins(model, freeze=True)
    for x in X + 1, X + 2:
        x.requires_grad_()
        actual, expected = on_kernels(model, x), stock(x)
        assert_same(actual, expected)
        assert_same(*(torch.autograd.grad(y.sum(), x) for y in (actual, expected)))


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
    for module in model, model.conv, model.block[1]:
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


def gradients(model, x, y):
    """Returns those of all but a convolution's parameters, where they are asked for."""
    norms = [
        m for m in model.modules() if isinstance(m, nn.modules.batchnorm._NormBase)
    ]
    tensors = x, *(weight for norm in norms for weight in norm.parameters())
    wanted = [tensor for tensor in tensors if tensor.requires_grad]
    return torch.autograd.grad(y.square().mean(), wanted, create_graph=True)


@pytest.mark.parametrize("wanted", ["x", "weight", "bias", "x weight bias"])
@pytest.mark.parametrize("layout", [torch.contiguous_format, torch.channels_last])
def test_the_input_and_a_folded_norm_get_the_stock_gradients(wanted, layout):
    norm = nn.BatchNorm2d(4)
    first = nn.Conv2d(4, 4, 2, padding=1, padding_mode="reflect"), norm, nn.SiLU(True)
    second = nn.ConvTranspose2d(4, 4, 2, 2, bias=False), norm
    layers = *first, *second, nn.Conv2d(4, 2, 1), nn.Tanh()
    models = twins(nn.Sequential(*layers), freeze=True)
    x = (X.view(2, 4, 5, 1) * torch.rand(3)).contiguous(memory_format=layout)
    x.requires_grad_("x" in wanted)
    results = []
    for model in models:
        for name, weight in model[1].named_parameters():
            weight.requires_grad_(name in wanted)
        found = gradients(model, x, model(x).mul(2))
        results.append((found, gradients(model, x, found[0])))
    assert_same(results[1], results[0])
    if wanted != "x":
        on_kernels(models[1], x, also_without=FOLDED)


@pytest.mark.parametrize("dtype", [torch.float16, torch.float64])
def test_a_folded_norm_has_its_gradient_in_other_dtypes(dtype):
    x, found = X.to(dtype) / 9, []
    for model in twins(block().to(dtype), freeze=True):
        y = model(x)
        found.append(gradients(model, x, y))
    tolerance = 10 * torch.finfo(dtype).eps
    torch.testing.assert_close(found[1], found[0], rtol=tolerance, atol=tolerance)


def test_a_folded_norm_trains_as_in_stock_and_a_convolution_does_not():
    models, seen = twins(block(), freeze=True), []
    models[0][0].requires_grad_(False)
    models[1][1].weight.register_hook(seen.append)
    for model in models:
        optimizer = torch.optim.SGD(model.parameters(), 0.1)
        for _ in range(3):
            optimizer.zero_grad()
            model[:2](X).add_(X).square().mean().backward()
            optimizer.step()
    assert_same(models[1].state_dict(), models[0].state_dict())
    assert len(seen) == 3


def test_a_backward_hook_on_a_folded_module_runs():
    seen = []
    for model in twins(nn.Sequential(*block()[:2], nn.ReLU()), freeze=True):
        model[2].register_full_backward_hook(lambda _, dx, dy: seen.append(dx))
        model(X).square().sum().backward()
    assert_same(seen[1], seen[0])


def test_a_folded_norm_gets_the_gradient_of_the_weights_that_it_ran_with():
    results = []
    for model in twins(block(), freeze=True):
        weight = torch.full([4], 3.0, requires_grad=True)
        y = torch.func.functional_call(model, {"1.weight": weight}, X)
        results.append(torch.autograd.grad(y.square().mean(), weight))
    assert_same(results[1], results[0])


@pytest.mark.parametrize("use_reentrant", [False, True])
def test_a_checkpointed_frozen_model_has_the_stock_gradients(use_reentrant):
    results = []
    for model in frozen(plain):
        x = X.clone().requires_grad_()
        checkpoint(model, x, use_reentrant=use_reentrant).sum().backward()
        results.append((x.grad, model.block[1].weight.grad))
    assert_same(results[1], results[0])


def test_a_frozen_model_is_freed():
    model = optimize(block().eval(), freeze=True)
    model[1].owner = [model]
    model(X)
    layer = weakref.ref(model[0])
    del model
    gc.collect()
    assert layer() is None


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
    before = opsmith.cache_info()["quick_compiles"]
    with ThreadPoolExecutor(4) as pool:
        actual = list(pool.map(model, inputs))
    assert opsmith.cache_info()["quick_compiles"] < before + 40
    assert_same(actual, list(map(stock, inputs)))


def test_the_example_run_changes_nothing():
    model, x = nn.Sequential(nn.ReLU(inplace=True), nn.Dropout(), block()), X.clone()
    state, random_state = copy.deepcopy(model.state_dict()), torch.get_rng_state()
    optimize(model, example_inputs=x)
    assert all(module.training for module in model.modules())
    assert_same(
        (model.state_dict(), torch.get_rng_state(), x), (state, random_state, X)
    )
    nested = Custom(lambda m, x: m.conv(x["a"][0].zero_()))
    optimize(nested, example_inputs=({"a": [x]},))
    assert_same(x, X)
