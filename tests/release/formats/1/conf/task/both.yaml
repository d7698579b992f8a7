tasks:
  - pick
  - {task: say, parsers: [trim], metrics: [exact_match], repeats: 2, generation_kwargs: {do_sample: true, temperature: 0.7}}
averages:
  - {name: overall, of: [pick, say]}
