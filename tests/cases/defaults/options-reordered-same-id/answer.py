import re
from pathlib import Path


def answer(request, prompt, headers):
    """The reply's text, with any other fields: `finish`, `model` or `status`."""
    Path("asked").touch()
    return {"text": re.search(r"- (\d+)", prompt)[1]}
