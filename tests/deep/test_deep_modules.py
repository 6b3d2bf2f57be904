"""The torch modules, the adaptive loss and its controller."""

import math
import pickle

import numpy as np
import pytest
import torch
from numpy.testing import assert_allclose
from skorch import NeuralNetRegressor
from torch import nn
from torch.testing import assert_close
from torch.utils.data import TensorDataset

from skhouse.deep import (
    BGRUCNN,
    CNN,
    AdaptiveLoss,
    DeepMLP,
    LossBalancer,
    ReinforceController,
    modified_dice,
)
from skhouse.deep._bgru_cnn import Tokens
from skhouse.deep._gru import BidirectionalGRU
from skhouse.deep._member_layers import Convolutions, Head
from skhouse.deep._muon import Muon
from skhouse.deep._net import Batches

Y, P = torch.tensor([[0.2, 0.5, 0.8], [0.3, 0.5, 0.6]], dtype=torch.float64)
MSE, DICE = 0.05 / 3, 0.05 / (0.93 + 0.70 + 1e-4)
each_module = pytest.mark.parametrize("module", [DeepMLP, CNN, BGRUCNN])


@pytest.fixture
def generator():
    return torch.Generator().manual_seed(0)


def normal(generator, *shape):
    return torch.randn(shape, generator=generator, dtype=torch.float64)


# Modules


@pytest.mark.parametrize("n_steps", [1, 6])
def test_the_gru_and_its_gradients_equal_torchs(generator, n_steps):
    gru = BidirectionalGRU(2, 3, 4, generator).double()
    x = normal(generator, 2, 3, n_steps, 5).requires_grad_()
    pull = normal(generator, 2, 8, n_steps, 5)
    states = torch.cat(gru(x), dim=1)
    states.backward(pull)
    ours = {
        "weight_ih_l0": gru.input.weight,
        "bias_ih_l0": gru.input.bias,
        "weight_hh_l0": gru.recurrent.weight,
        "bias_hh_l0": gru.recurrent.bias,
    }
    for member in 0, 1:
        places = {"": 2 * member, "_reverse": 2 * member + 1}
        pairs = {n + end: (w, i) for n, w in ours.items() for end, i in places.items()}
        theirs = nn.GRU(3, 4, bidirectional=True).double()
        theirs.load_state_dict({n: w[i].squeeze(1) for n, (w, i) in pairs.items()})
        sequence = x[member].detach().permute(1, 2, 0).requires_grad_()
        expected = theirs(sequence)[0].permute(2, 0, 1)
        expected.backward(pull[member])
        assert_close(states[member], expected)
        assert_close(x.grad[member], sequence.grad.permute(2, 0, 1))
        for name, (weights, i) in pairs.items():
            assert_close(weights.grad[i].squeeze(1), getattr(theirs, name).grad)


@pytest.mark.filterwarnings("ignore:Using padding='same'")
@pytest.mark.parametrize("widths", [(1, 3, 5), (2, 3), (4,)])
def test_merged_convolutions_equal_separate_ones(generator, widths):
    layer = Convolutions(2, 3, 4, widths, generator).double()
    x = normal(generator, 2, 3, 7, 5)
    for member, biases in enumerate(layer.bias.view(2, -1, 4)):
        branches = [
            nn.functional.conv1d(
                x[member].permute(2, 0, 1), w[member], b, padding="same"
            )
            for w, b in zip(layer.weight, biases, strict=True)
        ]
        assert_close(layer(x)[member], torch.cat(branches, 1).relu().permute(1, 2, 0))


def test_a_feature_moves_the_token_of_its_column_only(generator):
    tokens = Tokens(1, ["a", "b", "a", None], 3, 2, 0.3, generator).double()
    x = normal(generator, 1, 4, 1)
    moved = []
    for step in torch.eye(4)[..., None]:
        change = tokens(x + step, x + step) - tokens(x, x)
        moved.append(change.abs().sum(dim=(0, 1, 3)).nonzero().item())
    assert moved == [0, 1, 0, 2]
    with pytest.raises(ValueError, match="each of the 3 features; it has 2"):
        BGRUCNN(3, columns="ab")


