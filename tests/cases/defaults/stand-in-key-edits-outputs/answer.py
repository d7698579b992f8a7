def answer(request, prompt, headers):
    """The reply's text, with any other fields: `finish`, `model` or `status`."""
    return {"text": "anything"}
