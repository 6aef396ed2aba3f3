"""The messages of a session, with the ids and field names of ESPHome's `api.proto`."""

from hubemu.lan.protobuf import (
    BOOL,
    BYTES,
    ENUM,
    FIXED32,
    STRING,
    UINT32,
    UNDECODED_STRING,
    Message,
    nested,
    repeated,
)

API_VERSION = {"api_version_major": 1, "api_version_minor": 14}
ARGUMENT_IS_STRING = 3
RESPONSE_ONLY = 2

HELLO_REQUEST = Message(
    1,
    "HelloRequest",
    client_info=(1, STRING),
    api_version_major=(2, UINT32),
    api_version_minor=(3, UINT32),
)
HELLO_RESPONSE = Message(
    2,
    "HelloResponse",
    api_version_major=(1, UINT32),
    api_version_minor=(2, UINT32),
    server_info=(3, STRING),
    name=(4, STRING),
)
DISCONNECT_REQUEST = Message(5, "DisconnectRequest")
DISCONNECT_RESPONSE = Message(6, "DisconnectResponse")
PING_REQUEST = Message(7, "PingRequest")
PING_RESPONSE = Message(8, "PingResponse")

AREA = Message(0, "AreaInfo", area_id=(1, UINT32), name=(2, STRING))
SUB_DEVICE = Message(0, "DeviceInfo", device_id=(1, UINT32), name=(2, STRING), area_id=(3, UINT32))
DEVICE_INFO_REQUEST = Message(9, "DeviceInfoRequest")
DEVICE_INFO_RESPONSE = Message(
    10,
    "DeviceInfoResponse",
    name=(2, STRING),
    mac_address=(3, STRING),
    esphome_version=(4, STRING),
    compilation_time=(5, STRING),
    model=(6, STRING),
    has_deep_sleep=(7, BOOL),
    project_name=(8, STRING),
    project_version=(9, STRING),
    webserver_port=(10, UINT32),
    manufacturer=(12, STRING),
    friendly_name=(13, STRING),
    suggested_area=(16, STRING),
    api_encryption_supported=(19, BOOL),
    devices=(20, repeated(nested(SUB_DEVICE))),
    areas=(21, repeated(nested(AREA))),
    area=(22, nested(AREA)),
)
CAPABILITIES_REQUEST = Message(149, "DeviceCapabilitiesRequest")
CAPABILITIES_RESPONSE = Message(150, "DeviceCapabilitiesResponse")
SET_KEY_REQUEST = Message(124, "NoiseEncryptionSetKeyRequest", key=(1, BYTES))
SET_KEY_RESPONSE = Message(125, "NoiseEncryptionSetKeyResponse", success=(1, BOOL))

LIST_REQUEST = Message(11, "ListEntitiesRequest")
LIST_DONE = Message(19, "ListEntitiesDoneResponse")
SUBSCRIBE_STATES = Message(20, "SubscribeStatesRequest")
SUBSCRIBE_LOGS = Message(28, "SubscribeLogsRequest", level=(1, ENUM), dump_config=(2, BOOL))
LOG_LINE = Message(29, "SubscribeLogsResponse", level=(1, ENUM), message=(3, BYTES))

SERVICE_ARGUMENT = Message(0, "ListEntitiesServicesArgument", name=(1, STRING), type=(2, ENUM))
SERVICE_LISTING = Message(
    41,
    "ListEntitiesServicesResponse",
    name=(1, STRING),
    key=(2, FIXED32),
    args=(3, repeated(nested(SERVICE_ARGUMENT))),
    supports_response=(4, ENUM),
)
CALL_ARGUMENT = Message(0, "ExecuteServiceArgument", string_=(4, UNDECODED_STRING))
CALL = Message(
    42,
    "ExecuteServiceRequest",
    key=(1, FIXED32),
    args=(2, repeated(nested(CALL_ARGUMENT))),
    call_id=(3, UINT32),
    return_response=(4, BOOL),
)
REPLY = Message(
    131,
    "ExecuteServiceResponse",
    call_id=(1, UINT32),
    success=(2, BOOL),
    error_message=(3, STRING),
    response_data=(4, BYTES),
)
