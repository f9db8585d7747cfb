"""Judges requests as the model providers would, for the tests' scripted server.

Each line in is {"path": …, "body": …}. Each line out is null, or the status and message of a refusal.
A body must fit the types in the provider's own SDK package, with no member that those lack. The
other rules come from the providers' documentation and from their users' reports.
"""

import collections.abc
import functools
import importlib
import json
import re
import sys
import types
import typing

import pydantic
import typing_extensions


class RefusalError(Exception):
    def __init__(self, message, status=400):
        super().__init__(message)
        self.status = status


def require(condition, message, status=400):
    if not condition:
        raise RefusalError(message, status)


def sdk(name):
    module, _, member = name.rpartition(".")
    return getattr(importlib.import_module(module), member)


@functools.cache
def members_of(kind):
    return typing_extensions.get_type_hints(kind, include_extras=True)


def check(value, kind, at="body"):
    """OpenAI's and Anthropic's types are TypedDicts, whose lists pydantic checks only lazily."""
    origin, inner = typing.get_origin(kind), typing.get_args(kind)
    if origin in (typing.Required, typing.NotRequired, typing.Annotated):
        check(value, inner[0], at)
    elif origin in (typing.Union, types.UnionType):
        refusals = []
        for choice in inner:
            try:
                return check(value, choice, at)
            except RefusalError as refusal:
                refusals.append(refusal)
        raise max(refusals, key=lambda refusal: len(str(refusal).split(":")[0]))
    elif origin is typing.Literal:
        require(value in inner, f"{at}: must be one of {inner}")
    elif typing_extensions.is_typeddict(kind):
        require(isinstance(value, dict), f"{at}: must be an object")
        members = members_of(kind)
        for name, member in members.items():
            is_required = typing.get_origin(member) is typing.Required
            require(name in value or not is_required, f"{at}: lacks {name}")
        for name, member in value.items():
            require(name in members, f"{at}: has the unknown member {name}")
            check(member, members[name], f"{at}.{name}")
    elif origin in (dict, collections.abc.Mapping):
        require(isinstance(value, dict), f"{at}: must be an object")
        for name, member in value.items():
            check(member, inner[1], f"{at}.{name}")
    elif origin:
        require(isinstance(value, list), f"{at}: must be a list")
        for place, item in enumerate(value):
            check(item, inner[0], f"{at}.{place}")
    elif kind is not typing.Any:
        require(isinstance(value, int | float if kind is float else kind), f"{at}: must be {kind}")
    return None


def objects_in(schema):
    if isinstance(schema, dict):
        yield schema
        for key, member in schema.items():
            yield from objects_in(list(member.values()) if key == "properties" else member)
    elif isinstance(schema, list):
        for item in schema:
            yield from objects_in(item)


def check_openai_strict(schema):
    for part in objects_in(schema):
        if part.get("type") == "object":
            require(
                part.get("additionalProperties") is False
                and set(part.get("required", [])) == set(part.get("properties", {})),
                "Invalid schema: an object must be closed, and require all its properties.",
            )


def chat_completions(body):
    params = "openai.types.chat.completion_create_params.CompletionCreateParamsNonStreaming"
    check(body, sdk(params))
    model = body["model"]
    require(
        not re.match(r"(gpt-5|o\d).*-(pro|codex)", model),
        "This model is only supported in v1/responses and not in v1/chat/completions.",
        404,
    )
    require(
        not (re.match(r"gpt-(5\.6|6)", model) and "tools" in body),
        f"Function tools with reasoning_effort are not supported for {model} in "
        "/v1/chat/completions. To use function tools, use /v1/responses or set "
        "reasoning_effort to 'none'.",
    )
    require(
        not (re.match(r"gpt-[56]|o\d", model) and "max_tokens" in body),
        "Unsupported parameter: 'max_tokens'. Use 'max_completion_tokens' instead.",
    )
    if (wanted := body.get("response_format", {}).get("json_schema", {})).get("strict"):
        check_openai_strict(wanted["schema"])


