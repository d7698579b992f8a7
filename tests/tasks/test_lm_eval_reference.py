"""Our prompts against those that lm-eval 0.4.13 logged, from task files that `convert` made of its own."""

import json

import jinja2
import pytest

from evalrepro.contract.model import Chat
from tests.support.tasks import Words

RUNS = [
    "arc-0shot-distilgpt2",
    "arc-0shot-flan-t5-small",
    "arc-0shot-flan-t5-small-broken-head",
    "arc-0shot-smollm2",
    "arc-0shot-smollm2-chat",
    "arc-32shot-distilgpt2-overflow",
    "arc-5shot-distilgpt2",
    "arc-5shot-distilgpt2-batch8",
    "group-unweighted",
    "group-weighted",
    "gsm8k-5shot-smollm2",
    "gsm8k-maj5-smollm2",
    "lambada-distilgpt2",
]


class LoggedTemplate(Words):
    """Formats chats with the template that the run recorded."""

    def __init__(self, source):
        super().__init__()
        self.template = jinja2.Template(source or "")

    def format_chat(self, messages):
        return self.template.render(messages=messages, add_generation_prompt=True)


def asked(request):
    item = request.item
    if request.decoding:
        return [(item.prompt, sorted(request.decoding.stops), request.decoding.max_tokens)]
    return [(item.prompt, continuation) for continuation in item.continuations]


def logged(sample):
    pairs = [(arguments["arg_0"], arguments["arg_1"]) for arguments in sample["arguments"].values()]
    return [
        (text, rest) if isinstance(rest, str) else (text, sorted(rest["until"]), rest["max_gen_toks"])
        for text, rest in pairs
    ]


@pytest.mark.parametrize("run", RUNS)
def test_prompts_equal_lm_evals(space, shared, cli, run):
    folder = shared / "reference" / run
    results = json.loads(next(folder.rglob("results_*.json")).read_text())
    for file in folder.glob("tasks/*.yaml"):
        assert cli("convert", file, "-o", f"conf/task/{file.name}").code == 0
    for name in results["configs"]:
        lines = next(folder.rglob(f"samples_{name}_*.jsonl")).read_text().splitlines()
        samples = {str(sample["doc_id"]): logged(sample) for sample in map(json.loads, lines)}
        template = results["chat_template"]
        requests = space.requests(
            f"task={name}",
            f"shots={results['n-shot'][name]}",
            f"limit={len(samples)}",
            chat=Chat() if template else None,
            tokenizing=LoggedTemplate(template),
        )
        assert {request.item.id: asked(request) for request in requests} == samples


def test_gsm8k_draws_lm_evals_own_demonstrations(space):
    """The draw depends only on the size of the training set, which has 7,473 rows."""
    rows = [{"question": f"q{number}", "answer": f"#### {number}"} for number in range(7475)]
    space.write("gsm8k/train.jsonl", rows[:7473])
    space.write("gsm8k/test.jsonl", rows[7473:])
    first, second = space.items("task=gsm8k", "task.data.folder=gsm8k")
    assert first.shots == tuple(f"shots/{row}" for row in (6374, 3610, 957, 61, 742))
    assert second.shots == tuple(f"shots/{row}" for row in (7462, 6610, 4769, 286, 5501))
    assert first.prompt.startswith("Question: q6374\nAnswer: #### 6374\n\nQuestion: q3610\n")


def test_packaged_gsm8k_gives_the_logged_prompts(space, shared):
    lines = next((shared / "reference/gsm8k-gpt3-solutions").rglob("samples_*.jsonl")).read_text().splitlines()
    expected = {str(sample["doc_id"]): sample["arguments"]["gen_args_0"]["arg_0"] for sample in map(json.loads, lines)}
    items = space.items("task=gsm8k", f"task.data.folder='{shared / 'gsm8k'}'", "shots=0")
    assert len(items) == 1319
    assert all(expected[item.id].endswith(item.prompt) for item in items)
