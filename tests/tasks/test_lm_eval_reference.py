"""Our prompts against those that lm-eval 0.4.13 logged, from task files that `convert` made of its own."""

import json

import jinja2
import pytest
from msgspec import to_builtins

from evalrepro.contract.model import Chat
from evalrepro.scoring.items import Message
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
    return list(zip(item.contexts or [item.prompt] * len(item.continuations), item.continuations, strict=True))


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


CHOOSING = {"output_type": "multiple_choice", "doc_to_choice": "choices", "training_split": "train"}
LIVE_CASES = {
    "no split is named": {**CHOOSING, "validation_split": "validation", "doc_to_text": "q", "doc_to_target": "gold"},
    "choices are contexts": {**CHOOSING, "test_split": "validation", "doc_to_text": "gold", "doc_to_target": "q"},
    "shots from the test rows": {
        "output_type": "generate_until",
        "test_split": "validation",
        "fewshot_split": "validation",
        "doc_to_text": "{{ q }}:",
        "doc_to_target": "{{ choices }}",
        "generation_kwargs": {"until": ["."], "max_gen_toks": 9},
    },
}


@pytest.mark.full
@pytest.mark.parametrize("chat", [None, Chat("Be brief."), Chat(multiturn=False)])
@pytest.mark.parametrize("case", LIVE_CASES)
def test_random_demonstrations_and_chats_equal_a_live_lm_evals(space, cli, case, chat):
    from datasets import Dataset
    from lm_eval.api.task import ConfigurableTask

    rows = [{"q": f"q{n}", "gold": n % 2, "choices": [f"x{n}", f"y{n}"]} for n in range(50)]
    splits = {"validation": rows[:10], "train": rows[10:]}
    files = {split: space.write(f"{split}.jsonl", own).name for split, own in splits.items()}
    config = {"task": "t", "num_fewshot": 3, "description": "About {{ q }}.", **LIVE_CASES[case]}
    file = space.write("t.yaml", config | {"dataset_path": "json", "dataset_kwargs": {"data_files": files}})
    assert cli("convert", file, "-o", "conf/task/t.yaml").code == 0
    loaded = {split: Dataset.from_list(own) for split, own in splits.items()}
    theirs = ConfigurableTask(config=config | {"custom_dataset": lambda **_: loaded})
    theirs.set_fewshot_seed(1234)
    theirs.build_all_requests(
        apply_chat_template=bool(chat),
        system_instruction=chat and chat.system_prompt,
        fewshot_as_multiturn=bool(chat and chat.multiturn),
        chat_template=lambda messages, **_: Words().format_chat([Message(**one) for one in messages]),
    )
    arguments = {n: {"arg_0": one.args[0], "arg_1": one.args[1]} for n, one in enumerate(theirs.instances)}
    assert [pair for request in space.requests(chat=chat) for pair in asked(request)] == logged(
        {"arguments": arguments}
    )


def _transcript(messages, add_generation_prompt=True):
    return "".join(f"<{one['role']}>{one['content']}" for one in messages) + "<assistant>" * add_generation_prompt


class Continuing(Words):
    """Continues a last message of the assistant's, as the back end does."""

    def format_chat(self, messages):
        return _transcript(to_builtins(messages), messages[-1].role != "assistant")


@pytest.mark.full
@pytest.mark.parametrize("chat", [None, Chat(), Chat(multiturn=False)])
@pytest.mark.parametrize("prefix", ["So {{ q }} is", "So\n", " So"])
@pytest.mark.parametrize("sampler", ["default", "first_n"])
def test_prefixes_and_inline_demonstrations_equal_lm_evals(space, chat, prefix, sampler):
    import datasets
    from lm_eval.api.task import ConfigurableTask

    rows = [{"q": f"q{number}", "a": number % 2} for number in range(8)]
    keys = {"output_type": "multiple_choice", "doc_to_choice": ["x", "y"], "gen_prefix": prefix, "num_fewshot": 2}
    keys |= {"doc_to_text": "q", "doc_to_target": "a", "fewshot_config": {"sampler": sampler, "samples": rows[3:]}}
    space.task(rows=rows[:3], **keys)
    data = {"custom_dataset": lambda **_: {"test": datasets.Dataset.from_list(rows[:3])}, "test_split": "test"}
    theirs = ConfigurableTask(config={"task": "t", **keys, **data})
    theirs.set_fewshot_seed(1234)
    as_chat = {"apply_chat_template": True, "fewshot_as_multiturn": chat.multiturn} if chat else {}
    theirs.build_all_requests(chat_template=_transcript, **as_chat)
    ours = [pair for request in space.requests(chat=chat, tokenizing=Continuing()) for pair in asked(request)]
    assert ours == [instance.arguments for instance in theirs.instances]
