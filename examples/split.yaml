# Splits one feed into several files. A record goes to every writer whose `where` it meets.
#
#     batchrun examples/split.yaml split
jobs:
  split:
    description: Sort parcels by how they travel
    steps:
      - name: split
        reader:
          type: csv
          path: data/parcels.csv
          columns: {country: text, kilograms: decimal}
        writers:
          - {type: csv, path: out/domestic.csv, where: country = 'DE'}
          - {type: csv, path: out/abroad.csv, where: country != 'DE'}
          - {type: jsonl, path: out/heavy.jsonl, where: kilograms > 20}
        expect: {min_read: 1}
