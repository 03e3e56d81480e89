# The jobs of the rows for queues.
jobs:
  intake:
    params: {input: {type: path}}
    steps:
      - name: add
        reader: {type: jsonl, path: "${input}"}
        writer: {type: queue, queue: notifications}
  drain:
    steps:
      - name: drain
        reader: {type: queue, queue: notifications}
        writer: {type: discard}
