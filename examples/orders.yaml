# The nightly load of a shop's paid orders. Bad rows go to a file of rejects, and the rest is
# loaded exactly once.
#
#     batchrun examples/orders.yaml load day=2027-01-02
jobs:
  load:
    description: Load the day's paid orders
    params:
      day: {type: date, default: yesterday}
      database: {type: path, default: out/shop.db}
    steps:
      - name: prepare
        tasklet:
          type: sql
          database: ${database}
          sql: create table if not exists paid (id integer primary key, customer text, total real)
      - name: import
        reader:
          type: csv
          path: data/orders-${day}.csv
          columns: {id: int, customer: text, quantity: int, price: decimal, status: text}
        processors:
          - type: filter
            where: status = 'paid' and quantity >= 5
          - type: map
            fields: {total: "round(quantity * price, 2)"}
          - type: select
            fields: [id, customer, total]
        writer:
          type: sqlite
          database: ${database}
          table: paid
        skip: {limit: 10, rejects: "out/rejects-${day}.jsonl"}
        retry: {attempts: 3, delay: 500ms}
