"""The site's settings and tunings, and preloading for all jobs."""

import re
import shutil
from pathlib import Path

import pytest
from harness import assert_refused, output, run, served

AS_ROOT = {"OMPI_ALLOW_RUN_AS_ROOT": 1, "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": 1, "OMPI_MCA_rmaps_base_oversubscribe": 1}


@pytest.fixture
def site(copy_of_tutti):
    tutti = copy_of_tutti()
    tutti.folder = tutti.lib.parent / "etc/tutti"
    tutti.folder.mkdir(parents=True)
    tutti.file = tutti.folder / "settings.txt"
    return tutti


@pytest.fixture
def preloaded(site, host, witness):
    """Runs a job of two ranks, each with its own variables."""

    def job(first=(), second=None):
        ranks = [
            ("-n", 1, "env", f"LD_PRELOAD={site.lib}/libtutti.so", *each, witness)
            for each in (first, first if second is None else second)
        ]
        done = run(f"mpiexec.{host}", *ranks[0], ":", *ranks[1], env=AS_ROOT)
        assert output(done) == "ranks 2\n"
        return done

    return job


def changed(tutti, **options):
    return " ".join(re.search(r"\n  settings +(.*?)\n  tuning", output(tutti("info", **options)), re.DOTALL)[1].split())


def test_the_file_applies_to_preloaded_jobs_and_variables_override_it(site, preloaded):
    site.file.write_text("summary on\nallreduce tree\n")
    assert re.search(r"allreduce +tree +2", preloaded().stderr)
    assert re.search(r"allreduce +flag +2", preloaded(["TUTTI_ALLREDUCE=flag"]).stderr)


@pytest.mark.parametrize("second", [["TUTTI_ENABLE=off"], []])
def test_a_job_opts_out_silently_even_if_only_one_rank_has_the_variable(site, preloaded, second):
    site.file.write_text("summary on\n")
    assert preloaded(["TUTTI_ENABLE=off"], second).stderr == ""


def test_where_it_is_off_a_job_opts_in(site, preloaded, witness):
    site.file.write_text("summary on\nenable off\n")
    assert preloaded().stderr == ""
    assert served(preloaded(["TUTTI_ENABLE=on"]))["allreduce"] == 2
    assert served(site("run", "-n", 2, witness))["allreduce"] == 2
    assert site("run", "-n", 2, witness, env={"TUTTI_ENABLE": "off"}).stderr == ""


def test_bench_times_a_program_without_tutti_although_it_is_preloaded(site, witness):
    env = {"LD_PRELOAD": site.lib / "libtutti.so", "TUTTI_SUMMARY": "on"}
    assert served(site("exec", witness, env=env))["allreduce"] == 1
    assert site("exec", "--bare", witness, env=env).stderr == ""


def test_a_broken_file_leaves_jobs_running(site, preloaded):
    site.file.write_text("race off\nsumary on\n")
    [line] = preloaded().stderr.splitlines()
    assert f"{site.file}: line 2: there is no setting 'sumary'" in line
    assert line.endswith("running without Tutti")


def test_opting_out_gets_past_a_broken_file(site, preloaded, witness):
    site.file.write_text("racee off\n")
    assert preloaded(["TUTTI_ENABLE=off"]).stderr == ""
    assert output(site("exec", witness, env={"TUTTI_ENABLE": "off"})) == "ranks 1\n"


@pytest.mark.parametrize("words", [("demo",), ("bench",), ("tune",), ("bench", "-n", 1, "--", "true")])
def test_nothing_is_timed_while_tutti_is_off(tutti, words):
    assert_refused(tutti(*words, env={"TUTTI_ENABLE": "off"}), 2, "enable=off")


@pytest.mark.parametrize(("folder", "flags"), [(".", ()), ("d", ("--path", "d")), ("d", ("--wdir", "d"))])
def test_as_open_mpis_fork_agent_it_finds_what_that_would(tutti, build, folder, flags):
    Path(folder).mkdir(exist_ok=True)
    shutil.copy(build / "tests/tools/witness_openmpi", f"{folder}/app")
    env = AS_ROOT | {"OMPI_MCA_orte_fork_agent": f"{tutti.path} exec --only-preload", "TUTTI_SUMMARY": "on"}
    assert served(run("mpiexec.openmpi", *flags, "-n", 2, "app", env=env))["allreduce"] == 2


def test_variables_of_module_files_are_no_settings(site, preloaded):
    assert served(preloaded(["TUTTI_SUMMARY=on", "TUTTI_ROOT=/opt/tutti", "TUTTI_VERSION=1"]))["allreduce"] == 2


@pytest.mark.parametrize(
    "text",
    [
        "race off\narena 8 MiB\n",
        '\ufeffSetting;Value\r\nRACE;Off\r\n;\r\n\r\n"arena";"8M";\r\n',
        "# Ours\nrace = off  # for now\narena: 8m\nrace=no",
        "export TUTTI_RACE=off\nTUTTI_ARENA='8 MiB'\n",
        "sep=,\nCluster 2\n\nname,value\nrace,off\narena,8M\n",
        "Settings of our cluster\nrace off\narena 8M\n",
    ],
)
def test_files_as_people_save_them(site, text):
    site.file.write_text(text, newline="")
    assert changed(site) == "race=off, arena=8 MiB"


@pytest.mark.parametrize(
    ("text", "part"),
    [
        ("sumary on\nrace off\n", "line 1: there is no setting 'sumary'"),
        ("set race off\n", "line 1: there is no setting 'set'"),
        ("race\n", "line 1: race has no value"),
        ("race maybe\n", "on or off"),
        ("race on\n\nrace off\n", "line 3: race has another value on line 1"),
        ("race,#REF!\n", "spreadsheet"),
    ],
)
def test_mistakes_are_named(site, text, part):
    site.file.write_text(text)
    assert_refused(site("exec", "true"), 2, str(site.file), part)


def test_paths_start_at_the_files_folder_and_keep_their_case(site):
    (site.folder / "My Links.txt").write_text("* * 1gbit\n")
    site.file.write_text("links_file My Links.txt\n")
    assert changed(site) == f"links_file={site.folder}/My Links.txt"


def test_a_tuning_serves_nodes_of_its_kind_unless_the_user_has_one(site, witness, host):
    (site.folder / "tunings").mkdir()
    (site.folder / "tunings/another-processor-with-96-cpus.txt").write_text("broken")
    assert "every run finds" in output(
        site("tune", "--site", "--mpi", host, "-n", 2, "--seconds", 1, "--ops", "barrier")
    )
    [own] = (path for path in (site.folder / "tunings").iterdir() if "another" not in path.name)
    own.write_text("tutti-tuning 1\nteam ranks=2 nodes=1\nallreduce 0 max tree\n")
    assert re.search(r"allreduce +tree +2", site("run", "--set", "summary=on", "-n", 2, witness).stderr)
    # As in a job on two kinds of node.
    assert site("run", "-n", 1, witness, ":", "-n", 1, "env", "TUTTI_TUNING=none", witness).stderr == ""

    Path("configuration/tutti").mkdir(parents=True)
    Path("configuration/tutti/tuning.txt").write_text("tutti-tuning 1\n")
    assert re.search(r"allreduce +flag +2", site("run", "--set", "summary=on", "-n", 2, witness).stderr)
