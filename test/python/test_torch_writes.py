"""A frozen PyTorch model sees changes to its weights and settings at the next call."""

import copy

import pytest
import torch
from torch import nn
from torch.nn.utils import parametrizations, parametrize, prune
from torch_support import assert_same, on_kernels, twins

from opsmith.torch import optimize, report

pytestmark = [
    pytest.mark.usefixtures("any_size"),
    pytest.mark.filterwarnings("ignore::FutureWarning"),
]

#: So many that only a sample of the weight is read at each call.
CHANNELS = 64
X = torch.linspace(-90, 90, CHANNELS * 5).sin().reshape(1, CHANNELS, 5)


def block():
    conv = nn.Conv1d(CHANNELS, CHANNELS, 3, padding=1)
    return nn.Sequential(conv, nn.BatchNorm1d(CHANNELS), nn.LeakyReLU(0.5))


def assert_follows(models, change, is_folded=True):
    """Makes a change to both models, which must alter their results alike."""
    stock, model = models
    with torch.no_grad():
        before = model(X)
        for each in models:
            torch.manual_seed(1)
            change(each)
        expected = stock(X)
        assert not torch.allclose(expected, before, rtol=1e-3, atol=1e-3)
        unwanted = ["batch_norm", "leaky_relu"] if is_folded else []
        assert_same(on_kernels(model, X, also_without=unwanted), expected)


def assign_data(tensor, value):
    tensor.data = value


