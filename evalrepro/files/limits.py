"""Limits on what is read, each well above real use. Past one, input is refused."""

MAX_LINE_BYTES = 64 * 2**20
"""For one line of JSON Lines or CSV, and for one CSV cell."""
MAX_DOCUMENT_BYTES = 2**30
MAX_YAML_BYTES = 16 * 2**20
MAX_YAML_NODES = 1_000_000
"""Counted with every alias expanded."""
MAX_NESTING = 100
MAX_ARCHIVE_MEMBER_BYTES = 512 * 2**20
MAX_EXPANSION = 1000
"""How many times its own size an archive or a Parquet file may unpack to, once past `FREE_EXPANSION_BYTES`."""
FREE_EXPANSION_BYTES = 256 * 2**20


def expansion_limit(packed_bytes: int) -> int:
    return max(FREE_EXPANSION_BYTES, MAX_EXPANSION * packed_bytes)
