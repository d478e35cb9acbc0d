"""<tutti/regions.h> within a node."""

import pytest


@pytest.mark.parametrize(
    ("ranks", "case"),
    [(1, "random"), (4, "random"), (2, "threads"), (3, "containers"), (3, "mistakes"), (2, "addresses")],
)
def test_a_program_on_regions_passes(launcher, ranks, case):
    assert launcher.run(ranks, "regions", case, 600).lines() == ["passed"] * ranks


def test_the_checker_has_nothing_to_say_of_regions(launcher):
    result = launcher.run(3, "regions", "containers", 0, check="on")
    assert (result.lines(), result.messages()) == (["passed"] * 3, [])
