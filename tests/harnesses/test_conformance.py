"""What every reader must do, on one sample of each format."""

import pickle

import pytest

from evalrepro.checks.verify import verify
from evalrepro.runs.reader import all_readers, find_runs
from tests.support.samples import SAMPLES, edit, file_at

WITHOUT_ITEMS = {"llm-foundry"}


@pytest.fixture(params=SAMPLES)
def sample(request, tmp_path):
    sample = SAMPLES[request.param]
    sample.write(tmp_path)
    return sample


@pytest.fixture
def path(sample, tmp_path):
    """What a user would name: the folder, or the items' file where the folder also holds a table of claims."""
    return file_at(tmp_path, sample.item) if sample.options(tmp_path).claims else tmp_path


@pytest.fixture
def check(sample, path, tmp_path):
    return lambda: verify(path, options=sample.options(tmp_path), allow={sample.status} - {"reproduced"})


def test_every_reader_has_a_sample():
    built_in = {reader.tool for reader in all_readers() if type(reader).__module__.startswith("evalrepro.")}
    assert built_in - WITHOUT_ITEMS == {sample.tool for sample in SAMPLES.values()}


def test_it_is_recognised_and_reproduces(sample, path, tmp_path, check):
    (found,) = find_runs(path, sample.options(tmp_path))
    run, report = found.read(), check()
    assert (found.reader.tool, report.exit_code) == (sample.tool, 0), report
    assert sample.status in {score.status for score in report.scores}
    assert [list(task.items) for task in pickle.loads(pickle.dumps(run.tasks))] == [list(t.items) for t in run.tasks]


def test_an_edited_claim_differs(sample, tmp_path, check):
    edit(tmp_path, sample.claim, lambda parent, key: parent.__setitem__(key, float(parent[key]) * 0.5 + 0.123))
    assert check().exit_code == (1 if sample.accuses else 3)


def test_an_edited_claim_that_is_written_as_text_does_not_pass(sample, tmp_path, check):
    edit(tmp_path, sample.claim, lambda parent, key: parent.__setitem__(key, str(float(parent[key]) * 0.5 + 0.123)))
    assert check().exit_code != 0


def test_an_edited_output_does_not_pass(sample, tmp_path, check):
    edit(tmp_path, sample.output, lambda parent, key: parent.__setitem__(key, sample.wrong))
    assert check().exit_code in (1, 3)


def test_a_dropped_item_does_not_pass(sample, tmp_path, check):
    edit(tmp_path, sample.item, lambda items, index: items.pop(index))
    assert check().exit_code != 0


def test_a_doubled_item_does_not_pass(sample, tmp_path, check):
    edit(tmp_path, sample.item, lambda items, index: items.insert(index, items[index]))
    assert check().exit_code != 0


def test_a_cut_file_is_named(sample, tmp_path, check):
    file = file_at(tmp_path, sample.item)
    file.write_bytes(file.read_bytes()[:-7])
    report = check()
    problems = [*report.unreadable, *(finding for finding in report.findings if finding.severity == "error")]
    assert report.exit_code in (1, 2)
    assert any(each.location and each.location.path.endswith(file.name) and each.fix for each in problems), problems
    assert all("truncated" in each.message for each in report.unreadable)
