"""The messages of Terraform's plugin protocol, version 5, with only the fields that Sailplane uses.

They are described here, and not compiled from a .proto file, so that the package needs no generated code.
"""

from functools import cache
from typing import Any

from google.protobuf import descriptor_pb2, descriptor_pool, message_factory

_Field = descriptor_pb2.FieldDescriptorProto
_SCALARS = {"bool": _Field.TYPE_BOOL, "bytes": _Field.TYPE_BYTES, "int": _Field.TYPE_INT64, "str": _Field.TYPE_STRING}

# Each field is `NUMBER NAME TYPE`, and a type in brackets is repeated. A map is a repeated message of key and value.
_MESSAGES = {
    "Value": ["1 msgpack bytes"],
    "Identity": ["1 data Value"],
    "RawState": ["1 json bytes"],
    "Capabilities": ["2 write_only_attributes_allowed bool"],
    "Step": ["1 attribute str", "2 key str", "3 index int"],
    "Path": ["1 steps [Step]"],
    "Diagnostic": ["1 severity int", "2 summary str", "3 detail str", "4 path Path"],
    "StopRequest": [],
    "StopResponse": [],
    "ConfigureRequest": ["1 terraform_version str", "2 config Value"],
    "ConfigureResponse": ["1 diagnostics [Diagnostic]"],
    "ValidateResourceTypeConfigRequest": ["1 type_name str", "2 config Value", "3 capabilities Capabilities"],
    "ValidateResourceTypeConfigResponse": ["1 diagnostics [Diagnostic]"],
    "UpgradeResourceStateRequest": ["1 type_name str", "2 version int", "3 raw_state RawState"],
    "UpgradeResourceStateResponse": ["1 state Value", "2 diagnostics [Diagnostic]"],
    "ImportResourceStateRequest": ["1 type_name str", "2 id str", "4 identity Identity"],
    "Imported": ["1 type_name str", "2 state Value", "3 private bytes", "4 identity Identity"],
    "ImportResourceStateResponse": ["1 imported [Imported]", "2 diagnostics [Diagnostic]"],
    "ReadResourceRequest": ["1 type_name str", "2 state Value", "3 private bytes", "6 identity Identity"],
    "ReadResourceResponse": ["1 state Value", "2 diagnostics [Diagnostic]", "3 private bytes", "5 identity Identity"],
    "PlanResourceChangeRequest": [
        *("1 type_name str", "2 prior Value", "3 proposed Value", "4 config Value"),
        *("5 private bytes", "8 identity Identity"),
    ],
    "PlanResourceChangeResponse": [
        *("1 state Value", "2 requires_replace [Path]", "3 private bytes"),
        *("4 diagnostics [Diagnostic]", "7 identity Identity"),
    ],
    "ApplyResourceChangeRequest": [
        *("1 type_name str", "2 prior Value", "3 planned Value", "4 config Value"),
        *("5 private bytes", "7 identity Identity"),
    ],
    "ApplyResourceChangeResponse": [
        *("1 state Value", "2 private bytes", "3 diagnostics [Diagnostic]", "5 identity Identity"),
    ],
    # The rest serve only to derive the catalog.
    "Attribute": [
        *("1 name str", "2 type bytes", "4 required bool", "5 optional bool", "6 computed bool"),
        *("7 sensitive bool", "10 write_only bool"),
    ],
    "NestedBlock": ["1 name str", "2 block Block", "3 nesting int", "4 min_items int"],
    "Block": ["2 attributes [Attribute]", "3 blocks [NestedBlock]"],
    "Schema": ["1 version int", "2 block Block"],
    "SchemaEntry": ["1 key str", "2 value Schema"],
    "GetSchemaRequest": [],
    "GetSchemaResponse": ["1 provider Schema", "2 resources [SchemaEntry]", "4 diagnostics [Diagnostic]"],
    "IdentityAttribute": ["1 name str", "3 required bool"],
    "IdentitySchema": ["2 attributes [IdentityAttribute]"],
    "IdentityEntry": ["1 key str", "2 value IdentitySchema"],
    "GetResourceIdentitySchemasRequest": [],
    "GetResourceIdentitySchemasResponse": ["1 resources [IdentityEntry]", "2 diagnostics [Diagnostic]"],
}


@cache
def message(name: str) -> Any:
    """The class of a message."""
    return message_factory.GetMessageClass(_pool().FindMessageTypeByName(name))


@cache
def _pool() -> Any:
    file = descriptor_pb2.FileDescriptorProto(name="tfplugin5.proto")
    for name, fields in _MESSAGES.items():
        described = file.message_type.add(name=name)
        for number, field_name, written in map(str.split, fields):
            type_name = written.strip("[]")
            label = _Field.LABEL_OPTIONAL if type_name == written else _Field.LABEL_REPEATED
            field = described.field.add(name=field_name, number=int(number), label=label)
            if type_name in _SCALARS:
                field.type = _SCALARS[type_name]
            else:
                field.type, field.type_name = _Field.TYPE_MESSAGE, f".{type_name}"
    pool = descriptor_pool.DescriptorPool()
    pool.Add(file)
    return pool
