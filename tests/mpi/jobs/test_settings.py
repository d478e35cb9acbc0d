"""What a job prints, and which way it goes, for good and bad settings."""

import pytest

ON_TUTTI = "on the host: 0"
ON_HOST = "on the host: 3"


def test_a_c_program_is_served_in_silence(launcher):
    result = launcher.run(2, "sum")
    assert result.lines() == [ON_TUTTI] * 2
    assert "tutti" not in result.err.lower()


def test_the_summary_counts_the_calls_of_all_ranks(launcher):
    result = launcher.run(2, "sum", summary="on")
    assert result.calls(on_host=False) == {"allreduce": 6}
    assert result.calls(on_host=True) == {}


@pytest.mark.parametrize(("name", "value"), [("chunk", "banana"), ("allreduce", "banana"), ("banana", "on")])
def test_a_bad_setting_gets_one_line_and_the_host(launcher, name, value):
    result = launcher.run(2, "sum", **{name: value})
    assert result.lines() == [ON_HOST] * 2
    (message,) = result.messages()
    assert name in message.lower()
    assert "banana" in message.lower()


@pytest.mark.parametrize(("name", "value"), [("chunk", "4096"), ("allreduce", "host"), ("arena", "banana")])
def test_a_setting_on_one_rank_alone_gets_one_line_and_the_host(launcher, name, value):
    result = launcher.finish(launcher.start(launcher.ranks(1, "sum"), launcher.ranks(1, "sum", **{name: value})))
    assert result.lines() == [ON_HOST] * 2
    (message,) = result.messages()
    assert name in message.lower()


def test_one_value_may_be_spelled_in_two_ways(launcher):
    job = launcher.start(launcher.ranks(1, "sum", chunk="4096"), launcher.ranks(1, "sum", chunk="4K"))
    result = launcher.finish(job)
    assert result.lines() == [ON_TUTTI] * 2
    assert result.messages() == []


def test_a_variable_for_checked_runs_need_not_reach_all_ranks(launcher):
    result = launcher.finish(launcher.start(launcher.ranks(1, "sum", hang_after="300"), launcher.ranks(1, "sum")))
    assert result.lines() == [ON_TUTTI] * 2


def test_one_rank_alone_may_ask_for_the_summary(launcher):
    result = launcher.finish(launcher.start(launcher.ranks(1, "sum", summary="on"), launcher.ranks(1, "sum")))
    assert result.lines() == [ON_TUTTI] * 2
