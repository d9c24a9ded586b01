import tomllib
from collections import Counter
from pathlib import Path

from grimp import ImportGraph

from tests.support.import_cycles import AcyclicModules

ROOT = Path(__file__).parents[1]


def test_no_source_folder_holds_over_16_modules():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())
    sizes = Counter(
        str(file.parent.relative_to(ROOT))
        for package in project["tool"]["importlinter"]["root_packages"]
        for file in (ROOT / package).rglob("*")
        if file.suffix in (".py", ".js") and file.name != "__init__.py"
    )
    assert sizes
    assert {folder: size for folder, size in sizes.items() if size > 16} == {}


def test_the_linter_finds_a_cycle_through_several_folders():
    contract, graph = AcyclicModules("cycles", {}, {}), ImportGraph()
    graph.add_import(importer="app.a.one", imported="app.b.two")
    graph.add_import(importer="app.b.two", imported="app.a.three")
    assert contract.check(graph, verbose=False).kept

    graph.add_import(importer="app.a.three", imported="app.a.one")
    assert not contract.check(graph, verbose=False).kept
