# Copy this file, or override the pattern: parser=regex "parser.regex_pattern='Answer: (\w+)'"
use: regex@1
regex_pattern: '(?i)answer(?: is)?:?\s*([^\n]+)'
group_select: 0    # which match: 0 the first, -1 the last
