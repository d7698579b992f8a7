"""import-linter holds the layers. This holds the modules within them."""

from graphlib import TopologicalSorter

import grimp


def test_no_import_cycle_not_even_inside_a_function():
    graph = grimp.build_graph("evalrepro", exclude_type_checking_imports=True, cache_dir=None)
    imports = {module: graph.find_modules_directly_imported_by(module) for module in graph.modules}
    assert len(list(TopologicalSorter(imports).static_order())) > 200  # a cycle raises, and is named
