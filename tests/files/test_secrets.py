import pytest
from hypothesis import given
from hypothesis import strategies as st

from evalrepro.files.secrets import without_keys, without_secrets

PLACES = [
    "model=m,api_key={},timeout=3",
    "https://user:{}@example.com/v1",
    "https://example.com/v1?key={}&x=1",
    "Authorization: Bearer {}",
    '{{"hf_token": "{}"}}',
]


@given(st.from_regex(r"[a-z]{4}[0-9]{4}[A-Za-z0-9]{12,30}", fullmatch=True), st.sampled_from(PLACES))
def test_a_key_is_hidden_wherever_it_stands(key, place):
    assert key not in str(without_secrets({"args": [place.format(key)], "api_key": key}))


@pytest.mark.parametrize("text", ["max_tokens=128000", "eos_token=<|endoftext|>", "revision=" + "ab12" * 10])
def test_settings_that_only_look_like_keys_stay(text):
    assert without_secrets(text) == text


@pytest.mark.parametrize(
    "start",
    [
        "sk-",
        "hf_",
        "gsk_",
        "ghp_",
        "r8_",
        "AIza",
        "xai-",
        "nvapi-",
        "pplx-",
        "github_pat_",
        "eyJ0123456789.eyJ0123456789.",
    ],
)
def test_a_providers_key_is_known_by_its_start(start):
    assert without_keys(f"it is {start}{'a1B2' * 9}, or AKIA{'A1' * 8}") == "it is [hidden], or [hidden]"
