import os
import re
import shutil
import signal
import subprocess
from pathlib import Path

import pytest
from harness import TIMEOUT, assert_refused, environment, output, run, served, variables_in, write_script

SUMMARY = ("--set", "summary=on")
TOO_MANY = os.cpu_count() + 1


def test_job_runs_on_tuttis_path_with_its_arguments_intact(tutti, witness):
    arguments = [":", "-n", "3", "--help", "--", "", "a b", "'q'", '"q"', "$HOME", "*", "%41", "é", "--mca", "pml", "x"]
    done = tutti("run", *SUMMARY, "-np", 2, "--", witness, *arguments)
    assert output(done).splitlines() == ["ranks 2", *(f"<{argument}>" for argument in arguments)]
    assert served(done)["allreduce"] == 2


def test_programs_after_colons_form_one_job(tutti, witness):
    done = tutti("run", *SUMMARY, "-n", 1, witness, ":", "x", ":", "-np", 1, "env", witness, ":", "-n", 1, witness)
    assert output(done).splitlines() == ["ranks 3", "<:>", "<x>"]
    assert served(done)["allreduce"] == 3


@pytest.mark.parametrize("rest", [("-n", 2), ("-n", 0, "true"), ("-n", "2x", "true"), ("-host", "a", "-n", 1, "true")])
def test_a_further_program_needs_its_ranks(tutti, rest):
    assert_refused(tutti("run", "-n", 1, "true", ":", *rest), 2, "`: -n N PROGRAM`", "`--`")


def test_programs_of_two_mpis_are_refused(tutti, build):
    first, second = (build / f"tests/tools/witness_{host}" for host in ("openmpi", "mpich"))
    assert_refused(tutti("run", "-n", 1, first, ":", "-n", 1, second), 1, "two MPIs")


def test_any_launcher_can_be_named(tutti):
    launcher = write_script("my srun", r'printf "%s\n" "$@" "$OMPI_ALLOW_RUN_AS_ROOT"')
    done = tutti("run", "--launcher", f"'{launcher}' --mpi=pmix", "--mpi-flags", "-N 2", "-n", 4, "/bin/true")
    assert output(done).splitlines() == ["--mpi=pmix", "-N", "2", "-n", "4", str(tutti.path), "exec", "/bin/true", ""]
    assert_refused(tutti("run", "--launcher", "absent-srun", "-n", 1, "true"), 127, "absent-srun")


def test_variables_that_are_meant_for_checked_runs_do_no_harm(tutti, witness):
    assert output(tutti("run", "-n", 2, witness, env={"TUTTI_HANG_AFTER": 300})) == "ranks 2\n"


def test_input_and_exit_status_pass_through(tutti, witness):
    done = tutti("run", "-n", 2, witness, stdin="hello\n", env={"WITNESS_READS": 1, "WITNESS_STATUS": 7})
    assert done.returncode == 7
    assert "read hello" in done.stdout
    assert "tutti:" not in done.stderr


@pytest.mark.skipif(TOO_MANY > 17, reason="it would take too many ranks")
def test_more_ranks_than_cores(tutti, witness):
    done = tutti("run", "-n", TOO_MANY, "--", witness, env={"TUTTI_SUMMARY": "on"})
    assert output(done) == f"ranks {TOO_MANY}\n"
    assert served(done)["allreduce"] == TOO_MANY


def test_paths_with_spaces(copy_of_tutti, witness):
    shutil.copy(witness, "my program")
    done = copy_of_tutti("my tools")("run", *SUMMARY, "-n", 2, "./my program")
    assert output(done) == "ranks 2\n"
    assert served(done)["allreduce"] == 2


def test_missing_binding(copy_of_tutti, host, witness):
    tutti = copy_of_tutti()
    (tutti.lib / f"tutti/libtutti-{host}.so").unlink()
    assert_refused(tutti("run", "-n", 2, witness), 1, "not built for")


def test_missing_mpi_library(tutti, witness):
    program = Path(shutil.copy(witness, "./program"))
    program.write_bytes(re.sub(rb"libmpi(ch)?\.so", rb"libmpX\1.so", program.read_bytes()))
    assert_refused(tutti("run", "-n", 2, "./program"), 127, "libmpX", "LD_LIBRARY_PATH")


