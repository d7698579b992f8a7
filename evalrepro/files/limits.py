"""Limits on what is read, each well above real use. Past one, input is refused."""

MAX_LINE_BYTES = 64 * 2**20
MAX_DOCUMENT_BYTES = 2**30
MAX_YAML_BYTES = 16 * 2**20
MAX_YAML_NODES = 1_000_000
"""Counted with every alias expanded."""
MAX_NESTING = 100
MAX_ARCHIVE_MEMBER_BYTES = 512 * 2**20
