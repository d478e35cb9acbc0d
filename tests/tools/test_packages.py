"""The two ways in which Tutti reaches a machine: as a Debian package, and as a clone."""

from pathlib import Path

from harness import SOURCE, Tutti, assert_demo_runs, output, run

BUILD_SECONDS = 600


def test_the_package_runs_the_demo(build):
    output(run("cpack", "--config", build / "CPackConfig.cmake", "-B", Path.cwd()))
    [package] = Path().glob("tutti_*.deb")
    assert output(run("dpkg-deb", "--field", package, "Package")) == "tutti\n"
    output(run("dpkg-deb", "--extract", package, "root"))
    assert_demo_runs(Tutti(Path("root/usr").absolute()))


def test_an_installed_clone_runs_the_demo():
    output(run("git", "clone", SOURCE.as_uri(), "clone"))
    output(run("make", "-C", "clone", timeout=BUILD_SECONDS))
    output(run("cmake", "--install", "clone/build", "--prefix", "installed"))
    Path("clone").rename("gone")
    assert_demo_runs(Tutti(Path("installed").absolute()))
