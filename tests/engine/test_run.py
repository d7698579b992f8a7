"""`evalrepro run`, with a scripted model."""

import pytest

from tests.support.project import SUMS_TASK

BASE = ("run", "model=tiny", "task=adding")


def value(project, folder, parser="strict"):
    return project.json(f"{folder}/scores.json")["adding"][parser]["exact_match"]["value"]


def test_a_named_run_keeps_its_evidence(project, scripted, cli):
    outcome = cli(*BASE, "shots=2", "shots.sampler=first_n", "name=first")
    assert outcome.code == 0, outcome.text
    assert "adding@1|2-shot|strict@1|exact_match@1|gen:" in outcome.out
    lines = project.rows("results/first/outputs.jsonl")
    assert [line["id"] for line in lines] == [str(number) for number in range(10)]
    assert lines[1]["prompt"] == "Q: 0 + 200\nA: #### 200\n\nQ: 1 + 200\nA: #### 201\n\nQ: 1 + 100\nA:"
    assert (lines[1]["output"], lines[1]["shots"], lines[1]["row"]["a"]) == (
        " #### 101\n\nQ:",
        ["shots/0", "shots/1"],
        1,
    )
    assert value(project, "results/first") == 0.5
    assert cli("verify", "results/first").code == 0


def test_a_sweep_calls_the_model_once_for_each_generation(project, scripted, cli):
    assert cli("run", "model=tiny", "-m", "task=adding", "shots=0,7", "parser=strict,flexible").code == 0
    assert len(scripted.answered) == 20
    folders = sorted(path.parent.relative_to(project.root) for path in project.root.glob("multirun/*/*/*/scores.json"))
    assert [
        value(project, folder, parser) for folder, parser in zip(folders, ["strict", "flexible"] * 2, strict=True)
    ] == [0.5, 0.8] * 2
    report = cli("verify", "multirun", "--format", "json").json
    assert [(score["shots"], score["status"]) for score in report["scores"]] == [
        (n, "reproduced") for n in (0, 0, 7, 7)
    ]


def test_sweeps_started_in_one_second_keep_apart(project, scripted, cli, monkeypatch):
    monkeypatch.setattr("time.strftime", lambda *args: "2026-01-01/00-00-00")
    for parser in ("strict", "flexible"):
        assert cli(*BASE, "-m", f"parser={parser}").code == 0
    assert len(list(project.root.glob("multirun/*/*/0/scores.json"))) == 2


def test_an_edit_in_mid_sweep_changes_no_job(project, scripted, cli):
    scripted.before_each = lambda request: project.write("conf/task/adding.yaml", SUMS_TASK + "description: Edited.\n")
    assert cli(*BASE, "-m", "shots=0,1").code == 0
    assert len(scripted.answered) == 20
    assert not any("Edited" in request.item.prompt for request in scripted.answered)


def test_one_failed_job_loses_no_other(project, scripted, cli):
    scripted.context_window = 60
    outcome = cli(*BASE, "-m", "shots=32,0")
    assert outcome.code == 2
    assert "shots=32" in outcome.err
    assert len(scripted.answered) == 10
    assert len(list(project.root.glob("multirun/*/*/1/scores.json"))) == 1


def test_a_crash_is_reported_without_a_traceback(project, scripted, cli):
    scripted.before_each = lambda request: 1 / 0
    outcome = cli(*BASE)
    assert (outcome.code, "ZeroDivisionError" in outcome.err, "Traceback" in outcome.text) == (2, True, False)


def interrupt_after(scripted, count):
    def stop(request):
        if len(scripted.answered) == count:
            scripted.before_each = lambda request: None
            raise KeyboardInterrupt

    scripted.before_each = stop


def test_an_interrupted_run_resumes_where_it_stopped(project, scripted, cli):
    interrupt_after(scripted, 4)
    assert cli(*BASE, "name=first").code == 130
    assert cli("verify", "results/first").code == 2
    assert cli(*BASE, "name=first").code == 0
    assert sorted(int(request.item.id) for request in scripted.answered) == list(range(10))
    assert value(project, "results/first") == 0.5


def test_nothing_resumes_under_another_generation_id(project, scripted, cli):
    interrupt_after(scripted, 4)
    cli(*BASE, "name=first")
    assert cli(*BASE, "name=first", "shots=1").code == 0
    assert len(scripted.answered) == 14
    assert all(line["shots"] for line in project.rows("results/first/outputs.jsonl"))


def test_a_torn_journal_line_is_asked_again(project, scripted, cli):
    interrupt_after(scripted, 4)
    cli(*BASE, "name=first")
    [journal] = project.root.glob(".evalrepro/outputs/*/journal.jsonl")
    journal.write_bytes(journal.read_bytes()[:-20])
    assert cli(*BASE, "name=first").code == 0
    assert len(scripted.answered) == 11
    assert cli("verify", "results/first").code == 0