def test_missing_launcher(tutti):
    assert_refused(tutti("run", "-n", 2, "/bin/true", env={"PATH": Path.cwd()}), 1, "no mpiexec")


def test_launcher_is_taken_from_beside_the_programs_mpi(tutti, witness):
    name, path = re.search(r"(libmpi(?:ch)?\.so\S*) => (\S+)", output(run("ldd", witness))).groups()
    Path("site/lib").mkdir(parents=True)
    shutil.copy(path, f"site/lib/{name}")
    write_script("site/bin/mpiexec", "echo the launcher of the site")
    search = f"{Path('site/lib').absolute()}:{os.environ.get('LD_LIBRARY_PATH', '')}"
    assert output(tutti("run", "-n", 2, witness, env={"LD_LIBRARY_PATH": search})) == "the launcher of the site\n"


def fake_launcher(name, body):
    """Variables under which `mpiexec` is a link to a script called `name`."""
    script = write_script(f"fake/{name}", body)
    (script.parent / "mpiexec").symlink_to(script)
    return {"PATH": f"{script.parent}:{os.environ['PATH']}"}


def test_scripts_get_the_launcher_on_the_path(tutti):
    env = fake_launcher("orterun", r'printf "%s\n" "$@"') | {"TUTTI_CHUNK": "1K"}
    script = write_script("job.sh", "true")
    done = tutti("run", "--mpi-flags", r"""--tag "a b" '$c' d\ e""", *SUMMARY, "-n", 1, script, "input", env=env)
    words = output(done).splitlines()
    assert words[:8] == ["--tag", "a b", "$c", "d e", "-n", "1", str(tutti.path), "exec"]
    assert words[8:12] == ["--set", "chunk=1K", *SUMMARY]
    assert words[-1] == "input"


def test_signals_reach_the_launcher(tutti):
    env = environment(fake_launcher("orterun", "echo started; exec sleep 60"))
    with subprocess.Popen([tutti.path, "run", "-n", "1", "true"], env=env, stdout=subprocess.PIPE) as job:
        assert job.stdout.readline() == b"started\n"
        job.send_signal(signal.SIGTERM)
        assert job.wait(TIMEOUT) == -signal.SIGTERM


VERSION_4 = "OMPI_MCA_rmaps_base_oversubscribe"
VERSION_5 = "PRTE_MCA_rmaps_default_mapping_policy"


@pytest.mark.parametrize(
    ("launcher", "ranks", "flags", "given", "expected"),
    [
        ("orterun", 1, "", {}, {VERSION_4: None, VERSION_5: None, "HYDRA_BINDING": None}),
        ("orterun", 1, "", {}, {"OMPI_ALLOW_RUN_AS_ROOT": "1" if os.geteuid() == 0 else None}),
        ("orterun", 1, "", {"OMPI_ALLOW_RUN_AS_ROOT": "0"}, {"OMPI_ALLOW_RUN_AS_ROOT": "0"}),
        ("orterun", TOO_MANY, "", {}, {VERSION_4: "1", VERSION_5: ":oversubscribe"}),
        ("orterun", TOO_MANY, "", {VERSION_4: "0"}, {VERSION_4: "0", VERSION_5: None}),
        ("orterun", TOO_MANY, "", {VERSION_5: "numa"}, {VERSION_5: "numa"}),
        ("orterun", TOO_MANY, "--nooversubscribe", {}, {VERSION_4: None, VERSION_5: None}),
        ("orterun", TOO_MANY, "--hostfile nodes", {}, {VERSION_4: None, VERSION_5: None}),
        ("mpiexec.hydra", 1, "", {}, {"HYDRA_BINDING": None, "OMPI_ALLOW_RUN_AS_ROOT": None}),
        ("mpiexec.hydra", 1, "", {"HYDRA_BINDING": "numa"}, {"HYDRA_BINDING": "numa"}),
        ("mpiexec.hydra", 1, "", {"OMP_NUM_THREADS": 1}, {"HYDRA_BINDING": None}),
    ],
)
def test_launcher_defaults_yield_to_the_user(tutti, launcher, ranks, flags, given, expected):
    done = tutti("run", "-n", ranks, "--mpi-flags", flags, "true", env=fake_launcher(launcher, "env") | given)
    variables = variables_in(output(done))
    assert {name: variables.get(name) for name in expected} == expected
    assert "LD_PRELOAD" not in variables
