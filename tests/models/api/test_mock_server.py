"""The API back end against a mock that fails in the ways real servers do."""

import re
import threading
import time

import pytest

from tests.support.server import answer_sums, completion, mock_api, prompt_of, served_model

KEY = "sk-test-0123456789abcdef"
RUN = ("run", "model=served", "task=adding", "name=first")


@pytest.fixture
def server(project, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    with mock_api() as running:
        project.write("conf/model/served.yaml", served_model(running.url, api_key_env="OPENAI_API_KEY"))
        yield running


def for_item_zero(answer):
    return lambda body: answer() if "Q: 0 + 100" in prompt_of(body) else answer_sums(body)


def stored(project):
    return project.json("results/first/scores.json")["adding"]["strict"]["exact_match"]


@pytest.mark.parametrize(("chat", "path"), [("true", "/v1/chat/completions"), ("false", "/v1/completions")])
def test_a_run_records_usage_and_the_served_model(project, server, cli, chat, path):
    assert cli(*RUN, f"model.apply_chat_template={chat}", "shots=1").code == 0
    call = server.calls[0]
    assert (call["path"], call["key"], call["max_tokens"], call["stop"], call["temperature"]) == (
        path,
        f"Bearer {KEY}",
        32,
        ["Q:"],
        0,
    )
    assert [turn["role"] for turn in call.get("messages", [])] == (
        ["user", "assistant", "user"] if chat == "true" else []
    )
    runtime = project.json("results/first/generation.json")["runtime"]
    assert (runtime["served_model"], runtime["usage"]) == (
        "served-2026",
        {"requests": 10, "prompt_tokens": 70, "completion_tokens": 30},
    )
    assert (stored(project)["value"], cli("verify", "results/first").code) == (0.5, 0)


@pytest.mark.parametrize(
    "failure",
    [
        lambda: (429, {"error": {"message": "slow down"}}, {}),
        lambda: (503, b"<html>down</html>", {}),
        lambda: (400, {"error": {"message": "too long"}}, {}),
        lambda: (200, b"", {}),
        lambda: {"choices": []},
        lambda: completion(None),
        lambda: time.sleep(2.5) or completion("late"),
    ],
    ids=["429", "503", "400", "no body", "no choices", "no text", "time-out"],
)
def test_a_failure_is_an_errored_item_that_a_rerun_retries(project, server, cli, failure):
    server.script = for_item_zero(failure)
    assert cli(*RUN, "model.timeout=2").code == 1
    assert (stored(project)["errored"], stored(project)["n"], cli("verify", "results/first").code) == (1, 10, 1)
    server.script, before = answer_sums, len(server.calls)
    assert cli(*RUN).code == 0
    assert (len(server.calls) - before, stored(project)["value"]) == (1, 0.5)


@pytest.mark.parametrize(
    ("answer", "output", "reason"),
    [
        (completion(""), "", "stop"),
        (completion(None, refusal="I cannot help."), "I cannot help.", "refusal"),
        (completion(None, "content_filter"), "", "content_filter"),
    ],
)
def test_an_empty_reply_or_a_refusal_is_the_models_answer(project, server, cli, answer, output, reason):
    server.script = for_item_zero(lambda: answer)
    assert cli(*RUN).code == 0
    line = project.rows("results/first/outputs.jsonl")[0]
    assert (line["output"], line["finish_reason"], stored(project)["value"]) == (output, reason, 0.4)


def test_retry_after_is_honoured(project, server, cli, monkeypatch):
    waits, replies = [], iter([(429, {}, {"Retry-After": "17"}), (500, {}, {}), completion(" #### 100")])
    monkeypatch.setattr(time, "sleep", waits.append)
    server.script = lambda body: next(replies)
    assert cli(*RUN, "limit=1", "model.max_retries=2").code == 0
    assert (waits[0], 0 < waits[1] < 17, stored(project)["value"]) == (pytest.approx(17, abs=1), True, 1)


def test_concurrency_is_bounded_and_used(project, server, cli):
    together, running, most = threading.Barrier(3, timeout=20), [], []

    def script(body):
        running.append(body)
        most.append(len(running))
        together.wait()
        running.pop()
        return answer_sums(body)

    server.script = script
    assert cli(*RUN, "limit=9", "model.concurrency=3").code == 0
    assert max(most) == 3


@pytest.mark.parametrize("status", [401, 500, 200])
def test_the_key_reaches_no_file_and_no_message(project, server, cli, status):
    server.script = lambda body: (status, completion(f"key {KEY}") | {"error": {"message": f"Bad key {KEY}"}}, {})
    outcome = cli(*RUN)
    assert outcome.code == {401: 2, 500: 1, 200: 1}[status]
    assert KEY not in outcome.text + cli("verify", "results/first").text
    assert not [path for path in project.root.rglob("*") if path.is_file() and KEY.encode() in path.read_bytes()]


def test_openai_itself_needs_a_key(project, cli, monkeypatch):
    monkeypatch.delenv("OPENAI_API_KEY", raising=False)
    project.write("conf/model/served.yaml", "backend: openai\nmodel: gpt-4-0613\n")
    assert "OPENAI_API_KEY is not set" in cli(*RUN).err


def test_newer_models_get_the_newer_name_for_the_budget(project, server, cli):
    refusal = (400, {"error": {"message": "Use 'max_completion_tokens' instead."}}, {})
    server.script = lambda body: refusal if "max_tokens" in body else answer_sums(body)
    assert (cli(*RUN).code, server.calls[-1]["max_completion_tokens"]) == (0, 32)


def echo_words(body):
    """Each word is a token, whose log-probability is minus a tenth of its last digit."""
    tokens = [*re.findall(r"\s*\S+", body["prompt"]), " 5"]
    values = [None, *(-int(token[-1]) / 10 if token[-1].isdigit() else -2.0 for token in tokens[1:])]
    tops = [None, *({" 101": -0.1} for _ in tokens[1:])]
    choice = {"text": "".join(tokens), "logprobs": {"tokens": tokens, "token_logprobs": values, "top_logprobs": tops}}
    return {"choices": [choice], "usage": {"prompt_tokens": len(tokens) - 1, "completion_tokens": 1}}


def test_likelihoods_come_from_echoed_tokens(project, server, cli):
    server.script = echo_words
    assert cli(*RUN, "task=choosing", "model.apply_chat_template=false").code == 0
    line = project.rows("results/first/outputs.jsonl")[1]
    assert (line["logprobs"], line["token_counts"], line["greedy"]) == ([-0.1, -0.2], [1, 1], [True, False])


def test_a_continuation_without_tokens_is_no_perfect_score(project, server, cli):
    server.script = lambda body: echo_words(body) | {"usage": {"prompt_tokens": 2}}
    assert cli(*RUN, "task=choosing", "model.apply_chat_template=false").code == 1
    assert all("adds no token" in line["error"] for line in project.rows("results/first/outputs.jsonl"))


@pytest.mark.parametrize("chat", ["true", "false"])
def test_a_server_without_likelihoods_is_refused(project, server, cli, chat):
    outcome = cli(*RUN, "task=choosing", f"model.apply_chat_template={chat}")
    assert (outcome.code, "needs log-likelihoods" in outcome.err) == (2, True)
    assert not (project.root / "results/first/outputs.jsonl").exists()
