from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from omegaconf import OmegaConf

from evalrepro.errors import InputError
from evalrepro.files.yamlfile import dump_yaml, entry_lines, locate_key, parse_yaml, read_yaml

PATH = Path("a.yaml")


def test_nothing_is_retyped_by_surprise():
    parsed = parse_yaml("[no, 010, 12:30, 2024-01-02, 1234e56, 5, 0.5, true, null]", PATH)
    assert parsed == ["no", "010", "12:30", "2024-01-02", "1234e56", 5, 0.5, True, None]
    assert parse_yaml("0.50", PATH, numbers_as_text=True) == "0.50"


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_as_windows_saves_it(tmp_path, encoding):
    (tmp_path / "a.yaml").write_bytes("a: é\r\nb:\r\n  c: |\r\n    x\r\n".encode(encoding))
    assert read_yaml(tmp_path / "a.yaml") == {"a": "é", "b": {"c": "x\n"}}
    assert locate_key(tmp_path / "a.yaml", ["b", "c"]).line == 3


TEXTS = (
    st.text(max_size=8) | st.text(st.sampled_from("01e.-+_:x\n\x85 "), max_size=6) | st.sampled_from(["no", "~", "<<"])
)


@given(st.lists(TEXTS.filter(lambda text: "${" not in text), max_size=5), st.booleans())
def test_written_text_stays_text_for_us_and_for_hydra(texts, compact):
    data = {"a": [*texts, "1e3", "1e-3", 5, 1e-7, None]}
    written = dump_yaml(data, compact=compact)
    assert parse_yaml(written, PATH) == data == OmegaConf.to_container(OmegaConf.create(written))


def test_the_lines_of_a_list(tmp_path):
    (tmp_path / "a.yaml").write_text("a:\n  - 1\n\n  - 2\n")
    assert entry_lines(tmp_path / "a.yaml", ["a"]) == {0: 2, 1: 4}


def laughs():
    levels = [f"l{n}: &l{n} [{', '.join([f'*l{n - 1}'] * 10)}]" for n in range(1, 10)]
    return "\n".join(["l0: &l0 [x]", *levels])


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("a: 1\na: 2", "given twice"),
        ("a:\n\tb: 1", "tab"),
        ("a:\xa01\nb: 2", "no-break space"),
        ("a:\xa01", "no-break space"),
        ("a:\n\xa0\xa0b: 1", "no-break space"),
        ("```yaml\na: 1\n```", "fence"),
        ("a: !!python/object/apply:os.getcwd []", "not valid YAML"),
        ("a: !!bool maybe", "not valid YAML"),
        ("&a [*a]", "over the limit"),
        ("[" * 200 + "]" * 200, "over the limit"),
        (laughs(), "over the limit"),
    ],
    ids=lambda value: value[:15],
)
def test_refusals(text, words):
    with pytest.raises(InputError, match=words):
        parse_yaml(text, PATH)


@given(
    st.lists(
        st.sampled_from([*"a1:-[]{},'\"\n\t ?|", "&a ", "*a", "<<: ", "!!int ", "!!timestamp ", "\0"]), max_size=12
    )
)
def test_any_text_gives_data_or_a_clean_error(parts):
    try:
        parse_yaml("".join(parts), PATH)
    except InputError as error:
        assert error.location
