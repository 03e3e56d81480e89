"""Usage: install_schema.py SCHEMA FILE...  Prints each fault of the job files, and exits 1 if any."""

import json
import re
import sys

import jsonschema
import yaml


class EditorLoader(yaml.SafeLoader):
    """As editors read YAML 1.2: dates and words such as `on` are text."""


BOOL, TIMESTAMP = "tag:yaml.org,2002:bool", "tag:yaml.org,2002:timestamp"
EditorLoader.yaml_implicit_resolvers = {
    first: [(tag, pattern) for tag, pattern in resolvers if tag not in (BOOL, TIMESTAMP)]
    for first, resolvers in yaml.SafeLoader.yaml_implicit_resolvers.items()
}
EditorLoader.add_implicit_resolver(BOOL, re.compile("^(true|false)$"), "tf")

with open(sys.argv[1], encoding="utf-8") as text:
    schema = json.load(text)
jsonschema.Draft7Validator.check_schema(schema)
faults = 0
for path in sys.argv[2:]:
    with open(path, encoding="utf-8") as text:
        for fault in jsonschema.Draft7Validator(schema).iter_errors(yaml.load(text, EditorLoader)):
            print(path, "/".join(map(str, fault.absolute_path)), fault.message, file=sys.stderr)
            faults += 1
sys.exit(faults > 0)
