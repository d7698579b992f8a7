import pytest

from evalrepro.runs.reader import read_one_run
from tests.support.outside_runs import (
    checked,
    edit_json,
    errors,
    healthy_helm,
    helm_request,
    helm_stat,
    score_of,
    statuses,
    write_helm,
)


def test_splits_are_kept_apart_and_counters_left_out(tmp_path):
    report = checked(healthy_helm(tmp_path) / "stats.json")
    assert [(s.metric, s.split, s.n, s.recomputed, s.status) for s in report.scores] == [
        ("exact_match", "test", 2, 0.5, "reproduced"),
        ("bleu_1", "test", 2, 0.375, "consistent"),
        ("exact_match", "valid", 1, 1.0, "reproduced"),
    ]


@pytest.mark.parametrize(
    ("metric", "output", "reference", "value"),
    [
        ("exact_match", " The cat.", "cat", 0),
        ("quasi_exact_match", " The cat.", "cat", 1),
        ("quasi_exact_match", " ", "the", 0),
        ("quasi_leave_articles_exact_match", " The cat.", "cat", 0),
        ("prefix_exact_match", " cats purr", "cat", 1),
        ("quasi_prefix_exact_match", " A Cat purrs", "cat", 1),
        ("exact_match_indicator", " so it is 4", "The answer is 4", 1),
        ("final_number_exact_match", " 3 boxes hold 1,200.", "The answer is 1200", 1),
        ("final_number_exact_match", " 12 of them, I think", "12", 0),
        ("f1_score", " cat cat dog", "the cat", 2 / 3),
        ("rouge_1", " dogs cats", "cat dog", 1),
        ("rouge_2", " red cats sat", "red cat ran", 0.5),
        ("rouge_l", " dogs cats", "cat dog", 0.5),
    ],
)
def test_metrics(tmp_path, metric, output, reference, value):
    write_helm(tmp_path, [(helm_request("id1", output, reference), {metric: value})], [helm_stat(metric, value)])
    assert statuses(checked(tmp_path)) == ["reproduced"]


def test_letters_are_mapped_to_their_choices(tmp_path):
    mapping = {"output_mapping": {"A": "red", "B": "blue"}}
    outputs = {"So (A) it is": 1, "(B)": 0, "red": 0, "(C)": 0}
    scored = [(helm_request(text, text, "red", ["blue"], **mapping), {"exact_match": v}) for text, v in outputs.items()]
    write_helm(tmp_path, scored, [helm_stat("exact_match", 0.25)], output_mapping_pattern=r"\((\w)\)")
    (score,) = checked(tmp_path).scores
    assert (score.status, score.unparsed) == ("reproduced", 2)


def test_the_likeliest_completion_counts_and_the_best_for_at_k(tmp_path):
    scored = [(helm_request("id1", [("right", -5), ("wrong", -1)], "right"), {"exact_match": 0, "exact_match@2": 1})]
    write_helm(tmp_path, scored, [helm_stat("exact_match", 0), helm_stat("exact_match@2", 1)])
    assert statuses(checked(tmp_path)) == ["reproduced"] * 2


def test_trials_are_averaged(tmp_path):
    scored = [
        (helm_request("id1", output, "yes", train_trial_index=trial), {"exact_match": float(output == "yes")})
        for trial, output in enumerate(["yes", "no"])
    ]
    report = checked(write_helm(tmp_path, scored, [helm_stat("exact_match", 0.5)], num_train_trials=2))
    assert (report.scores[0].n, report.exit_code) == (1, 0)


