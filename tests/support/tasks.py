"""A project on disk whose tasks are resolved and made into requests, with no model."""

import json

import yaml

from evalrepro.config.compose import compose
from evalrepro.config.resolving import Resolving
from evalrepro.config.tree import ConfigTree
from evalrepro.contract.spec import identity
from evalrepro.tasks.requests import build_requests
from evalrepro.tasks.resolve import resolve_tasks


class Words:
    """A tokenizer whose tokens are words."""

    def __init__(self, window=10**9):
        self.window = window

    def format_chat(self, messages):
        return "".join(f"<{message.role}>{message.content}" for message in messages) + "<assistant>"

    def count_tokens(self, text):
        return len(text.split())

    def excess_tokens(self, request):
        return max(0, self.count_tokens(request.item.prompt) - self.window)


class Workspace:
    def __init__(self, root):
        self.root = root

    def write(self, name, content):
        """Text as it is, a list as JSON Lines, and a mapping as JSON or YAML."""
        if isinstance(content, list):
            content = "".join(json.dumps(row) + "\n" for row in content)
        elif isinstance(content, dict):
            content = json.dumps(content, indent=1) if name.endswith(".json") else yaml.dump(content, sort_keys=False)
        path = self.root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(content, encoding="utf-8")
        return path

    def task(self, name="t", rows=None, **keys):
        """A task's file. With `rows`, also its data, and by default the columns `q` and `a` are asked and expected."""
        if rows is not None:
            self.write(f"{name}.jsonl", rows)
            data = {"test": f"{name}.jsonl", **keys.pop("data", {})}
            keys = {"data": data, "doc_to_text": "q", "doc_to_target": "a", **keys}
        return self.write(f"conf/task/{name}.yaml", keys)

    def resolve(self, *overrides, **resolving):
        chosen = [] if any(text.startswith("task=") for text in overrides) else ["task=t"]
        config = compose(ConfigTree(self.root / "conf"), ["model=distilgpt2", *chosen, *overrides])
        return resolve_tasks(config, Resolving(self.root, **resolving))

    def ids(self, *overrides):
        resolved = self.resolve(*overrides)
        return identity(resolved.generation), identity([resolved.scoring, resolved.averages])

    def requests(self, *overrides, name=None, chat=None, tokenizing=None):
        tasks = self.resolve(*overrides).generation
        name = name or next(iter(tasks))
        return build_requests(name, tasks[name], chat, self.root, tokenizing or Words())

    def requests_of(self, tasks):
        return {name: build_requests(name, task, None, self.root, Words()) for name, task in tasks.items()}

    def items(self, *overrides, **options):
        return [request.item for request in self.requests(*overrides, **options)]


def numbered(count, start=0):
    return [{"q": f"q{number}", "a": f"a{number}"} for number in range(start, start + count)]


def members(resolved):
    """The members of each average, by its name and metric."""
    return {(one.name, one.metric): [member.task for member in one.average.members] for one in resolved.averages}
