"""The MPI's own collectives race Tutti's. The brake settles who wins."""

import json
import re

import pytest

# The MPIs fail in the last one, which breaks the standard.
RESULTS = "--gtest_filter=Collectives.*:Datatypes.*:Operators.*:Random.*:-*OwnBlockAtTheStart*"


def winners(result):
    table = result.err.partition("tutti: race ")[2]
    return dict(re.findall(r"^tutti: (\w+) +(\w+) +x\d", table, re.MULTILINE))


def test_the_mpi_gets_the_calls_that_it_does_faster(launcher, tmp_path):
    result = launcher.run(2, "raced", "huge", race="on", brake=1000, summary="on", profile=tmp_path / "profile.json")
    assert winners(result) == {"allgather": "mpi"}
    assert result.calls(on_host=True)["allgather"] > result.calls(on_host=False)["allgather"]
    assert "(faster there in a race)" in result.err
    [race] = json.loads((tmp_path / "profile.json").read_text())["races"]
    assert (race["collective"], race["min_bytes"], race["mpi_wins"]) == ("allgather", 2**20, 1)
    assert race["speed_up"] < 1


@pytest.mark.parametrize("settings", [{"race": "off"}, {"race": "on", "allgather": "staged"}])
def test_a_fixed_path_is_kept(launcher, settings):
    assert launcher.run(2, "raced", "long", brake=3, summary="on", **settings).calls(on_host=True) == {}


def test_only_a_reduction_whose_bits_are_sure_races(launcher):
    assert set(launcher.run(3, "raced", "sums", race="on", summary="on").calls(on_host=True)) == {"scan"}
    assert set(launcher.run(2, "raced", "sums", race="on", summary="on").calls(on_host=True)) == {"scan", "allreduce"}
    assert launcher.run(2, "raced", "sums", race="on", reproducible="on", summary="on").calls(on_host=True) == {}


def test_a_trial_holds_up_no_root_that_runs_ahead(launcher):
    assert launcher.run(2, "raced", "ahead", race="on", summary="on").calls(on_host=True) == {}


def test_ranks_that_name_more_room_than_the_root_sends_take_its_side(launcher):
    if launcher.programs.name.removesuffix("_abi") in ("mpich5", "mvapich", "intel"):
        pytest.skip("the host hangs or fails in this erroneous broadcast")
    assert launcher.run(2, "raced", "room", race="on", brake=1000, summary="on").calls(on_host=True)["bcast"] > 0


def test_results_are_right_whoever_wins(launcher):
    options = ["--any-path", "--largest=140000"]
    result = launcher.run(2, "binding_test", RESULTS, *options, race="on", brake=10, summary="on")
    assert len(winners(result)) > 5


def test_an_allgatherv_with_differing_types_never_meets_the_mpi(launcher):
    result = launcher.run(3, "raced", "rows", race="on", summary="on")
    assert result.calls(on_host=False)["allgatherv"] == 3 * 200


def test_elements_of_an_empty_datatype_match_a_count_of_zero_whoever_wins(launcher):
    options = {"race": "on", "brake": 1000}
    raced = launcher.run(3, "raced", "empty", summary="on", **options).calls(on_host=True).keys()
    assert raced >= {"gatherv", "scatterv"}
    # Without a summary, the calls that the MPI has won take a shorter path to it.
    launcher.run(3, "raced", "empty", **options)


def test_exchanges_race_unless_the_mpi_may_fail_in_them(launcher):
    unsafe = {"mpich": {"alltoallv", "alltoallw"}, "intel": {"alltoallv"}}
    raced = launcher.run(2, "raced", "place", race="on", summary="on").calls(on_host=True).keys()
    assert raced == {"alltoallv", "alltoallw"} - unsafe.get(launcher.programs.name.removesuffix("_abi"), set())
