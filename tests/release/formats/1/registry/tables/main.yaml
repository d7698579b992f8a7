declares: {shots: 0}
cells:
  - {row: Flan-T5, column: Said, value: 66.7, scale: percent, metric: exact_match, parser: trim, run: said}
  - {row: Flan-T5, column: Imported, value: 66.7, scale: percent, metric: exact_match, run: imported}
averages:
  - {row: Flan-T5, column: Average, of: [Said, Imported], value: 66.7}
