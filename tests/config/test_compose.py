"""Our composer gives what Hydra gives, and runs nothing."""

import hydra
import pytest
from omegaconf import OmegaConf

from evalrepro.config.compose import compose
from evalrepro.config.overrides import expand_sweep, normalize
from evalrepro.config.tree import ConfigTree
from evalrepro.engine.hydra_app import write_snapshot
from evalrepro.errors import InputError

BASE = ["model=tiny", "task=adding"]


def composed(project, *overrides):
    return compose(ConfigTree(project.root / "conf"), [*BASE, *overrides])


@pytest.mark.parametrize(
    "overrides",
    [
        ["shots=7", "parser=flexible", "shots.sampler=first_n"],
        ["task=child", "~task.parsers", "task.generation_kwargs.until=['a b',c]"],
        ["+experiment=quick", "model=smollm2-chat"],
        ["task=odd", "judge=gpt4", "judge.baseline=tiny", "++task.generation_kwargs={top_k:3}"],
    ],
)
def test_equal_to_hydra(project, tmp_path, overrides):
    project.write("conf/task/child.yaml", "defaults: [adding, _self_]\ngeneration_kwargs: {max_gen_toks: 5}\n")
    project.write("conf/experiment/quick.yaml", "# @package _global_\ndefaults:\n  - override /shots: 3\nlimit: 4\n")
    project.write(
        "conf/task/odd.yaml", "a: 'costs ${{ price }} at seed ${seed}'\nb: [yes, no, 010, 12:30, 1234e56, é]\n"
    )
    tree = ConfigTree(project.root / "conf")
    normalized = [normalize(text, tree) for text in [*BASE, *overrides]]
    write_snapshot(tree, normalized, {}, tmp_path / "snapshot")
    with hydra.initialize_config_dir(str(tmp_path / "snapshot"), version_base="1.3"):
        expected = OmegaConf.to_container(hydra.compose("config", normalized), resolve=True)
    assert composed(project, *overrides).values == expected


def test_text_stays_text(project):
    project.write("conf/task/odd.yaml", "a: 'costs ${{ price }}'\nb: [yes, no, 010, 12:30, 1234e56]\n")
    task = composed(project, "task=odd").values["task"]
    assert (task["a"], task["b"]) == ("costs ${{ price }}", ["yes", "no", "010", "12:30", "1234e56"])


def test_the_projects_file_wins(project):
    project.write("conf/shots/5.yaml", "count: 4\n")
    assert composed(project, "shots=5").values["shots"] == {"count": 4}


def test_values_know_where_they_were_written(project):
    project.write("conf/task/child.yaml", "defaults: [adding, _self_]\n\nmetrics: [rouge_l]\n")
    task = composed(project, "task=child").section("task")
    assert str(task.locate(["metrics"])) == "conf/task/child.yaml:3"
    assert str(task.locate(["doc_to_target"])) == "conf/task/adding.yaml:5"


@pytest.mark.parametrize("text", ["description: ${oc.env:HOME}\n", "defaults:\n  - /parser: ${oc.env:HOME}\n"])
def test_the_environment_is_never_read(project, text):
    project.write("conf/task/odd.yaml", text)
    with pytest.raises(InputError, match="resolver") as raised:
        composed(project, "task=odd")
    assert raised.value.location.path == "conf/task/odd.yaml"


def test_circular_defaults_are_refused(project):
    project.write("conf/task/loop.yaml", "defaults: [loop]\n")
    with pytest.raises(InputError, match="itself"):
        composed(project, "task=loop")


def test_sweeps_expand_in_hydras_order(project):
    tree = ConfigTree(project.root / "conf")
    normalized = [normalize(text, tree) for text in ("shots=range(0,2)", "limit=1,2", "hydra/launcher=joblib")]
    assert expand_sweep(normalized, tree) == [[f"shots='{s}'", f"++limit={n}"] for s in (0, 1) for n in (1, 2)]
