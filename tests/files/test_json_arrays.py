"""A small array is read whole, and must give what the scanner gives."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from evalrepro.errors import InputError
from evalrepro.files import jsonfile

VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False) | st.text(max_size=8),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=3), inner, max_size=3),
    max_leaves=8,
)


@given(st.lists(VALUES, max_size=5), st.sampled_from([None, 0, 2]), st.sampled_from(["\n", "\r\n"]), st.booleans())
def test_records_and_lines_are_the_scanners(tmp_path_factory, values, indent, line_end, is_ascii):
    path = tmp_path_factory.getbasetemp() / "array.json"
    path.write_text("\n" + json.dumps(values, indent=indent, ensure_ascii=is_ascii), "utf-8", newline=line_end)
    whole = list(jsonfile.iter_records(path))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(jsonfile, "_SMALL_ARRAY_BYTES", 0)
        assert whole == list(jsonfile.iter_records(path))
    assert [value for _, value in whole] == values


def test_a_byte_that_is_not_utf8_is_found_on_its_own_line(tmp_path):
    (path := tmp_path / "array.json").write_bytes(b'[\n{"a": 1,\n"b": "caf\xe9"}\n]')
    with pytest.raises(InputError, match="0xe9") as raised:
        list(jsonfile.iter_records(path))
    assert raised.value.location.line == 3