def responses(body):
    params = "openai.types.responses.response_create_params.ResponseCreateParamsNonStreaming"
    check(body, sdk(params))
    for wanted in [*body.get("tools", []), body.get("text", {}).get("format", {})]:
        if wanted.get("strict"):
            check_openai_strict(wanted.get("parameters") or wanted["schema"])


def messages(body):
    check(body, sdk("anthropic.types.message_create_params.MessageCreateParamsNonStreaming"))
    require(
        not re.search("opus-5-5|fable", body["model"])
        or body.get("tool_choice", {}).get("type") not in ("any", "tool"),
        'tool_choice: type "tool" and "any" are not supported for this model.',
    )
    marks = json.dumps(body).count('"cache_control": ')
    require(marks <= 4, "A maximum of 4 blocks with cache_control may be provided.")
    parts = list(objects_in(body.get("output_config", {}).get("format", {}).get("schema")))
    for part in parts:
        bounds = sorted({"minimum", "maximum", "minLength", "maxLength", "maxItems"} & set(part))
        require(not bounds, f"output_config.format.schema: properties {bounds} are not supported")
    unions = sum("anyOf" in part or isinstance(part.get("type"), list) for part in parts)
    require(unions <= 16, f"Schemas contains too many parameters with union types ({unions}).")
    optional = sum(len(it.get("properties", {})) - len(it.get("required", [])) for it in parts)
    require(optional <= 24, f"Schemas contains too many optional parameters ({optional}).")


def check_gemini(body, **members):
    """The SDK has a type for each member of a body, and none for the whole."""
    for name, value in body.items():
        require(name in members, f"Unknown name {name}: Cannot find field.")
        kind = sdk(f"google.genai.types.{members[name]}")
        for item in value if isinstance(value, list) else [value]:
            kind.model_validate_json(json.dumps(item))


def generate_content(body):
    check_gemini(
        body,
        contents="Content",
        systemInstruction="Content",
        tools="Tool",
        toolConfig="ToolConfig",
        generationConfig="GenerationConfig",
    )


def batch_embed_contents(body):
    require(len(body["requests"]) <= 100, "At most 100 requests can be in one batch.")
    for request in body["requests"]:
        require(request.pop("model").startswith("models/"), "Unexpected model name format.")
        parts = {"content": request.pop("content"), "config": request}
        check_gemini(parts, content="Content", config="EmbedContentConfig")


def check_ollama(body, name):
    kind = sdk(f"ollama._types.{name}")
    unknown = sorted(set(body) - set(kind.model_fields))
    require(not unknown, f"Ollama would ignore {unknown}")
    kind.model_validate(body)


def ollama_chat(body):
    # The server has taken it since 0.12, and the SDK has it only for embeddings.
    body.pop("truncate", None)
    check_ollama(body, "ChatRequest")
    check_ollama(body.get("options", {}), "Options")
    for message in body["messages"]:
        images = [{"value": image} for image in message.get("images", [])]
        check_ollama(message | {"images": images}, "Message")


RULES = {
    "/chat/completions": chat_completions,
    "/responses": responses,
    "/embeddings": lambda body: check(body, sdk("openai.types.EmbeddingCreateParams")),
    "/v1/messages": messages,
    ":generateContent": generate_content,
    ":batchEmbedContents": batch_embed_contents,
    "/api/chat": ollama_chat,
    "/api/show": lambda body: check_ollama(body, "ShowRequest"),
    "/api/embed": lambda body: check_ollama(body, "EmbedRequest"),
}


def judge(path, body):
    try:
        rule = next((rule for end, rule in RULES.items() if path.endswith(end)), None)
        require(rule, f"There is no {path}.", 404)
        rule(body)
    except RefusalError as refusal:
        return [refusal.status, str(refusal)]
    except pydantic.ValidationError as error:
        return [400, str(error)]
    return None


if __name__ == "__main__":
    for line in sys.stdin:
        print(json.dumps(judge(**json.loads(line))), flush=True)
