"""A project on disk, and a scripted model that stands in for a real one."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

from evalrepro.models.requests import Response
from evalrepro.scoring.items import Reply

REPOSITORY = Path(__file__).parents[2]
SUMS_TASK = """\
version: 1
data: {test: data/adding/test.jsonl, shots: data/adding/train.jsonl}
output_type: generate_until
doc_to_text: "Q: {{ a }} + {{ b }}\\nA:"
doc_to_target: answer
generation_kwargs: {until: ["Q:"], max_gen_toks: 32}
parsers: [strict]
metrics: [exact_match]
"""
CHOICE_TASK = """\
data: {test: data/adding/test.jsonl, shots: data/adding/train.jsonl}
output_type: multiple_choice
doc_to_text: "Q: {{ a }} + {{ b }}\\nA:"
doc_to_choice: options
doc_to_target: gold
metrics: [acc]
"""
ENVIRONMENT = {
    "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
    **{f"GIT_{role}_NAME": "Test" for role in ("AUTHOR", "COMMITTER")},
    **{f"GIT_{role}_EMAIL": "test@example.com" for role in ("AUTHOR", "COMMITTER")},
}


def sum_row(a, b):
    return {"a": a, "b": b, "answer": f"#### {a + b}", "options": [str(a + b), str(a + b + 1)], "gold": 0}


def scripted_reply(prompt):
    """For `a + b`, by a's last digit: 0 to 4 right with the marker, 5 to 7 right without it, 8 and 9 wrong.

    On ten items, strict therefore scores 0.5 and flexible 0.8.
    """
    a, b = map(int, re.findall(r"(\d+) \+ (\d+)", prompt)[-1])
    return f" #### {a + b}" if a % 10 < 5 else f" It is {a + b}" if a % 10 < 8 else " #### 0"


class ScriptedModel:
    """A back end whose tokens are words. It records each request that it answers."""

    context_window = 4096

    def __init__(self):
        self.answered, self.opened = [], 0
        self.fail = lambda request: None
        self.before_each = lambda request: None

    def open(self, model, runtime, root):
        self.opened += 1
        return self

    def format_chat(self, messages):
        return "".join(f"[{message.role}] {message.content}\n" for message in messages) + "[assistant] "

    def count_tokens(self, text):
        return len(text.split())

    def excess_tokens(self, request):
        budget = request.decoding.max_tokens if request.decoding else 1
        return max(self.count_tokens(request.item.prompt) + budget - self.context_window, 0)

    def begin_task(self, task, requests):
        return {}

    def reply(self, request):
        if error := self.fail(request):
            return Reply(error=error)
        text = scripted_reply(request.item.prompt)
        if request.decoding:
            return Reply(f"{text}\n\nQ:", finish_reason="stop", output_tokens=self.count_tokens(text) + 1)
        logprobs = tuple(
            -1.0 if each.strip() == text.split()[-1] else -3.0 + n for n, each in enumerate(request.item.continuations)
        )
        return Reply(logprobs=logprobs, token_counts=(1,) * len(logprobs), greedy=(False,) * len(logprobs))

    def respond(self, requests):
        for request in reversed(requests):  # a back end may answer in any order
            self.before_each(request)
            self.answered.append(request)
            yield Response(
                request=request, reply=self.reply(request), prompt_tokens=self.count_tokens(request.item.prompt)
            )

    def environment(self):
        return {"device": "none"}


class Workspace:
    """A project with the tasks `adding` and `choosing` (ten items each) and the model `tiny`."""

    def __init__(self, root):
        self.root = root

    def fill(self, items=10):
        (self.root / "registry/experiments").mkdir(parents=True, exist_ok=True)
        self.write("conf/task/adding.yaml", SUMS_TASK)
        self.write("conf/task/choosing.yaml", CHOICE_TASK)
        self.write("conf/model/tiny.yaml", f"pretrained: example/tiny\nrevision: '{'a' * 40}'\n")
        self.write_rows("data/adding/test.jsonl", [sum_row(a, 100) for a in range(items)])
        self.write_rows("data/adding/train.jsonl", [sum_row(a, 200) for a in range(40)])
        return self

    def write(self, name, text):
        path = self.root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text, encoding="utf-8")
        return path

    def write_rows(self, name, rows):
        return self.write(name, "".join(json.dumps(row) + "\n" for row in rows))

    def read(self, name):
        return (self.root / name).read_text(encoding="utf-8")

    def json(self, name):
        return json.loads(self.read(name))

    def rows(self, name):
        return [json.loads(line) for line in self.read(name).splitlines()]

    def edit(self, name, old, new):
        text = self.read(name)
        assert old in text, f"{old!r} is not in {name}"
        self.write(name, text.replace(old, new, 1))

    def declare(self, name, *overrides, version=1, why="A test."):
        text = f"version: {version}\nwhy: {why}\noverrides: [{', '.join(overrides)}]\n"
        return self.write(f"registry/experiments/{name}.yaml", text)

    def call(self, *command, check=True, env=None):
        """Run git, dvc or evalrepro as a process of its own."""
        environment = os.environ | ENVIRONMENT | (env or {})
        done = subprocess.run(list(map(str, command)), cwd=self.root, env=environment, capture_output=True, text=True)
        assert not check or done.returncode == 0, done.stdout + done.stderr
        return done

    def commit(self, message="A change"):
        self.call("git", "add", "-A")
        self.call("git", "commit", "-qm", message)


def build(cli, *names):
    """Do what `dvc repro` would, in this process."""
    for command in [("lock",), *((stage, name) for name in names for stage in ("generate", "score"))]:
        outcome = cli(*command)
        assert outcome.code == 0, outcome.text
