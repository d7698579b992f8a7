"""Reading and writing files: encodings, formats, limits, digests and atomic writes."""
