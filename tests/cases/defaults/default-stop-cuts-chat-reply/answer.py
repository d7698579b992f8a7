import re
from pathlib import Path


def answer(request, prompt, headers):
    """The reply's text, with any other fields: `finish`, `model` or `status`."""
    Path("asked").touch()
    total = int(re.findall(r"What is (\d+) plus 1", prompt)[-1]) + 1
    return {"text": f"We start from {total - 1} and add 1.\n\nThe answer is {total}."}
