def answer(request, prompt, headers):
    """The reply's text, with any other fields: `finish`, `model` or `status`."""
    with open("headers", "a") as file:
        file.write(str(headers))
    return {"text": "1"}
