import graphlib
from collections import Counter
from pathlib import Path

import grimp

import flyto_memory

PACKAGE = Path(flyto_memory.__file__).parent
MODULES = [path for path in PACKAGE.rglob("*.py") if path.name != "__init__.py"]


def test_no_module_imports_itself_through_others_even_inside_a_function():
    graph = grimp.build_graph("flyto_memory", exclude_type_checking_imports=True, cache_dir=None)
    imports = {module: graph.find_modules_directly_imported_by(module) for module in graph.modules}
    # A cycle raises CycleError, which names its modules.
    assert len([*graphlib.TopologicalSorter(imports).static_order()]) > len(MODULES)


def test_no_folder_holds_more_than_20_modules():
    assert {folder: count for folder, count in Counter(path.parent for path in MODULES).items() if count > 20} == {}


def test_private_access_has_at_most_20_exceptions_each_with_its_reason():
    lines = [line for path in MODULES for line in path.read_text(encoding="utf-8").splitlines() if "SLF001" in line]
    assert len(lines) <= 20
    assert [line for line in lines if "SLF001 - " not in line] == []