def test_perturbations_and_their_worst_case(tmp_path):
    typos = {"name": "typos", "robustness": True, "fairness": False, "computed_on": "perturbed", "prob": 0.05}
    scored = [
        (helm_request("id1", "yes", "yes"), {"exact_match": 1}),
        (helm_request("id1", "no", "yes", perturbation=typos), {"exact_match": 0}),
        (helm_request("id2", "yes", "yes"), {"exact_match": 1}),
    ]
    claims = [
        (1, None),
        (0, typos),
        (1, typos | {"computed_on": "original"}),
        (0, typos | {"computed_on": "worst"}),
        (0.5, {"name": "robustness", "computed_on": "worst"}),
        (1, {"name": "fairness", "computed_on": "worst"}),
    ]
    report = checked(write_helm(tmp_path, scored, [helm_stat("exact_match", v, perturbation=p) for v, p in claims]))
    assert (statuses(report), report.exit_code) == (["reproduced"] * 5, 0)
    assert score_of(report, "exact_match", "test, robustness, worst").n == 2


def test_choices_scored_separately(tmp_path):
    tokens = [[("Q", -9), (" a", -1), (" b", -1)], [("Q", -9), (" c", -1.5)]]
    scored = []
    for index, each in enumerate(tokens):
        request = helm_request("id1", "", "a b", ["c"], reference_index=index, request_mode="original")
        request["result"]["completions"][0]["tokens"] = [{"text": text, "logprob": lp} for text, lp in each]
        scored.append((request, {} if index else {"exact_match": 1}))
    write_helm(tmp_path, scored, [helm_stat("exact_match", 1)], method="multiple_choice_separate_original")
    assert statuses(checked(tmp_path)) == ["reproduced"]


def test_an_edited_output_differs(tmp_path):
    def change(state):
        state["request_states"][0]["result"]["completions"][0]["text"] = " Lyon"

    edit_json(healthy_helm(tmp_path) / "scenario_state.json", change)
    report = checked(tmp_path)
    assert (report.findings[0].rule, report.findings[0].items) == ("score-mismatch", ["id1"])


def test_a_removed_instance_is_missing(tmp_path):
    edit_json(healthy_helm(tmp_path) / "scenario_state.json", lambda state: state["request_states"].pop(1))
    assert errors(checked(tmp_path)) == {"items-missing"}


def test_encrypted_text_is_not_scored(tmp_path):
    scored = [(helm_request("id1", "[encrypted_text_1]", "[encrypted_text_2]"), {"exact_match": 1})]
    assert statuses(checked(write_helm(tmp_path, scored, [helm_stat("exact_match", 1)]))) == ["consistent"]


@pytest.mark.parametrize(
    ("removed", "found", "code"),
    [
        (["scenario_state.json"], {"consistent"}, 3),
        (["scenario_state.json", "per_instance_stats.json"], {"unchecked"}, 3),
        (["stats.json"], set(), 2),
    ],
)
def test_incomplete_folders(tmp_path, removed, found, code):
    healthy_helm(tmp_path)
    for name in removed:
        (tmp_path / name).unlink()
    report = checked(tmp_path)
    assert (set(statuses(report)), report.exit_code) == (found, code)


def test_dropped_demonstrations_are_counted(tmp_path):
    scored = [(helm_request("id1", "a", "a", num_train_instances=2), {"exact_match": 1})]
    (task,) = read_one_run(write_helm(tmp_path, scored, [helm_stat("exact_match", 1)], max_train_instances=5)).tasks
    assert (task.setup.shots.count, task.setup.shots.is_maximum, task.items[0].dropped_shots) == (5, True, 3)


@pytest.mark.parametrize(("package", "is_inferred"), [("helm.benchmark.metrics", False), ("mine", True)])
def test_the_rouge_of_summaries(tmp_path, package, is_inferred):
    scored = [(helm_request("id1", " {red kite}", "a red kite"), {"rouge_l": 0.8})]
    metric = {"class_name": f"{package}.summarization_metrics.SummarizationMetric", "args": {}}
    write_helm(tmp_path, scored, [helm_stat("rouge_l", 0.8)])
    edit_json(tmp_path / "run_spec.json", lambda spec: spec.update(metric_specs=[metric]))
    [score] = checked(tmp_path).scores
    assert (score.status, score.scorer is not None) == ("reproduced", is_inferred)
