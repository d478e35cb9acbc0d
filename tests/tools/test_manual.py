"""The manual keeps up with the command."""

import re

import pytest
from harness import SOURCE, output

PAGES = {
    **dict.fromkeys(("run", "exec", "info", "bench", "tune", "report", "status", "demo", "aggregate"), "using"),
    **dict.fromkeys(("simulate", "topology design", "topology show"), "networks"),
}


def page(name):
    return (SOURCE / f"docs/{name}.md").read_text()


@pytest.mark.parametrize("command", PAGES)
def test_it_has_every_flag(tutti, command):
    for flag in re.findall(r"--[a-z][a-z0-9-]+", output(tutti(*command.split(), "--help"))):
        assert flag in page(PAGES[command]) + page("settings") + "--help"


def test_it_has_every_setting_as_declared(tutti):
    declared = re.findall(r"^  (\w+) .*; default (.*?); (.*)\)\n +(.*)", output(tutti("info", "--all")), re.MULTILINE)
    rows = [
        f"| `{name}` | `{usual}` | {values} | {text} |"
        for name, usual, values, text in declared
        if "Algorithm for" not in text
    ]
    assert re.findall(r"^\| `\w+` \|.*", page("settings"), re.MULTILINE) == rows != []


def test_its_links_lead_somewhere():
    broken = []
    for path in [SOURCE / "README.md", *SOURCE.glob("docs/*.md")]:
        for name, anchor in re.findall(r"\]\(([^):#]*)#?([^):]*)\)", path.read_text()):
            target = path.parent / name if name else path
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE) if target.exists() else []
            anchors = [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]
            if not target.exists() or anchor not in ["", *anchors]:
                broken.append(f"{path.name}: {name}#{anchor}")
    assert broken == []
