jobs:
  shorten:
    params:
      input: {type: path}
    steps:
      - name: pick
        reader: {type: lines, path: "${input}"}
        processors: [{type: short}]
        writer: {type: lines, path: short.txt}
