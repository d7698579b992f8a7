from evalrepro.scoring.items import Item, Reply
from evalrepro.scoring.metric import METRICS
from evalrepro.scoring.parser import PARSERS, Answer
from evalrepro.scoring.reducer import REDUCERS
from evalrepro.scoring.scorer import Method, score_items


def item(outputs="", targets=(), **fields):
    """One output or a list of repeats; one target or a list."""
    outputs = [outputs] if isinstance(outputs, str) else outputs
    targets = (targets,) if isinstance(targets, str) else tuple(targets)
    return Item("0", [Reply(text=output) for output in outputs], targets, **fields)


def _create(catalog, component):
    return catalog.create(component) if isinstance(component, str) else component


def method(metric="exact_match", parser="none", reducer="mean"):
    return Method(_create(PARSERS, parser), _create(METRICS, metric), _create(REDUCERS, reducer))


def value(outputs, targets=(), metric="exact_match", parser="none", reducer="mean", **fields):
    """The score of one item."""
    return score_items([item(outputs, targets, **fields)], [method(metric, parser, reducer)])[0].values[0]


def parsed(parser, output, **fields):
    """The text of the answer, or None."""
    answer = _create(PARSERS, parser).parse(output, item(output, **fields))
    return answer.text if isinstance(answer, Answer) else None
