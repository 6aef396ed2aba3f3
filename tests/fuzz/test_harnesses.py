import pytest

from .table import FAILED, TARGETS, failed_inputs


@pytest.mark.parametrize("name", TARGETS)
def test_the_seeds_pass_and_so_does_each_input_that_once_failed(name):
    target = TARGETS[name]
    seeds = list(target.seeds())
    assert seeds and list(target.files())
    for data in (b"", *seeds, *failed_inputs(name)):
        target.check(data)


def test_each_kept_input_has_a_harness():
    assert {path.stem for path in FAILED.glob("*")} <= set(TARGETS)
