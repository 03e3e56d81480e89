# Sums a CSV file by group. An expression sees one record at a time, so totals are a job for SQL:
# load a table, sum it, and export the result.
#
#     batchrun examples/totals.yaml totals
jobs:
  totals:
    description: Sum the sales of each region
    params:
      input: {type: path, default: data/sales.csv}
      database: {type: path, default: out/sales.db}
      output: {type: path, default: out/totals.csv}
    steps:
      - name: load
        reader:
          type: csv
          path: ${input}
          columns: {id: int, region: text, quantity: int, price: decimal}
        writer:
          type: sqlite
          database: ${database}
          table: sales
          key: id
          mode: replace
      - name: sum
        tasklet:
          type: sql
          database: ${database}
          sql: |
            drop table if exists totals;
            create table totals as
              select region, count(*) as sales, round(sum(quantity * price), 2) as total
              from sales group by region order by region;
            select sum(total) as grand_total from totals;
      - name: export
        reader:
          type: sqlite
          database: ${database}
          table: totals
        writer:
          type: csv
          path: ${output}
