"""Everything that the documentation tells a user to run, runs."""

import inspect
import re
import runpy
import sys
from pathlib import Path

import nbformat
import pytest
from nbclient import NotebookClient

import annest
from annest import datasets, effort, export, forecasting, inspection, metrics, model_selection

ROOT = Path(__file__).parents[1]
EXAMPLES = ROOT / "examples"
PAGES = [
    p
    for p in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
    if b"```python" in p.read_bytes()
]
MODULES = (annest, datasets, effort, export, forecasting, inspection, metrics, model_selection)
PUBLIC = [getattr(module, name) for module in MODULES for name in module.__all__]


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def need_data_if_fetched(code, request):
    if re.search(r"fetch_(effort|traffic)\(", code):
        request.getfixturevalue("data_home")


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_code_blocks(page, request):
    code = "\n".join(re.findall(r"^```python\n(.*?)^```", page.read_text("utf-8"), re.M | re.S))
    need_data_if_fetched(code, request)
    exec(compile(code, str(page), "exec"), {"__name__": "__main__"})


@pytest.mark.parametrize("path", sorted(EXAMPLES.glob("*.ipynb")), ids=lambda path: path.name)
def test_notebooks(path, request, monkeypatch):
    need_data_if_fetched(path.read_text("utf-8"), request)
    monkeypatch.delenv("MPLBACKEND")
    notebook = NotebookClient(nbformat.read(path, as_version=4), timeout=300).execute()
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", [])]
    assert any("image/png" in output.get("data", {}) for output in outputs)


@pytest.mark.parametrize(
    "command",
    [
        "quickstart.py",
        "effort_estimation.py",
        "fleet_operations.py",
        "lab_recipe.py",
        "traffic_forecasting.py",
        "study_effort.py --quick",
        "study_training_size.py --quick",
    ],
)
def test_examples(command, request, monkeypatch, capsys):
    script, *arguments = command.split()
    need_data_if_fetched((EXAMPLES / script).read_text("utf-8"), request)
    monkeypatch.setattr(sys, "argv", [script, *arguments])
    runpy.run_path(str(EXAMPLES / script), run_name="__main__")
    printed = capsys.readouterr().out
    assert re.search(r"\d\.\d", printed)
    assert not re.search(r"\b(nan|inf)\b", printed)


DOCUMENTED = [
    public
    for public in PUBLIC
    if hasattr(public, "fit") or (inspect.isfunction(public) and "Parameters" in public.__doc__)
]


@pytest.mark.parametrize("public", DOCUMENTED, ids=lambda public: public.__name__)
def test_docstrings_list_the_parameters_in_order(public):
    section = re.search(r"Parameters\n-+\n(.*?)(\n\n\w+\n-|\Z)", inspect.getdoc(public), re.S)
    lines = re.findall(r"^(\w[\w, ]*?)(?: :|$)", section[1], re.M)
    assert ", ".join(lines).split(", ") == list(inspect.signature(public).parameters)


@pytest.mark.parametrize("module", MODULES, ids=lambda module: module.__name__)
def test_the_api_page_lists_every_public_name(module):
    page = (ROOT / "docs" / "api.md").read_text("utf-8")
    section = re.search(rf"^## `{module.__name__}`\n(.*?)(^## |\Z)", page, re.M | re.S)[1]
    assert sorted(re.findall(r"^\| `(\w+)", section, re.M)) == sorted(module.__all__)


def test_the_architecture_page_names_every_folder():
    page = (ROOT / "docs" / "architecture.md").read_text("utf-8")
    folders = {path.parent.name for path in ROOT.glob("annest/*/**/__init__.py")}
    assert set(re.findall(r"(\w+)/(?=[\s`])", page)) - {"tests", "site"} == folders
