# A local model that chooses by the likelihood of two labels. Name the baseline: judge.baseline=MODEL
model: smollm2-chat
baseline: null
verdicts: likelihood
labels: [A, B]
ties: unanimous    # a win needs both orders; `mean` averages them
prompt: |-
  Two assistants replied to the same request.

  Request: {{ question }}

  Reply A: {{ answer_a }}

  Reply B: {{ answer_b }}

  Which reply serves the request better? Answer with one letter, A or B.
