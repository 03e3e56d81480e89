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
  csv-copy:
    params: *params
    steps:
      - {name: copy, reader: {type: csv, path: "${input}"}, writer: *csv}
  csv-files:
    params: *params
    steps:
      - {name: join, reader: {type: csv, path: "${input}/*.csv"}, writer: *csv}
  csv-skip:
    params: *params
    steps:
      - name: copy
        reader: {type: csv, path: "${input}", columns: {quantity: int}}
        writer: *csv
        skip: {limit: 1_000_000_000, rejects: "${output}.rejects"}
  xml-to-csv:
    params: *params
    steps:
      - {name: convert, reader: {type: xml, path: "${input}", element: item}, writer: *csv}
  fixed-to-csv:
    params: *params
    steps:
      - name: convert
        reader:
          type: fixed
          path: ${input}
          columns: {id: 1-10 int, customer: 11-30, country: 31-32, quantity: 33-36 int}
        writer: *csv
