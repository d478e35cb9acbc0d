"""<tutti/wait.h> within a node."""

import pytest


@pytest.mark.parametrize(
    ("case", "settings"),
    [
        ("time_limit", {}),
        ("time_limit", {"p2p": "off"}),
        ("time_limit", {"check": "on"}),
        ("event_loop", {}),
        ("descriptor", {}),
        ("cancel", {}),
        ("cancel", {"check": "on"}),
        ("cancel", {"cma": "off"}),
    ],
)
def test_a_service_passes(launcher, case, settings):
    result = launcher.run(3, "services", case, **settings)
    assert (result.lines(), result.messages()) == (["passed"] * 3, [])
