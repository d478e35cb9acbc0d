"""How a job takes a tuning file."""

import pytest

HEAD = "tutti-tuning 1\nteam ranks=2\n{0}\nteam ranks=2 crowded=yes\n{0}\n"


@pytest.fixture
def write(tmp_path):
    def write_file(rules, name="Tuning.txt", head=HEAD):
        path = tmp_path / name
        path.parent.mkdir(exist_ok=True)
        path.write_text(head.format(rules))
        return path

    return write_file


def test_the_file_in_the_configuration_folder_is_found_unless_another_or_none_is_named(launcher, write, tmp_path):
    write("allreduce 2K 8K tree chunk=1K", "tutti/tuning.txt")
    under = ["env", f"XDG_CONFIG_HOME={tmp_path}"]
    for tuning, algorithm in (("auto", "tree"), (write("allreduce 0 max sliced"), "sliced"), ("none", "staged")):
        assert launcher.run(2, "sum", under=under, tuning=tuning, summary="on").paths() == {("allreduce", algorithm): 6}


def test_the_host_gets_only_the_sums_that_it_can_be_trusted_with(launcher, write):
    path = write("allreduce 0 max host")
    assert launcher.run(2, "narrow_sums", tuning=path).lines() == ["ints 1, bytes 0, sum 144"] * 2
    assert launcher.run(2, "narrow_sums", tuning=path, reproducible="on").lines() == ["ints 0, bytes 0, sum 144"] * 2


def test_a_file_from_another_machine_is_used_with_one_warning(launcher, write):
    path = write("allreduce 0 max host", head=HEAD.replace("\n", "\nmachine Abacus\n", 1))
    result = launcher.run(2, "sum", tuning=path)
    assert result.lines() == ["on the host: 3"] * 2
    (message,) = result.messages()
    assert f"{path} was measured on another machine (abacus;" in message


def test_a_broken_file_gets_one_line_with_its_name_line_and_cause(launcher, write):
    path = write("allreduce 0 max magic")
    (message,) = launcher.run(2, "sum", tuning=path).messages()
    assert f"{path}: line 3: allreduce cannot be 'magic'" in message


def test_ranks_with_different_files_run_untuned_and_those_with_copies_do_not(launcher, write):
    def run(other):
        first = launcher.ranks(1, "sum", tuning=write("allreduce 0 max host"))
        return launcher.finish(launcher.start(first, launcher.ranks(1, "sum", tuning=other)))

    result = run("none")
    assert result.lines() == ["on the host: 0"] * 2
    (message,) = result.messages()
    assert "the tuning file differs between ranks" in message
    result = run(write("\nALLREDUCE,0,max,host # the same", "copy.txt"))
    assert (result.lines(), result.messages()) == (["on the host: 3"] * 2, [])
