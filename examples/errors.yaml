# JSON Lines to CSV: picks the errors out of a log, with a field from a nested object.
#
#     batchrun examples/errors.yaml errors
jobs:
  errors:
    description: List the failed requests for a spreadsheet
    steps:
      - name: convert
        reader:
          type: jsonl
          path: data/requests.jsonl
          columns: {level: text}
        processors:
          - type: filter
            where: level = 'error'
          - type: select
            fields: [time, service: source.service, message]
        writer:
          type: csv
          path: out/errors.csv
