# The example's figures as README.md shows them. After a change, run `evalrepro table --sync`.
caption: The example's runs, on the small data sets in data/
declares: {shots: [0, 5, 32], scale: percent}
cells:
  - {row: SmolLM2, column: Sums, shots: 5, value: 100.0, metric: exact_match, parser: strict, run: sums-5shot}
  - {row: SmolLM2, column: Sums, shots: 32, value: 100.0, metric: exact_match, parser: strict, run: sums-32shot}
  - {row: 'SmolLM2 chat, strict parser', column: Sums, shots: 0, value: 0.0, metric: exact_match, parser: strict, run: sums-chat-strict}
  - {row: 'SmolLM2 chat, flexible parser', column: Sums, shots: 0, value: 42.5, metric: exact_match, parser: flexible, run: sums-chat-flexible}
  - {row: SmolLM2, column: Titles, shots: 5, value: 58.2, metric: rouge_l, run: suite-5shot}
  - {row: Flan-T5 small, column: Titles, shots: 0, value: 56.6, metric: rouge_l, run: titles-0shot}
  - {row: DistilGPT-2, column: Science, shots: 5, value: 35.0, metric: acc, run: science-5shot}
