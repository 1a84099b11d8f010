"""Print the JSON Schema of a saved audit: python tools/schema.py > auditor/report/audit.schema.json"""

import json

from auditor.record.base import Record, Summary


def schema():
    # Only here, and before the records are defined: reading their source takes a tenth of a second.
    for base in (Record, Summary):
        base.model_config["use_attribute_docstrings"] = True
    from auditor.record.audit import AuditRecord

    read, written = (AuditRecord.model_json_schema(mode=mode) for mode in ("validation", "serialization"))
    # Only the first describes a condition, and only the second has the computed fields.
    for name, definition in written["$defs"].items():
        read["$defs"][name]["properties"] = definition["properties"] | read["$defs"][name]["properties"]
    return {"$schema": "https://json-schema.org/draft/2020-12/schema", **read}


if __name__ == "__main__":
    print(json.dumps(schema(), indent=2))
