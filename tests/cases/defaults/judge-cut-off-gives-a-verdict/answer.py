from pathlib import Path


def answer(request, prompt, headers):
    """The reply's text, with any other fields: `finish`, `model` or `status`."""
    if request["model"] != "judge-0613":
        return {"text": "Plenty." if request["model"] == "m-0613" else "A few."}
    Path("judged").touch()
    label = "[[A]]" if "A: Plenty." in prompt else "[[B]]"
    return {"text": f"At first sight I would give {label}, but that reply is wrong, because", "finish": "length"}
