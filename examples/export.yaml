# Each run exports only the rows that are new since the last, into a file of its own.
#
#     batchrun examples/export.yaml add text=first
#     batchrun examples/export.yaml export
x-database: &database out/tickets.db
jobs:
  add:
    description: Open a ticket, so that there is something to export
    params:
      text: {help: What the ticket says}
    steps:
      - name: insert
        tasklet:
          type: sql
          database: *database
          sql: |
            create table if not exists tickets (id integer primary key autoincrement, text text);
            insert into tickets (text) values (:text);
  export:
    description: Export the new tickets
    steps:
      - name: export
        reader: {type: sqlite, database: *database, table: tickets, key: id, incremental: true}
        writer: {type: csv, path: "out/tickets-${instance}.csv"}
