"""Common expressions go round JMESPath's interpreter, and must give what it gives."""

import jmespath
import pytest
from hypothesis import given
from hypothesis import strategies as st

from evalrepro.descriptions import expressions

ROWS = st.recursive(
    st.sampled_from([None, False, True, 0, 1.5, "", "x", []]),
    lambda inner: st.dictionaries(st.sampled_from("abc"), inner) | st.lists(inner, max_size=2),
    max_leaves=8,
)


@pytest.mark.parametrize(
    "source", ["a", "a.b.c", "a.b[0]", "a || b", "a.b || c || `1`", "without(@, 'a')", "a.without(@, 'b')"]
)
@given(ROWS)
def test_they_give_what_the_interpreter_gives(source, row):
    assert expressions.compiled(source)(row) == jmespath.search(source, row, expressions._OPTIONS)
