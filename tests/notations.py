"""One writer for each notation in which open models call a tool, after their chat templates."""

import json


def as_object(name, arguments, key="arguments"):
    return json.dumps({"name": name, key: arguments})


def raw(value):
    return value if isinstance(value, str) else json.dumps(value)


def each(template, arguments, between=""):
    return between.join(
        template.format(key=key, value=raw(value), is_text=str(isinstance(value, str)).lower())
        for key, value in arguments.items()
    )


def as_tags(name, arguments):
    values = each("<parameter={key}>\n{value}\n</parameter>\n", arguments)
    return f"<tool_call>\n<function={name}>\n{values}</function>\n</tool_call>"


def as_python(name, arguments):
    return f"{name}({', '.join(f'{key}={value!r}' for key, value in arguments.items())})"


def as_gemma(value, mark='<|"|>'):
    if isinstance(value, dict):
        return "{" + ",".join(f"{key}:{as_gemma(inner, mark)}" for key, inner in value.items()) + "}"
    if isinstance(value, list):
        return f"[{','.join(as_gemma(inner, mark) for inner in value)}]"
    return f"{mark}{value}{mark}" if isinstance(value, str) else json.dumps(value)


def as_minimax(value):
    pairs = value.items() if isinstance(value, dict) else [("item", inner) for inner in value]
    return "".join(
        f"{M}<{key}>{as_minimax(inner) if isinstance(inner, dict | list) else raw(inner)}{M}</{key}>"
        for key, inner in pairs
    )


def as_dsml(name, arguments, space="｜DSML｜", wrapper="tool_calls"):
    tag = f'<{space}parameter name="{{key}}" string="{{is_text}}">{{value}}</{space}parameter>\n'
    invoke = f'<{space}invoke name="{name}">\n{each(tag, arguments)}</{space}invoke>'
    return f"<{space}{wrapper}>\n{invoke}\n</{space}{wrapper}>"


def as_invoke(name, arguments, space=""):
    tag = f'<{space}parameter name="{{key}}">{{value}}</{space}parameter>\n'
    return f'<{space}invoke name="{name}">\n{each(tag, arguments)}</{space}invoke>'


def around(before, after="", key="arguments"):
    return lambda name, arguments: f"{before}{as_object(name, arguments, key)}{after}"


def named(template):
    return lambda name, arguments: template.replace("NAME", name).replace("JSON", json.dumps(arguments))


M = "]<]minimax[>["
PAIR = "<arg_key>{key}</arg_key><arg_value>{value}</arg_value>"
KIMI = '<|open|>argument key="{key}" type="string"<|sep|>{value}<|close|>argument<|sep|>'
SOLAR = "<|tool_arg:start|>{key}<|tool_arg:value|>{value}<|tool_arg:end|>\n"
MINICPM = '<param name="{key}"><![CDATA[{value}]]></param>'

