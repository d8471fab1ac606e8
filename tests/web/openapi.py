"""Holds the server to docs/openapi.yaml."""
import jsonschema
import yaml

from harness.dashboard import api
from harness.paths import SOURCE

DOCUMENT = yaml.safe_load((SOURCE / "docs" / "openapi.yaml").read_text())


def parameter_names(path):
    shared = DOCUMENT["components"]["parameters"]
    return {given.get("name") or shared[given["$ref"].split("/")[-1]]["name"]
            for given in DOCUMENT["paths"][path]["get"].get("parameters", [])}


def checked(route, **query):
    """The answer, which must fit its schema."""
    answer = api(route, **query)
    success = DOCUMENT["paths"][f"/api/v1/{route}"]["get"]["responses"]["200"]
    schema = success["content"]["application/json"]["schema"]
    jsonschema.Draft202012Validator({**schema, "components": DOCUMENT["components"]}) \
        .validate(answer)
    return answer