@each_module
def test_members_learn_apart_and_predict_their_mean(generator, module):
    network = module(7, n_members=3, generator=generator).double()
    X = normal(generator, 20, 7)
    members = network(X)
    assert_close(network.eval()(X), members.mean(dim=1, keepdim=True))
    members[:, 0].square().sum().backward()
    for name, weights in network.named_parameters():
        first, *others = weights.grad.view(3, -1)
        assert first.any(), name
        assert not torch.cat(others).any(), name


def test_both_directions_and_every_branch_get_gradients(generator):
    network = BGRUCNN(7, generator=generator).double()
    network(normal(generator, 20, 7)).square().sum().backward()
    forwards, backwards = network.gru.recurrent.weight.grad
    one, three, five = (w.grad for w in network.convolutions.weight)
    assert all(grad.any() for grad in (forwards, backwards, one, three, five))


def test_dropout_keeps_the_mean_and_is_off_in_evaluation(generator):
    head = Head(1, [1, 1], "identity", 0.25, generator)
    for name, weights in head.named_parameters():
        nn.init.constant_(weights, "weight" in name)
    x = torch.ones(1, 1, 10_000)
    assert head(x).unique().tolist() == pytest.approx([0, 4 / 3])
    assert head(x).mean().item() == pytest.approx(1, abs=0.02)
    assert_close(head.eval()(x), x)


def test_dropout_reaches_the_grus_states(generator):
    network, seen = BGRUCNN(5, dropout=0.25, generator=generator), []
    network.fuse.register_forward_pre_hook(lambda _, given: seen.append(given[0]))
    X = normal(generator, 500, 5)
    network(X), network.eval()(X)
    dropped, whole = (fused[:, 8:] for fused in seen)  # The tokens come first.
    assert (dropped == 0).float().mean().item() == pytest.approx(0.25, abs=0.02)
    assert_close(dropped, (dropped != 0) * whole / 0.75)


@each_module
def test_a_feature_without_emphasis_has_no_effect(generator, module):
    network, X = module(3, generator=generator).eval(), normal(generator, 9, 3)
    nn.init.ones_(network.skip)
    expected = network(X)
    network.add_emphasis()
    assert_close(network(X), expected)
    network.emphasis[1] = 0
    moved = [not torch.equal(network(X + step), network(X)) for step in torch.eye(3)]
    assert moved == [True, False, True]


def test_the_two_parts_hold_every_weight_once(generator):
    network = BGRUCNN(3, generator=generator)
    gru, cnn = network.parts()
    assert sorted(map(id, gru + cnn)) == sorted(map(id, network.parameters()))
    assert set(network.gru.parameters()) < set(gru)
    assert set(network.convolutions.parameters()) < set(cnn)


def test_input_noise_has_its_spread_in_training_only(generator):
    network = DeepMLP(
        1,
        [1],
        n_frequencies=0,
        activation="identity",
        input_noise=0.5,
        generator=generator,
    )
    for name, weights in network.named_parameters():
        nn.init.constant_(weights, "weight" in name)
    X = torch.zeros(10_000, 1)
    assert network(X).std().item() == pytest.approx(0.5, abs=0.02)
    assert_close(network.eval()(X), X)


def test_an_epoch_has_each_row_once_in_equal_batches(generator):
    rows = torch.arange(101)
    batches = Batches(TensorDataset(rows, -rows), 50, generator)
    first, second = list(batches), list(batches)
    assert [len(x) for x, _ in first] == [34, 34, 33]
    assert sorted(torch.cat([x for x, _ in first]).tolist()) == rows.tolist()
    assert all(torch.equal(x, -y) for x, y in first)
    assert not torch.equal(first[0][0], second[0][0])


