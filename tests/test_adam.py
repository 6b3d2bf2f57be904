import subprocess
import sys

import torch

from skhouse._adam import Adam


def test_adam_takes_the_steps_of_torch_s_adamw():
    ours, theirs = (torch.linspace(-1, 1, 7).requires_grad_() for _ in range(2))
    optimizers = (
        Adam([{"params": [ours], "weight_decay": 0.3}], lr=0.1, square_memory=0.9),
        torch.optim.AdamW([theirs], lr=0.1, betas=(0.9, 0.9), weight_decay=0.3),
    )
    for weights, optimizer in zip((ours, theirs), optimizers, strict=True):
        for _ in range(5):
            weights.grad = weights.detach().cos()
            optimizer.step()
    torch.testing.assert_close(ours, theirs)


def test_no_default_fit_waits_for_torch_s_compiler():
    code = """if True:
        import sys, skhouse
        X, y = skhouse.datasets.make_sales(60, return_X_y=True, random_state=0)
        for name in "DeepMLP", "CNN", "BGRUCNN", "Comparables":
            getattr(skhouse, name + "Regressor")(max_iter=2).fit(X, y).predict(X)
        assert "torch._dynamo" not in sys.modules
    """
    subprocess.run([sys.executable, "-c", code], check=True)
