# The jobs of the benchmark's record rows. The first four do what `peer` does with other tools.
x-params: &params {input: {type: path}, output: {type: path}}
x-orders: &orders
  type: csv
  path: ${input}
  columns: {id: int, quantity: int, price: decimal, status: text}
x-csv: &csv {type: csv, path: "${output}"}
jobs:
  csv-filter:
    params: *params
    steps:
      - name: filter
        reader: *orders
        processors:
          - {type: filter, where: status = 'paid' and quantity >= 5}
          - {type: map, fields: {total: "round(quantity * price, 2)"}}
          - {type: select, fields: [id, customer, total]}
        writer: *csv
  csv-to-jsonl:
    params: *params
    steps:
      - {name: convert, reader: *orders, writer: {type: jsonl, path: "${output}"}}
  jsonl-filter:
    params: *params
    steps:
      - name: filter
        reader: {type: jsonl, path: "${input}", columns: {level: text}}
        processors:
          - {type: filter, where: level = 'error'}
          - {type: select, fields: [id, name: user.name, ms]}
        writer: *csv
  sqlite-load:
    params: *params
    steps:
      - name: load
        reader: *orders
        writer: {type: sqlite, database: "${output}", table: orders, key: id}
  postgres-load:
    params: {input: {type: path}}
    steps:
      - name: load
        reader: *orders
        writer: {type: postgres, database: dbname=postgres, table: orders, key: id}