@pytest.mark.parametrize("shape", [(2, 32, 50), (2, 50, 32)])
def test_muon_moves_a_matrix_by_its_gradients_singular_vectors(generator, shape):
    matrix, bias = (nn.Parameter(torch.zeros(s).double()) for s in (shape, (2, 32, 1)))
    matrix.grad, bias.grad = (normal(generator, *w.shape) for w in (matrix, bias))
    optimizer = Muon([matrix, bias], lr=0.1, weight_decay=0)
    optimizer.step()
    u, s, v = torch.linalg.svd(matrix.grad, full_matrices=False)
    s = s / s.norm(dim=1, keepdim=True)
    for _ in range(4):
        s = 3.4445 * s - 4.775 * s**3 + 2.0315 * s**5
    assert_close(matrix.detach(), -0.1 * 0.2 * 50**0.5 * u * s[:, None] @ v)
    assert_close(bias.detach(), -0.1 * bias.grad.sign(), atol=1e-4, rtol=0)  # Adam's.
    optimizer.load_state_dict(optimizer.state_dict())  # As `Checkpoint` does.


# The loss


def test_the_adaptive_loss_on_a_worked_example():
    loss = AdaptiveLoss()
    assert modified_dice(P, Y).item() == pytest.approx(0.030673, abs=1e-6)
    loss.balance = math.log(2)
    assert loss(P, Y).item() == pytest.approx(0.048670, abs=1e-6)
    loss.rebalance()
    assert loss.balance == pytest.approx(0.304985, abs=1e-6)
    assert loss.weights[0] * MSE == pytest.approx(loss.weights[1] * DICE)


def test_modified_dice_is_least_at_the_truth():
    assert modified_dice(Y, Y) == 0
    # The overlap form prefers this guess to the truth.
    assert modified_dice(torch.tensor([0.0, 1, 1]), Y).item() == pytest.approx(
        0.33 / 2.9301
    )
    weighted = modified_dice(P, Y, prediction_weight=2, target_weight=3, eps=1)
    assert weighted.item() == pytest.approx(0.05 / (2 * 0.70 + 3 * 0.93 + 1))


def test_the_loss_takes_any_range_shape_and_weights():
    loss, expected = AdaptiveLoss(), pytest.approx(MSE + DICE)
    assert AdaptiveLoss((-3, 7))(10 * P - 3, 10 * Y - 3).item() == expected
    assert loss(P[:, None], Y).item() == expected
    assert loss(P, Y[:, None]).item() == expected
    assert 2 * loss(torch.stack([P, Y], dim=1), Y).item() == expected
    repeated = [0, 0, 1]
    assert_close(loss(P, Y, torch.tensor([2, 1, 0])), loss(P[repeated], Y[repeated]))


def test_the_balance_is_bounded_and_ignores_validation_batches():
    loss = AdaptiveLoss()
    loss(P, Y)
    loss.eval()(100 * P, Y)
    loss.rebalance(0.25)
    assert loss.balance == pytest.approx(0.304985 + 0.25, abs=1e-6)
    loss.train()(100 * P, 100 * Y)
    loss.rebalance()
    assert loss.balance == -2
    loss(Y, Y)
    loss.rebalance()
    assert loss.balance == 0


def test_bad_input_to_the_loss_is_named():
    with pytest.raises(ValueError, match="3 predictions need one target"):
        modified_dice(P, Y[:2])
    with pytest.raises(ValueError, match="target_range"):
        AdaptiveLoss((1, 1))
    with pytest.raises(ValueError, match="must be positive"):
        AdaptiveLoss(target_weight=0)
    with pytest.raises(ValueError, match="no new batch in training mode"):
        AdaptiveLoss().rebalance()


# The controller


@pytest.mark.parametrize("action", [0, 1, 2])
def test_the_controller_learns_the_rewarded_action(action):
    controller = ReinforceController(action)
    for step in range(200):
        assert -1 <= controller.act(step / 200) <= 1
        controller.learn(0.1 if controller.action == action else 0.0)
    assert controller.probabilities[action] > 0.9