def with_one_changed(tensor):
    changed = tensor.detach().clone()
    changed.view(-1)[len(changed) // 2 + 1] += 5
    return changed


WRITES = {
    "mul_": lambda t: t.mul_(2),
    "copy_": lambda t: t.copy_(with_one_changed(t)),
    "lerp_": lambda t: t.lerp_(torch.rand_like(t), 0.1),
    "one element": lambda t: t.view(-1)[-7].add_(5),
    "foreach": lambda t: torch._foreach_add_([t], 1),
    "data.add_": lambda t: t.data.add_(torch.rand_like(t)),
    "data.mul_ by a mask": lambda t: t.data.mul_(torch.rand_like(t) > 0.1),
    "one filter through data": lambda t: t.data[37].add_(1),
    "data =": lambda t: assign_data(t, with_one_changed(t)),
    "set_": lambda t: t.set_(with_one_changed(t)),
    "numpy": lambda t: t.detach().numpy().fill(3),
    "vector_to_parameters": lambda t: nn.utils.vector_to_parameters(
        torch.rand(t.numel()), [t]
    ),
}


@pytest.mark.parametrize("write", WRITES)
def test_a_write_to_any_tensor_is_seen(write):
    for name in block().state_dict().keys() - {"1.num_batches_tracked"}:
        assert_follows(
            twins(block(), freeze=True),
            lambda m, name=name: WRITES[write](m.state_dict(keep_vars=True)[name]),
        )


def test_a_change_of_sign_or_of_order_is_seen():
    models = twins(block(), freeze=True)
    for change in (
        lambda w: w.data.neg_(),
        lambda w: w.data.copy_(w.flip(0)),
        lambda w: assign_data(w, w.data.transpose(0, 1)),
        lambda w: assign_data(w, w.data[..., :2]),
    ):
        for model in models:
            change(model[0].weight)
        assert_same(models[1](X), models[0](X))


def test_a_layer_alone_sees_a_write():
    layer = optimize(nn.Conv2d(1, 1, 1, bias=False).eval(), freeze=True)
    with torch.no_grad():
        for weight in 1, 2:
            layer.weight.fill_(weight)
            assert layer(torch.ones(1, 1, 1, 1)).item() == weight


def test_a_shallow_copy_with_other_parameters_uses_those():
    layer = optimize(nn.Conv1d(CHANNELS, 1, 1, bias=False).eval(), freeze=True)
    twin = copy.copy(layer)
    twin._parameters = layer._parameters | {"weight": -layer.weight}
    assert_same(twin(X), -layer(X))


def test_weights_that_count_no_writes_are_followed_too():
    with torch.inference_mode():
        models = twins(block(), freeze=True)
        assert_follows(models, lambda m: m[0].weight.mul_(2))
        state = {"0.weight": with_one_changed(models[0][0].weight)}
        assert_follows(models, lambda m: m.load_state_dict(state, strict=False))


@pytest.mark.parametrize(
    ("position", "name", "value"),
    [
        (0, "weight", nn.Parameter(torch.ones(CHANNELS, CHANNELS, 3) / 9)),
        (0, "bias", None),
        (0, "padding_mode", "circular"),
        (1, "eps", 0.5),
        (1, "running_mean", torch.ones(CHANNELS)),
        (1, "bias", None),
        (2, "negative_slope", 0.1),
    ],
)
def test_a_new_tensor_or_setting_is_seen(position, name, value):
    models = twins(block(), freeze=True)
    assert_follows(models, lambda m: setattr(m[position], name, value))


def test_a_norm_that_starts_to_use_the_batch_is_no_longer_folded():
    def forget(model):
        model[1].running_mean = model[1].running_var = None

    models = twins(block(), freeze=True)
    assert_follows(models, forget, is_folded=False)
    assert report(models[1])[0].folded == ()


@pytest.mark.parametrize("part", ["", "0", "1"])
def test_loading_and_converting_are_seen(part):
    stock, model = models = twins(block(), freeze=True)
    state = {k: t + 1 for k, t in stock.get_submodule(part).state_dict().items()}
    assert_follows(models, lambda m: m.get_submodule(part).load_state_dict(state))
    actual = on_kernels(model.double(), X.double(), also_without=["batch_norm"])
    assert_same(actual, stock.double()(X.double()))


def test_a_write_that_is_missed_is_never_half_seen():
    stock, model = twins(block(), freeze=True)
    old = copy.deepcopy(stock)
    with torch.no_grad():
        model(X)
        for each in stock, model:
            each[0].weight.data[5, 40, 1] += 5
        assert_same(model(X), old(X))
        # The layer alone needs a kernel of its own, and then all get the new weights.
        assert_same(model[0](X), stock[0](X))
        assert_same(model(X), stock(X))
        for each in stock, model:
            each[0].weight.data[5, 40, 1] += 5
        assert_same(optimize(model, freeze=True)(X), stock(X))


#: What computes a weight, and what removes that again.
REPARAMETRIZATIONS = {
    "weight_norm": (nn.utils.weight_norm, nn.utils.remove_weight_norm),
    "spectral_norm": (nn.utils.spectral_norm, nn.utils.remove_spectral_norm),
    "prune": (
        lambda layer: prune.l1_unstructured(layer, "weight", 0.3),
        lambda layer: prune.remove(layer, "weight"),
    ),
    **{
        f"parametrized {norm.__name__}": (
            norm,
            lambda layer: parametrize.remove_parametrizations(layer, "weight"),
        )
        for norm in (parametrizations.weight_norm, parametrizations.spectral_norm)
    },
}


def reparametrized(apply, is_applied_first=True):
    """Returns a stock and a frozen model. Deep copies would share a class."""
    models = []
    for convert in lambda m: m, lambda m: optimize(m, freeze=True):
        torch.manual_seed(0)
        model = block() if is_applied_first else convert(block().eval())
        apply(model[0])
        # A spectral norm starts from random vectors, which training mode improves.
        model[0](X)
        models.append(convert(model.eval()) if is_applied_first else model.eval())
    return models


@pytest.mark.parametrize("is_applied_first", [False, True])
@pytest.mark.parametrize("name", REPARAMETRIZATIONS)
def test_a_computed_weight_follows_its_sources_and_can_be_removed(
    name, is_applied_first
):
    apply, remove = REPARAMETRIZATIONS[name]
    stock, model = models = reparametrized(apply, is_applied_first)
    for key in stock[0].state_dict():
        assert_follows(
            models, lambda m, key=key: m[0].state_dict()[key].data.uniform_(1, 2)
        )
    expected = stock(X)
    with torch.no_grad():
        on_kernels(model, X, also_without=["_weight_norm", "div", "mul"])
    for each in models:
        remove(each[0])
    assert_same(model.state_dict(), stock.state_dict())
    assert_same(model(X), expected)
    assert_follows(models, lambda m: m[0].weight.add_(X.mT[:, :3].mT))


def test_a_pruned_layer_can_be_pruned_again():
    apply, _ = REPARAMETRIZATIONS["prune"]
    models = reparametrized(apply)
    assert prune.is_pruned(models[1])
    assert_follows(models, lambda m: apply(m[0]))
    assert_follows(models, lambda m: prune.l1_unstructured(m[0], "bias", 0.9))


def test_a_hook_may_change_a_computed_weight():
    def doubles(layer, _):
        layer.weight = layer.weight * 2

    models = reparametrized(nn.utils.weight_norm)
    assert_follows(
        models, lambda m: m[0].register_forward_pre_hook(doubles), is_folded=False
    )


def test_a_weight_that_is_a_buffer_is_read_at_each_call():
    models = twins(block(), freeze=True)
    for model in models:
        weight = model[0].weight.detach()
        del model[0].weight
        model[0].register_buffer("weight", weight)
    assert_follows(
        models, lambda m: m[0].weight.data[5, 40, 1].add_(5), is_folded=False
    )


def test_a_parametrization_of_the_users_own_runs_at_each_call():
    scale = [1]

    class Scaled(nn.Module):
        def forward(self, weight):
            return weight * scale[0]

    for position in 0, 1:
        stock, model = twins(block(), freeze=True)
        for each in stock, model:
            parametrize.register_parametrization(each[position], "weight", Scaled())
        for scale[0] in 2, 3:
            assert_same(model(X), stock(X))