def test_a_failed_request_stays_in_the_denominator_and_is_retried(project, scripted, cli):
    scripted.fail = lambda request: "HTTP 500" if request.item.id == "0" else None
    assert cli(*BASE, "name=first").code == 1
    stored = project.json("results/first/scores.json")["adding"]["strict"]["exact_match"]
    assert (stored["value"], stored["n"], stored["errored"], stored["unparsed"]) == (None, 10, 1, 3)
    report = cli("verify", "results/first", "--format", "json").json
    assert (report["scores"][0]["status"], report["findings"][0]["rule"]) == ("unchecked", "items-missing")
    scripted.fail = lambda request: None
    assert cli(*BASE, "name=first").code == 0
    assert (len(scripted.answered), value(project, "results/first")) == (11, 0.5)


def test_going_back_to_a_replaced_run_calls_no_model(project, scripted, cli):
    for shots in (0, 1, 0):
        assert cli(*BASE, f"shots={shots}", "name=first").code == 0
    assert len(scripted.answered) == 20


def test_edited_outputs_are_never_reused(project, scripted, cli):
    cli(*BASE, "name=first")
    [cached] = project.root.glob(".evalrepro/outputs/*/outputs.jsonl")
    for path in ("results/first/outputs.jsonl", cached):
        project.edit(path, '"output":" #### 0', '"output":" #### 108')
    refused = cli(*BASE, "name=first")
    assert (refused.code, "outputs.jsonl:9" in refused.err) == (2, True)
    assert cli(*BASE, "name=second").code == 0
    assert (len(scripted.answered), value(project, "results/second")) == (20, 0.5)


def test_repeats_slices_and_averages(project, scripted, cli):
    project.write_rows(
        "data/adding/test.jsonl",
        [row | {"size": "small" if row["a"] < 4 else "big"} for row in project.rows("data/adding/test.jsonl")],
    )
    sampled = "generation_kwargs: {do_sample: true, temperature: 1.0}\nrepeats: 2\nslices: [size]\n"
    project.write("conf/task/sampled.yaml", f"defaults: [adding, _self_]\n{sampled}")
    project.write(
        "conf/task/both.yaml", "tasks: [sampled, choosing]\naverages: [{name: all, of: [sampled, choosing]}]\n"
    )
    assert cli("run", "model=tiny", "task=both", "name=both").code == 0
    assert len(project.rows("results/both/outputs.jsonl")) == 30
    expected = {
        ("sampled", None): 0.5,
        ("sampled", "size=small"): 1,
        ("sampled", "size=big"): 1 / 6,
        ("choosing", None): 0.8,
        ("all", None): 0.65,
    }
    for code, key in ((0, "recomputed"), (3, "claimed")):
        report = cli("verify", "results/both", "--format", "json")
        assert report.code == code
        assert {(score["task"], score["split"]): score[key] for score in report.json["scores"]} == pytest.approx(
            expected
        )
        (project.root / "results/both/outputs.jsonl").unlink(missing_ok=True)


@pytest.mark.parametrize(
    ("override", "said"),
    [
        ("task.metrcs=[acc]", "did you mean `metrics`?"),
        ("limt=3", "did you mean `limit`?"),
        ("modle=tiny", "did you mean `model`?"),
        ("parser=strikt", "did you mean `strict`?"),
        ("task.overflow=drop_shot", "did you mean `drop_shots`?"),
        ("shots=-1", "give a whole number"),
        ("shots=1,2", "add -m"),
        ("task.doc_to_text='{{ a'", "template"),
        ("task.doc_to_text='{{ missing }}'", "missing"),
        ("task.data.test=nowhere.jsonl", "does not exist"),
        ("parser.regex_pattern='(a'", "does not compile"),
        ("name='a;b'", "cannot name an experiment"),
        ("batch_size=0", "batch_size"),
        ("shots", "KEY=VALUE"),
        ("hydra/launcher=nowhere", "Hydra refused"),
    ],
)
def test_bad_configs_are_refused_before_any_model_opens(project, scripted, cli, override, said):
    outcome = cli(*BASE, override)
    assert (outcome.code, scripted.opened) == (2, 0)
    assert said in outcome.err
    assert "fix:" in outcome.err


def test_a_bad_last_job_stops_the_sweep_before_the_first(project, scripted, cli):
    project.write("conf/task/broken.yaml", SUMS_TASK.replace("metrics", "metrcs"))
    outcome = cli("run", "-m", "model=tiny", "task=adding,broken")
    assert (outcome.code, scripted.opened) == (2, 0)
    assert "conf/task/broken.yaml:8" in outcome.err


def test_one_name_cannot_take_several_jobs(project, scripted, cli):
    assert "several jobs would land in results/x" in cli(*BASE, "-m", "shots=0,1", "name=x").err


def test_hydra_prints_the_config(project, scripted, cli):
    outcome = cli(*BASE, "shots=9", "--cfg", "job")
    assert (outcome.code, "count: 9" in outcome.out, scripted.opened) == (0, True, 0)
