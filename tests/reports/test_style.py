from evalrepro.reports.style import columns


def test_columns_are_padded_by_display_width():
    rows = [["数学", "一"], ["cafe\u0301", "10"], ["gsm8k", "100"]]
    assert columns(rows, right={1}) == ["数学    一", "cafe\u0301    10", "gsm8k  100"]
