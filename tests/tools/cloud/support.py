"""Calls the stand-in through the vendor's SDK, unmodified."""

import ssl
from importlib import import_module
from inspect import signature
from uuid import uuid4

from alyt_sdk import AuthenticatedClient

# Loading certificates for each client would take longer than the tests.
_NO_CERTIFICATES = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)


def client_for(url, token):
    options = {"verify_ssl": _NO_CERTIFICATES, "httpx_args": {"trust_env": False}}
    return AuthenticatedClient(url, token=token, **options)


def function_of(name):
    """`integrations` is the SDK's group, unless the name has another."""
    return import_module(f"alyt_sdk.api.{name if '.' in name else 'integrations.' + name}")


class Sdk:
    """Fills in the tenant, the property and the hub, where a function takes them."""

    def __init__(self, cloud, token=None):
        self.client = client_for(cloud.url, token or cloud.token)
        self.ids = {
            "tenant_id": cloud.tenant_id,
            "property_id": cloud.property_id,
            "hub_device_id": cloud.hub_id,
        }

    def detailed(self, name, /, body=None, **given):
        function = function_of(name).sync_detailed
        parameters = signature(function).parameters
        if "body" in parameters:
            tenant, place, hub = (str((self.ids | given)[each]) for each in self.ids)
            given = {name: value for name, value in given.items() if name not in self.ids}
            scope = {"tenantId": tenant, "propertyId": place, "hubDeviceId": hub}
            given["body"] = parameters["body"].annotation.from_dict(scope | (body or {}))
        else:
            given = {name: value for name, value in self.ids.items() if name in parameters} | given
        return function(client=self.client, **given)

    def __call__(self, name, /, **given):
        response = self.detailed(name, **given)
        assert response.parsed is not None, (response.status_code, response.content)
        return response.parsed

    def status(self, name, /, **given):
        return self.detailed(name, **given).status_code

    def start(self, code, **changes):
        return self("hub_matter_start", body=new_job(code, **changes))

    def job(self, job):
        return self("hub_matter_get", job_id=job.id)

    def remove(self, job):
        return self("hub_matter_removal_start", body=new_removal(job.id))


def new_job(code, **changes):
    wishes = {"jobId": str(uuid4()), "network": "wifi", "name": "Porch light", "roomId": None}
    return wishes | {"credentials": {"setupCode": code}} | changes


def new_removal(job_id):
    return {"jobId": str(uuid4()), "acquisitionJobId": str(job_id)}
