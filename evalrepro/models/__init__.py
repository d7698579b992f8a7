"""Back ends: the only place that imports torch, transformers or an API client."""
