"""`tutti run` spares Open MPI the probing of fabrics, unless the user or the site has a say in it."""

import os
from pathlib import Path

import pytest
from harness import output, variables_in, write_script

pytestmark = pytest.mark.skipif(
    any(Path("/sys/class").glob("infiniband/*")) or any(Path("/sys/class").glob("cxi/*")),
    reason="nothing is spared on a machine with a fabric",
)

BTL = "^ofi,openib,uct,usnic"
MTL = "^ofi,psm,psm2"
SITE = "site/etc/openmpi-mca-params.conf"
OVERRIDE = "site/etc/openmpi-mca-params-override.conf"
USER = "home/.openmpi/mca-params.conf"


@pytest.fixture
def choices(tutti):
    """The btl and mtl that the launcher is given, with these files, variables and flags."""

    def find(files=None, env=None, flags=""):
        launcher = write_script("site/bin/orterun", "exec env")
        (launcher.parent / "mpiexec").symlink_to(launcher)
        for name, text in ({SITE: ""} | (files or {})).items():
            Path(name).parent.mkdir(parents=True, exist_ok=True)
            Path(name).write_bytes(text.encode())
        env = {"PATH": f"{launcher.parent}:{os.environ['PATH']}", "HOME": Path("home").absolute()} | (env or {})
        given = variables_in(output(tutti("run", "--mpi-flags", flags, "-n", 1, "/bin/true", env=env)))
        return given.get("OMPI_MCA_btl"), given.get("OMPI_MCA_mtl")

    return find


def test_fabrics_are_spared_by_default(choices):
    assert choices() == (BTL, MTL)


@pytest.mark.parametrize("file", [SITE, USER])
@pytest.mark.parametrize("text", ["btl = ^tcp\n", "# Title\r\n\r\nbtl=^tcp\r\n", '\tbtl = "^tcp"  '])
def test_exclusions_in_a_file_are_kept(choices, file, text):
    assert choices({file: text}) == (BTL.replace("^", "^tcp,"), MTL)


def test_the_users_file_comes_before_the_sites(choices):
    assert choices({SITE: "btl = ^tcp", USER: "btl = self,ofi"}) == (None, MTL)


@pytest.mark.parametrize("file", [SITE, USER, OVERRIDE])
def test_a_list_of_components_is_left_alone(choices, file):
    assert choices({file: "mtl = ofi"}) == (BTL, None)


def test_the_last_line_for_a_parameter_counts(choices):
    assert choices({USER: "btl = ^tcp\nbtl = self,ofi\n"}) == (None, MTL)


def test_a_variable_is_left_alone(choices):
    assert choices(env={"OMPI_MCA_btl": "^tcp"}) == ("^tcp", MTL)


@pytest.mark.parametrize(
    "given",
    [
        {"flags": "--mca btl self,ofi"},
        {"flags": "--host a,b"},
        {"flags": "--tune my.conf"},
        {"env": {"OMPI_MCA_pml": "cm"}},
        {"env": {"OMPI_MCA_mca_base_param_files": "my.conf"}},
        {"env": {"FI_PROVIDER": "shm"}},
        {"files": {SITE: "mtl_ofi_provider_include = shm"}},
        {"files": {USER: "--mca btl self,ofi"}},
        {"files": {USER: "\ufeffbtl = self,ofi"}},
        {"files": {USER: "btl = ^tcp # for now"}},
    ],
    ids=str,
)
def test_nothing_is_spared_where_a_fabric_may_be_wanted(choices, given):
    assert choices(**given) == (None, None)
