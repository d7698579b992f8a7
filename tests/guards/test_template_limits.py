import tracemalloc
from random import Random

import jinja2
import pytest

from evalrepro.errors import InputError
from evalrepro.guards import metering
from evalrepro.guards.templates import render

ROW = {"q": " What is 2 + 2? ", "xs": ["a", "b", "c"], "n": 3, "m": {"text": ["x", "y"]}}


@pytest.mark.parametrize(
    "source",
    [
        "{{ q.strip() }}\n",
        "{% for x in xs %}{{ loop.index }}/{{ loop.length }}. {{ x | upper }}{% else %}none{% endfor %}",
        "{% for i, x in m.items() if x %}{{ i }}={{ x[1:] }}{% endfor %}",
        "{{ xs | map('upper') | join(', ') }} {{ '-'.join(xs) }} {{ xs | select | list }}",
        "{{ '%s: %03d' % (q, n) }} {{ '{:>5} {}'.format(n, q) }} {{ '%.2f' | format(n / 7) }}",
        "{% macro twice(x) %}{{ x ~ x }}{% endmacro %}{{ twice(q) }}{{ '=' * n }}{{ n ** 2 }}",
        "{% set a, b = xs[:2] %}{{ {'a': a + b} | tojson }} {{ q | replace('2', 'two') | center(40) | indent(2) }}",
        "{{ missing | default('none') }} {{ missing is defined }} {{ m.text }}",
    ],
)
def test_metering_changes_no_output(source):
    assert render(source, ROW) == jinja2.Template(source, keep_trailing_newline=True).render(ROW)


def test_regex_replace_is_lm_evals():
    assert render(r"{{ q | regex_replace('(\\d)', '<\\1>', 1) }}", ROW) == " What is <2> + 2? "


@pytest.mark.parametrize(
    "source",
    [
        "{{ 'a' * 10**10 }}",
        "{{ 9 ** (9 ** 9) }}",
        "{{ q | center(10**10) }}",
        "{{ q.ljust(10**10) }}",
        "{{ '%9999999999d' % n }}",
        "{{ '{:>{}}'.format(n, 10**10) }}",
        "{{ ('a' * 100000).replace('a', 'b' * 100000) }}",
        "{{ range(100000) | map('string') | join('b' * 100000) }}",
        "{% set s = namespace(x=q) %}{% for i in range(60) %}{% set s.x = s.x ~ s.x %}{% endfor %}",
        "{% set s = namespace(x=[q]) %}{% for i in range(60) %}{% set s.x = [s.x, s.x] %}{% endfor %}{{ s.x }}",
        "{% set big = 'a' * 10**6 %}{% set all %}{% for i in range(10**5) %}{{ big }}{% endfor %}{% endset %}",
        "{% for a in range(10**5) %}{% for b in range(10**5) %}{% endfor %}{% endfor %}",
    ],
)
def test_a_runaway_template_is_refused_in_little_memory(source, monkeypatch):
    monkeypatch.setattr(metering, "MAX_TEMPLATE_SECONDS", 0.2)
    tracemalloc.start()
    try:
        with pytest.raises(InputError, match="the limit of"):
            render(source, ROW)
        assert tracemalloc.get_traced_memory()[1] < 200 * 2**20
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize("source", ["{{ q.__class__.__mro__ }}", "{{ xs.append(1) }}", "{% include 'x' %}", "{{ q"])
def test_a_template_reaches_only_its_row(source):
    with pytest.raises(InputError, match="the template"):
        render(source, ROW)


def test_choosing_at_random_needs_a_seed():
    with pytest.raises(InputError, match="at random"):
        render("{{ xs | random }}", ROW)
    assert {render("{{ xs | choice }}", ROW, random=Random(seed)) for seed in range(20)} == {"a", "b", "c"}
