# Jobs for the inputs of Spring Batch's samples. `spring` runs them in a scratch folder, where
# samples/ leads to the files.
jobs:
  football:
    steps:
      - name: players
        reader:
          type: csv
          path: samples/player.csv
          header: false
          columns: {id: text, last: text, first: text, position: text, born: int, debut: int}
        writer: {type: sqlite, database: out.db, table: players}
      - name: games
        reader:
          type: csv
          path: samples/games.csv
          header: false
          columns: {id: text, year: int, team: text, week: int, opponent: text, f1: int, f2: int,
                    f3: int, f4: int, f5: int, f6: int, f7: int, f8: int, f9: int, f10: int}
        writer: {type: sqlite, database: out.db, table: games}
      - name: summary
        reader:
          type: sqlite
          database: out.db
          key: [id, year]
          query: >
            select id, year, total(f1) f1, total(f2) f2, total(f3) f3, total(f4) f4, total(f5) f5,
              total(f6) f6, total(f7) f7, total(f8) f8, total(f9) f9, total(f10) f10
            from games join players using (id) group by id, year
        writer: {type: sqlite, database: out.db, table: summary}
  bad-players:
    steps:
      - name: load
        reader:
          type: csv
          path: samples/player-containsBadRecords.csv
          header: false
          columns: {id: text, last: text, first: text, position: text, born: int, debut: int}
        processors:
          - {type: validate, rules: {has_birth_year: born is not null}}
        writer: {type: sqlite, database: out.db, table: sound_players}
        skip: {limit: 5, rejects: rejects.jsonl}
  trades-fixed:
    steps:
      - name: load
        reader:
          type: fixed
          path: samples/trades-fixed.txt
          columns: {isin: 1-12, quantity: 13-15 int, price: 16-20 decimal, customer: 21-29}
        writer: {type: sqlite, database: out.db, table: trades}
      - name: write-again
        reader: {type: sqlite, database: out.db, table: trades}
        writer:
          type: fixed
          path: trades-fixed.txt
          columns: {isin: 1-12, quantity: 13-15, price: 16-20, customer: 21-29}
  customers:
    steps:
      - name: load
        reader:
          type: fixed
          path: samples/customers.txt
          layouts:
            - {name: header, prefix: S}
            - {name: customer, columns: {operation: 1, name: 2-18, credit: 19-26 int}}
            - {name: trailer, prefix: F, columns: {count: 2-8 int}}
        writer: {type: sqlite, database: out.db, table: customers}
  multi-record-type:
    steps:
      - name: load
        reader:
          type: fixed
          path: samples/multiRecordType.txt
          layouts:
            - {name: customer, prefix: CUST, columns: {id: 5-9 int, name: 10-18, credit: 19-26 int}}
            - name: trade
              prefix: TRAD
              columns: {isin: 5-16, quantity: 17-19 int, price: 20-25 decimal, name: 26-34}
        writer: {type: sqlite, database: out.db, table: mixed}
  multi-line:
    steps:
      - name: load
        reader:
          type: fixed
          path: samples/multiLine.txt
          first_line: BEGIN
          last_line: END
          layouts:
            - {name: info, prefix: INFO, delimiter: ",", columns: {isin: 2, customer: 3}}
            - {name: amount, prefix: AMNT, delimiter: ",", columns: {quantity: 2 int, price: 3 decimal}}
        writer: {type: sqlite, database: out.db, table: long_trades}
  trades-json:
    steps:
      - name: to-xml
        reader: {type: json, path: samples/trades.json}
        writer: {type: xml, path: trades.xml, root: trades, element: trade}
      - name: load
        reader: {type: xml, path: trades.xml, element: trade, columns: {quantity: int, price: decimal}}
        writer: {type: sqlite, database: out.db, table: json_trades}
