import re


def answer(request, prompt, headers):
    """The reply's text, with any other fields: `finish`, `model` or `status`."""
    total = int(re.findall(r"What is (\d+) plus 1", prompt)[-1]) + 1
    return {"text": f"Count on by one. #### {total}" if "####" in prompt else str(total)}
