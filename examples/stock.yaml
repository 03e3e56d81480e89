# Fixed width to XML: turns a warehouse's stock list into a document for a web shop.
#
#     batchrun examples/stock.yaml stock
jobs:
  stock:
    description: Convert the stock list
    steps:
      - name: convert
        reader:
          type: fixed
          path: data/stock.txt
          columns: {code: 1-6, name: 7-26, count: 27-31 int}
        processors:
          - type: validate
            rules: {count is not negative: count >= 0}
        writer:
          type: xml
          path: out/stock.xml
          root: stock
          element: item
