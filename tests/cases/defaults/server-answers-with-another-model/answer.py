import re
from pathlib import Path


def answer(request, prompt, headers):
    """The reply's text, with any other fields: `finish`, `model` or `status`."""
    Path("asked").touch()
    total = int(re.findall(r"What is (\d+) plus 1", prompt)[-1]) + 1
    return {"text": str(total), "model": "large-70b"} if total > 4 else {"text": "0", "model": "tiny-1b"}
