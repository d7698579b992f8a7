"""Every module here is imported, and each function under `@row` is a benchmark."""
