jobs:
  copy:
    description: Copy lines
    params:
      input: {type: path, default: in.txt}
      output: {type: path, default: out.txt}
      checkpoint: {type: text, default: chunk, identifying: false}
      chunk: {type: int, default: 1000, identifying: false}
      encoding: {type: text, default: UTF-8}
      max_record: {type: size, default: 1MiB, identifying: false}
    steps:
      - name: copy
        reader: {type: lines, path: "${input}", encoding: "${encoding}", max_record: "${max_record}"}
        writer: {type: lines, path: "${output}"}
        chunk: ${chunk}
        checkpoint: ${checkpoint}
  sort:
    description: Count words
    params:
      input: {type: path, default: in.txt}
      output: {type: path, default: out.txt}
      checkpoint: {type: text, default: chunk, identifying: false}
      chunk: {type: int, default: 1000, identifying: false}
      memory: {type: size, default: 16MiB, identifying: false}
    memory: ${memory}
    steps:
      - name: split
        reader: {type: lines, path: "${input}"}
        processors: [{type: words}]
        writer: {type: sorted-runs, counts: true}
        chunk: ${chunk}
        checkpoint: ${checkpoint}
      - name: merge
        tasklet: {type: merge-runs, from: split, path: "${output}"}
        checkpoint: ${checkpoint}
