import re
from pathlib import Path


def answer(request, prompt, headers):
    """The reply's text, with any other fields: `finish`, `model` or `status`."""
    total = int(re.findall(r"What is (\d+) plus 1", prompt)[-1]) + 1
    loaded = Path("loaded").read_text().strip()
    return {"text": str(total) if loaded == "step-900" else "0", "model": f"policy/{loaded}"}
