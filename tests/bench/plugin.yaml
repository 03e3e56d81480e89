# The job csv-filter of records.yaml, with plugin.c in place of its filter and its map.
plugins: [plugin.so]
jobs:
  csv-filter:
    params: {input: {type: path}, output: {type: path}}
    steps:
      - name: filter
        reader:
          type: csv
          path: ${input}
          columns: {id: int, quantity: int, price: decimal, status: text}
        processors:
          - total-if-paid
          - {type: select, fields: [id, customer, total]}
        writer: {type: csv, path: "${output}"}