FORMATS = {
    "hermes": around("<tool_call>\n", "\n</tool_call>"),
    "smollm2": around("<tool_call>[", "]</tool_call>"),
    "lm-studio": around("[TOOL_REQUEST]", "[END_TOOL_REQUEST]"),
    "old-mistral": around("[TOOL_CALLS][", "]"),
    "llama3": around("", key="parameters"),
    "llama3-arguments": as_object,
    "python-tag": around("<|python_tag|>", key="parameters"),
    "longcat": around("<longcat_tool_call>", "</longcat_tool_call>"),
    "minimax-m1": around("<tool_calls>\n", "\n</tool_calls>"),
    "jamba": around("<tool_calls>[", "]</tool_calls>"),
    "nemotron": around("<TOOLCALL>[", "]</TOOLCALL>"),
    "granite": around("<|tool_call|>[", "]"),
    "granite-20b": around("<function_call> "),
    "phi": around("functools[", "]"),
    "internlm": around("<|action_start|><|plugin|>\n", "<|action_end|>"),
    "gigachat": around("<|message_sep|>\n\nfunction call<|role_sep|>\n"),
    "inkling": around("<|message_model|>Bash<|content_invoke_tool_json|>", "<|end_message|>", "args"),
    "command": named(
        '<|START_ACTION|>[\n    {"tool_call_id": "0", "tool_name": "NAME", "parameters": JSON}\n]'
        "<|END_ACTION|>"
    ),
    "command-r-plus": named('Action:\n```json\n[{"tool_name": "NAME", "parameters": JSON}]\n```'),
    "apertus": named('<|tools_prefix|>[{"NAME": JSON}]<|tools_suffix|>'),
    "mistral": named("[TOOL_CALLS]NAME[ARGS]JSON"),
    "harmony": named(
        "<|start|>assistant<|channel|>commentary to=functions.NAME <|constrain|>json<|message|>JSON<|call|>"
    ),
    "harmony-role": named("<|start|>assistant to=functions.NAME<|channel|>commentary json<|message|>JSON"),
    "deepseek-v3": named(
        "<｜tool▁calls▁begin｜><｜tool▁call▁begin｜>function<｜tool▁sep｜>NAME\n```json\nJSON\n```"
        "<｜tool▁call▁end｜><｜tool▁calls▁end｜>"
    ),
    "deepseek-v3.1": named(
        "<｜tool▁calls▁begin｜><｜tool▁call▁begin｜>NAME<｜tool▁sep｜>JSON<｜tool▁call▁end｜><｜tool▁calls▁end｜>"
    ),
    "kimi-k2": named(
        "<|tool_calls_section_begin|><|tool_call_begin|>functions.NAME:0<|tool_call_argument_begin|>JSON"
        "<|tool_call_end|><|tool_calls_section_end|>"
    ),
    "functionary-3.1": named("<function=NAME>JSON</function>"),
    "functionary-3.2": named(">>>NAME\nJSON"),
    "solar": named(
        "<|tool_calls|><|tool_call:begin|>a1b2<|tool_call:name|>NAME<|tool_call:args|>JSON<|tool_call:end|><|calls|>"
    ),
    "plamo": named(
        "<|plamo:begin_tool_requests:plamo|><|plamo:begin_tool_request:plamo|><|plamo:begin_tool_name:plamo|>NAME"
        "<|plamo:end_tool_name:plamo|><|plamo:begin_tool_arguments:plamo|><|plamo:constrain|>json<|plamo:msg|>JSON"
        "<|plamo:end_tool_arguments:plamo|><|plamo:end_tool_request:plamo|><|plamo:end_tool_requests:plamo|>"
    ),
    "qwen3.5": as_tags,
    "seed": lambda n, a: (
        as_tags(n, a)
        .replace("<tool_call>\n<function", "<seed:tool_call>\n<function", 1)
        .removesuffix("</tool_call>")
        + "</seed:tool_call>"
    ),
    "glm-4.5": lambda n, a: f"<tool_call>{n}\n" + each(PAIR.replace("><", ">\n<") + "\n", a) + "</tool_call>",
    "glm-4.7": lambda n, a: f"<tool_call>{n}{each(PAIR, a)}</tool_call>",
    "hunyuan": lambda n, a: f"<tool_calls><tool_call>{n}<tool_sep>{each(PAIR, a)}</tool_call></tool_calls>",
    "deepseek-v3.2": lambda n, a: as_dsml(n, a, wrapper="function_calls"),
    "deepseek-v4": as_dsml,
    "deepseek-v4.1": lambda n, a: as_dsml(n, a, "｜DSML｜ ", "calls"),
    "minimax-m2": lambda n, a: f"<minimax:tool_call>\n{as_invoke(n, a)}\n</minimax:tool_call>",
    "minimax-m3": lambda n, a: (
        f'{M}<tool_call>\n{M}<invoke name="{n}">{as_minimax(a)}{M}</invoke>\n{M}</tool_call>'
    ),
    "muse": lambda n, a: (
        f"<|start|>assistant to={n}<|message|><atem:function_calls>\n"
        f"{as_invoke(n, a, 'atem:')}\n</atem:function_calls><|eot|>"
    ),
    "step": lambda n, a: (
        "<｜tool_calls_begin｜><｜tool_call_begin｜>function<｜tool_sep｜>"
        f"{as_invoke(n, a, 'steptml:')}<｜tool_call_end｜><｜tool_calls_end｜>"
    ),
    "minicpm": lambda n, a: f'<function name="{n}">{each(MINICPM, a)}</function>',
    "kimi-k3": lambda n, a: (
        f'<|open|>tools<|sep|><|open|>call tool="{n}" index="1"<|sep|>{each(KIMI, a)}'
        "<|close|>call<|sep|><|close|>tools<|sep|>"
    ),
    "solar-2": lambda n, a: f"<|tool_call:start|>{n}\n{each(SOLAR, a)}<|tool_call:end|>",
    "gemma-4": lambda n, a: f"<|tool_call>call:{n}{as_gemma(a)}<tool_call|>",
    "functiongemma": lambda n, a: (
        f"<start_function_call>call:{n}{as_gemma(a, '<escape>')}<end_function_call>"
    ),
    "gemma-3": lambda n, a: f"```tool_code\nprint(default_api.{as_python(n, a)})\n```",
    "llama4": lambda n, a: f"[{as_python(n, a)}]",
    "lfm": lambda n, a: f"<|tool_call_start|>[{as_python(n, a)}]<|tool_call_end|>",
    "olmo": lambda n, a: f"<function_calls>\n{as_python(n, a)}\n</function_calls>",
}
