import re
from pathlib import Path


def answer(request, prompt, headers):
    """The reply's text, with any other fields: `finish`, `model` or `status`."""
    total = int(re.findall(r"What is (\d+) plus 1", prompt)[-1]) + 1
    if total > 4:
        return {"text": "0", "status": 200 if Path("wrong-instead").exists() else 500}
    return {"text": str(total)}
