from pathlib import Path


def answer(request, prompt, headers):
    """The reply's text, with any other fields: `finish`, `model` or `status`."""
    with Path("headers").open("a") as file:
        file.write(str(headers))
    return {"text": "1"}
