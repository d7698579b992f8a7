# A suite with a deliberate fault: one mean of exact match and ROUGE-L, which `verify` reports.
tasks: [sums, titles]
averages:
  - name: overall
    of: [sums, titles]
