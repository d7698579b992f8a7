# The JSON object or array in a reply, without code fences or prose.
use: json@1
