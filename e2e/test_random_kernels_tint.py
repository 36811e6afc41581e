from e2e.harness.device import page_device
from tests.generators.random_kernels.compare import check_seeds


def test_random_kernels_give_mlir_runners_answer(browser):
    with page_device(browser) as tint:
        check_seeds(range(16, 32), tint=tint)
