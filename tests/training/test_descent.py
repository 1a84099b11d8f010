import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression

torch = pytest.importorskip("torch")

from auditor.errors import InputError  # noqa: E402
from auditor.record.training import Hyperparameters  # noqa: E402
from auditor.training.descent import Learner, check_device, descend, invariance_penalty  # noqa: E402


def learner(weights=None, features=True, **changes):
    values = {"learning_rate": 0.05, "steps": 60, "l2": 0.01, "penalty": 0, "anneal_steps": 20}
    return Learner(
        Hyperparameters(**values | changes), np.ones(400) if weights is None else weights, features
    )


@pytest.fixture(scope="module")
def rows():
    random = np.random.default_rng(0)
    x = random.normal(size=(400, 3))
    return (
        x,
        (x @ [1, -1, 0.5] + random.logistic(size=400) > 0).astype(int),
        np.eye(3)[random.integers(3, size=400)],
    )


def test_the_penalty_and_its_gradient_equal_autograds(rows):
    _, y, environments = map(torch.tensor, rows)
    y = y.double()
    logits = (3 * torch.tensor(rows[0][:, 0])).requires_grad_()
    expected = 0
    for environment in range(3):
        inside, scale = (
            environments[:, environment] == 1,
            torch.ones((), dtype=torch.double, requires_grad=True),
        )
        risk = torch.nn.functional.binary_cross_entropy_with_logits(logits[inside] * scale, y[inside])
        expected += inside.double().mean() * torch.autograd.grad(risk, scale, create_graph=True)[0] ** 2
    (found,) = invariance_penalty(
        logits[None], y, torch.full((1, 400), 1 / 400, dtype=torch.double), environments
    )
    assert expected > 0.01
    torch.testing.assert_close(found, expected)
    torch.testing.assert_close(torch.autograd.grad(found, logits), torch.autograd.grad(expected, logits))


def test_erm_reaches_scikit_learns_weighted_optimum(rows):
    x, y, environments = rows
    weights = environments @ [1.0, 2, 3]
    (network,) = descend(x, y, environments, [learner(weights, steps=400)], model="logistic", seed=0)
    expected = LogisticRegression(C=1 / (2 * 0.01 * weights.sum()), tol=1e-8).fit(x, y, weights)
    np.testing.assert_allclose(network.logits(x), expected.decision_function(x), atol=2e-3)


@pytest.mark.parametrize("model", ["logistic", "mlp"])
def test_models_trained_together_equal_those_trained_alone(rows, model):
    learners = [
        learner(steps=30),
        learner(penalty=50, learning_rate=0.01),
        learner(features=np.array([True, False, True]), steps=45, l2=0.1),
    ]
    together = descend(*rows, learners, model=model, seed=1)
    for one, network in zip(learners, together, strict=True):
        (alone,) = descend(*rows, [one], model=model, seed=1)
        np.testing.assert_allclose(network.logits(rows[0]), alone.logits(rows[0]), atol=1e-3)
    assert not together[2].layers[0][0][:, 1].any()


def test_irm_follows_a_plain_loop_with_torchs_adam_and_scheduler(rows):
    x, y, environments = rows
    (start,) = descend(*rows, [learner(steps=1, learning_rate=0)], model="logistic", seed=0)
    weights, bias = (torch.tensor(part, dtype=torch.double, requires_grad=True) for part in start.layers[0])
    optimiser = torch.optim.Adam([weights, bias], lr=0.05, eps=1e-12)
    schedule = torch.optim.lr_scheduler.LambdaLR(optimiser, lambda step: min(1, (60 - step) / 15))
    labels, members = (
        torch.tensor(y).double(),
        torch.tensor(environments),
    )
    for step in range(60):
        logits = torch.tensor(x) @ weights[0] + bias
        strength = 1 if step < 20 else 50
        loss = (
            torch.nn.functional.binary_cross_entropy_with_logits(logits, labels)
            + 0.01 * weights.square().sum()
        )
        (penalty,) = invariance_penalty(logits[None], labels, torch.full((1, 400), 1 / 400).double(), members)
        optimiser.zero_grad()
        ((loss + strength * penalty) / strength).backward()
        optimiser.step()
        schedule.step()
    (network,) = descend(*rows, [learner(penalty=50)], model="logistic", seed=0)
    np.testing.assert_allclose(network.layers[0][0], weights.detach(), atol=1e-4)


def test_an_mlps_slopes_are_the_mean_gradient(rows):
    (network,) = descend(*rows, [learner()], model="mlp", seed=0)
    x = rows[0]
    numeric = [np.mean(network.logits(x + step) - network.logits(x)) / 1e-6 for step in 1e-6 * np.eye(3)]
    np.testing.assert_allclose(network.slopes(x), numeric, atol=1e-3)


@pytest.mark.parametrize("device", ["abacus", "cuda:99", "meta"])
def test_a_device_that_is_not_there_is_refused(device):
    with pytest.raises(InputError, match="Leave it out to use the CPU"):
        check_device(device)


@pytest.mark.skipif(not torch.cuda.is_available(), reason="no GPU")
@pytest.mark.parametrize("model", ["logistic", "mlp"])
def test_a_gpu_trains_the_same_models(rows, model):
    learners = [learner(), learner(penalty=50)]
    here, there = (descend(*rows, learners, model=model, seed=0, device=d) for d in ("cpu", "cuda"))
    for one, other in zip(here, there, strict=True):
        np.testing.assert_allclose(one.logits(rows[0]), other.logits(rows[0]), atol=1e-2)
