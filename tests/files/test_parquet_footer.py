import io

import pyarrow
import pyarrow.parquet
import pytest

from evalrepro.files.tabular import declared_sizes


@pytest.mark.parametrize("options", [{}, {"row_group_size": 2, "write_page_index": True, "compression": "zstd"}])
def test_the_sizes_are_pyarrows(options):
    rows = [{"text": "é" * n, "flag": n > 3, "share": n / 7, "nested": {"ids": list(range(n))}} for n in range(40)]
    file = io.BytesIO()
    pyarrow.parquet.write_table(pyarrow.Table.from_pylist(rows), file, **options)
    chunks = [
        chunk for group in pyarrow.parquet.read_metadata(file).to_dict()["row_groups"] for chunk in group["columns"]
    ]
    assert list(declared_sizes(file)) == [(chunk["num_values"], chunk["total_uncompressed_size"]) for chunk in chunks]
