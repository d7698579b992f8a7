import pytest
from hypothesis import given
from hypothesis import strategies as st

from evalrepro.checks.paradigms import paradigms, rank_correlation
from evalrepro.scoring.items import Reply
from tests.support.project import ScriptedModel

# How many of ten sums each model gets right, and how many of ten answers the judge prefers.
MODELS = {"exact": (9, 2), "middling": (6, 5), "wordy": (3, 8), "poor": (1, 1)}


class Contestant(ScriptedModel):
    def open(self, model, runtime, root):
        self.name = model.name
        return self

    def reply(self, request):
        if self.name == "tiny" and request.decoding is None:
            first, second = (request.item.prompt.partition(f"Reply {letter}: ")[2][0] for letter in "AB")
            return Reply(logprobs=(-float(first), -float(second)))
        right, preferred = MODELS.get(self.name, (0, 0))
        if request.task == "adding":
            return Reply(request.item.targets[0] if int(request.item.id) < right else "#### 0")
        return Reply("2" if self.name == "tiny" else "1" if int(request.item.id) < preferred else "3")


def test_accuracy_beside_preference(project, cli, monkeypatch):
    monkeypatch.setattr("evalrepro.models.backend.open_backend", Contestant().open)
    project.write(
        "conf/task/open.yaml", "data: {test: data/adding/test.jsonl}\ndoc_to_text: 'Say {{ a }}'\nmetrics: []\n"
    )
    for name in MODELS:
        project.write(f"conf/model/{name}.yaml", f"defaults: [tiny, _self_]\npretrained: example/{name}\n")
    models, judge = f"model={','.join(MODELS)}", ("judge=local", "judge.model=tiny", "judge.baseline=tiny")
    assert cli("run", "-m", models, "task=adding").code == 0
    assert paradigms("multirun").exit_code == 3
    assert cli("run", "-m", models, "task=open", *judge).code == 0
    assert cli("run", "-m", "model=exact", "task=adding", "shots=1").code == 0  # not comparable, so not ranked

    [ranking] = paradigms("multirun").rankings
    assert {each.model: each.figures for each in ranking.standings} == {
        f"example/{name}": (right / 10, preferred / 10) for name, (right, preferred) in MODELS.items()
    }
    assert ranking.rank_correlation == pytest.approx(1 - 6 * (4 + 0 + 4 + 0) / (4 * 15))
    assert len(ranking.disagreements) == 3
    assert "example/exact is more accurate, but example/wordy is preferred" in cli("paradigms", "multirun").out


@given(st.lists(st.tuples(st.integers(0, 4), st.integers(0, 4)), min_size=2, max_size=8))
def test_rank_correlation_is_scipys(pairs):
    from scipy.stats import spearmanr

    a, b = zip(*pairs, strict=True)
    is_defined = len(set(a)) > 1 and len(set(b)) > 1
    assert rank_correlation(a, b) == (pytest.approx(spearmanr(a, b).statistic) if is_defined else None)