def test_a_nan_reward_teaches_nothing():
    controller = ReinforceController(0)
    controller.act(0)
    controller.learn(math.nan)
    controller.act(0.5)
    assert_allclose(controller.probabilities, 1 / 3)


def test_the_controllers_first_update_by_hand():
    controller = ReinforceController(0)
    offset = controller.act(0.5)
    first = controller.action
    assert offset == 0.25 * (first - 1)
    controller.learn(5.0)
    controller.act(0.5)
    # The advantage is scaled to 1, and the states (1, 0.5, 0, 0) and (1, 0.5, offset,
    # 1) have the product 1.25: the chosen action's score gains 0.1 * 1.25 on the rest.
    odds = math.exp(0.125)
    assert controller.probabilities[first] == pytest.approx(odds / (odds + 2))


def own_net(module=None, callback=None, **settings):
    return NeuralNetRegressor(
        module or DeepMLP(3),
        callbacks=[callback or LossBalancer(random_state=0)],
        **{"criterion": AdaptiveLoss, "max_epochs": 8, "verbose": 0} | settings,
    )


@pytest.fixture
def arrays():
    X = np.random.default_rng(0).standard_normal((300, 3), dtype=np.float32)
    return X, 0.5 + 0.1 * X[:, :1] + 0.1 * np.abs(X[:, 1:2])


@each_module
def test_the_parts_train_in_a_plain_skorch_net(generator, arrays, module):
    network = module(3, (16,), n_members=2, generator=generator)
    net = own_net(network, optimizer=torch.optim.Adam, lr=0.02, batch_size=48)
    assert net.fit(*arrays).score(*arrays) > 0.8
    weights = np.array(net.history[:, ("mse_weight", "dice_weight")])
    assert_allclose(weights.prod(axis=1), np.ones(8))
    assert len(set(weights[:, 0])) == 8
    assert_allclose(
        pickle.loads(pickle.dumps(net)).predict(arrays[0]), net.predict(arrays[0])
    )


def test_the_reward_is_the_log_fall_in_validation_mse(generator, arrays, monkeypatch):
    rewards = []
    monkeypatch.setattr(ReinforceController, "learn", lambda _, r: rewards.append(r))
    X, y = arrays
    net = own_net(DeepMLP(3, generator=generator), max_epochs=3).initialize()
    before = np.mean((net.predict(X[:60]) - y[:60]) ** 2)  # skorch's validation rows.
    after = np.mean((net.partial_fit(X, y).predict(X[:60]) - y[:60]) ** 2)
    assert len(rewards) == 3
    assert sum(rewards) == pytest.approx(math.log(before / after), rel=1e-4)


def test_skorchs_validation_loss_is_free_of_the_moving_weights(generator, arrays):
    X, y = arrays
    net = own_net(DeepMLP(3, generator=generator), max_epochs=3).fit(X, y)
    mse = np.mean((net.predict(X[:60]) - y[:60]) ** 2)
    assert net.history[-1, "valid_loss"] == pytest.approx(mse, rel=1e-4)


@each_module
def test_a_module_takes_float64_rows(generator, module):
    network, X = module(3, generator=generator), normal(generator, 4, 3)
    assert_close(network(X), network(X.float()))


@each_module
def test_a_misused_module_says_why(generator, module):
    with pytest.raises(ValueError, match=r"n_features=6, .* shape \(4, 5\)"):
        module(6, linear_skip=False, generator=generator)(torch.zeros(4, 5))
    with pytest.raises(ValueError, match="activation must be one of"):
        module(3, activation="ReLU", generator=generator)
    with pytest.raises(ValueError, match="dropout must be"):
        module(3, dropout=1, generator=generator)


def test_a_misused_balancer_says_why(arrays):
    with pytest.raises(ValueError, match="needs validation rows"):
        own_net(train_split=None).fit(*arrays)
    with pytest.raises(TypeError, match="needs an AdaptiveLoss"):
        own_net(criterion=nn.MSELoss).fit(*arrays)
    with pytest.raises(ValueError, match="controller must be"):
        own_net(callback=LossBalancer("ppo")).fit(*arrays)
