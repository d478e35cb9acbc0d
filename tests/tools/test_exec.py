import signal
from pathlib import Path

import pytest
from harness import Tutti, assert_refused, output, variables_in, write_script


def test_settings_become_variables(tutti):
    words = ["--set", "Chunk=1K", "--set=allreduce=host", "--set", "chunk=2K"]
    variables = variables_in(output(tutti("exec", *words, "env", env={"TUTTI_CHUNK": "4K", "TUTTI_SUMMARY": "on"})))
    settings = {name: value for name, value in variables.items() if name.startswith("TUTTI_")}
    assert settings == {"TUTTI_CHUNK": "2K", "TUTTI_ALLREDUCE": "host", "TUTTI_SUMMARY": "on"}


def test_the_users_preloads_are_kept(tutti):
    variables = variables_in(output(tutti("exec", "env", env={"LD_PRELOAD": "libm.so.6"})))
    assert variables["LD_PRELOAD"].endswith("libtutti.so:libm.so.6")


def test_nesting_preloads_once(tutti):
    assert variables_in(output(tutti("exec", tutti.path, "exec", "env")))["LD_PRELOAD"].count("libtutti") == 1


def test_library_is_found_through_a_link_to_the_command(tutti, tmp_path):
    linked = Tutti(tmp_path)
    linked.path.parent.mkdir()
    linked.path.symlink_to(tutti.path)
    assert str(tutti.lib / "libtutti.so") in output(linked("exec", "cat", "/proc/self/maps"))


@pytest.mark.parametrize("separator", [(), ("--",)])
def test_everything_after_the_program_is_its_own(tutti, separator):
    arguments = ["--help", "-n", "--set", "x", "--", "", "[a,b]", "info", "%41"]
    assert output(tutti("exec", *separator, "printf", r"%s\n", *arguments)).splitlines() == arguments


def test_program_may_be_named_like_a_subcommand(tutti):
    write_script("programs/info", "echo mine")
    assert output(tutti("exec", "info", env={"PATH": Path("programs").absolute()})) == "mine\n"


def test_streams_and_status_pass_through(tutti):
    done = tutti("exec", "sh", "-c", "cat; echo complaint >&2; exit 7", stdin="text")
    assert (done.returncode, done.stdout, done.stderr) == (7, "text", "complaint\n")
    assert tutti("exec", "sh", "-c", "kill -TERM $$").returncode == -signal.SIGTERM


def test_missing_interpreter(tutti):
    assert_refused(tutti("exec", write_script("script", "", interpreter="/absent/python")), 127, "interpreter")
