"""The marks with which model families write a tool call, taken from their chat templates.

A call is wrappers, then JSON or Python that names the tool, or else a head that names it and its arguments,
then closers. Families mix the same few parts, so any wrapper may stand around any call.
"""

import re

from arreio.core.patterns import lazy_pattern

_NAME = r"(?P<name>[\w.-]{1,128})"
_SPACE = r"(?:\w{1,12}[:|]|｜\w{1,12}｜ ?)?"
"""A tag's name space, as in `<seed:…>`, `<ifm|…>` and `<｜DSML｜…>`."""
_SUFFIX = r"(?::[0-9a-f]{8})?"
_CALLS = rf"(?:{_SPACE}(?:[a-z]{{1,12}}_)?(?:tool|function)_calls?{_SUFFIX}|｜\w{{1,12}}｜ calls|TOOLCALL)"
_TURN = r"(?:<\|start\|> ?assistant)?(?:<\|channel\|> ?\w+)? ?"
MINIMAX = "]<]minimax[>["
_M = f"(?:{re.escape(MINIMAX)})?"

_WRAPPERS = (
    rf"{_M}<(?!start_|end_){_CALLS}>",  # Hermes, Qwen, GLM, Seed, MiniMax, DeepSeek, Olmo and many more
    r"<\|(?:tool_calls?|function_call|tool_call_start|tools_prefix)\|>",  # Granite, GigaChat, LFM, Apertus
    r"<\|(?:python_tag|python_start|START_ACTION|tool_calls_section_begin)\|>",  # Llama, Command, Kimi K2
    r"<\|action_start\|> ?<\|plugin\|>",  # InternLM
    r"<｜tool[▁_]calls[▁_]begin｜>|<｜tool_call_begin｜>function<｜tool_sep｜>",  # DeepSeek, Step
    r"\[TOOL_CALLS\]|\[TOOL_REQUEST\]|\[unused11\]|\bfunctools(?=\[\s*\{)",  # Mistral, LM Studio, Pangu, Phi
    r"(?:<\|message_sep\|>\s{0,4})?function call<\|role_sep\|>",  # GigaChat 3
    r"<\|open\|>tools<\|sep\|>|<\|plamo:begin_tool_requests?:plamo\|>",  # Kimi K3, PLaMo
    r"(?:<\|message_model\|>[\w.-]{0,128})?<\|content_invoke_tool_json\|>",  # Inkling
    rf"{_TURN}to=[\w.-]{{1,128}}<\|message\|>(?=<atem:)",  # Muse
    r"^Action:\s{0,4}```json(?=\s*\[\s*\{\s*\"tool_name)|```tool_code",  # Command R+, Gemma 3
)
_HEADS = (
    r"<function=(?P<name>[^<>\n]{1,128})>",  # Qwen3-Coder, Seed, Llama 3.1
    rf"{_M}<{_SPACE}(?:invoke|function) name=[\"']?{_NAME}[\"']?>",  # DeepSeek, MiniMax, Step, MiniCPM
    rf"(?:<\|tool_call>|<start_function_call>|^)call:{_NAME}(?=\{{)",  # Gemma 4, FunctionGemma
    rf"{_TURN}to=(?:functions\.)?{_NAME}[^\n{{]{{0,80}}?<\|message\|>",  # Harmony
    # The same, from a server that leaves special tokens out.
    rf"(?:assistant)?(?:commentary|analysis) to=functions\.{_NAME} ?(?:json|code)?(?=\{{)",
    rf"<｜tool▁call▁begin｜>function<｜tool▁sep｜>{_NAME}\s{{0,4}}```json",  # DeepSeek V3
    rf"<｜tool▁call▁begin｜>{_NAME}<｜tool▁sep｜>",  # DeepSeek V3.1
    rf"<\|tool_call_begin\|> ?(?:functions\.)?{_NAME}(?::\d+)? ?<\|tool_call_argument_begin\|>",  # Kimi K2
    # Kimi K3
    rf"<\|open\|>call tool=\"{_NAME}\"[^<]{{0,40}}<\|sep\|>(?:<\|open\|>json[^<]{{0,40}}<\|sep\|>)?",
    rf"<\|tool_call:begin\|>\w{{0,64}}<\|tool_call:name\|>{_NAME}<\|tool_call:args\|>",  # Solar
    rf"<\|tool_call:start\|>{_NAME}",  # Solar 2
    rf"<\|plamo:begin_tool_name:plamo\|>{_NAME}<[^{{]{{0,160}}<\|plamo:msg\|>",  # PLaMo
    rf">>>{_NAME}\n(?=\{{\s*[\"}}])",  # Functionary
)
_INNER_HEADS = (
    rf"{_NAME}(?:\[CALL_ID\]\w+)?(?:\[ARGS\]|(?=\s?\{{))",  # Mistral
    rf"{_NAME}\s*(?:<tool_sep{_SUFFIX}>\s*)?(?=<{_SPACE}arg_key|</{_SPACE}tool_call)",  # GLM, Hunyuan
)
CALL_END = (
    rf"{_M}</{_SPACE}(?:function|invoke|tool_call){_SUFFIX}>|<\|tool_call:end\|>|<\|call\|>"
    r"|<\|close\|>call<\|sep\|>"
)
_CLOSERS = (
    rf"{CALL_END}|{_M}</{_CALLS}>|<tool_call\|>|<end_function_call>|<｜tool[▁_]calls?[▁_]end｜>",
    r"<\|(?:/tool_call|tool_call_end|tool_calls_section_end|tools_suffix|python_end|END_ACTION|action_end)\|>",
    r"<\|(?:calls|end|eo[mt](?:_id)?|end_message|content_model_end_sampling)\|>",
    r"\[END_TOOL_REQUEST\]|\[unused12\]|<\|close\|>(?:tools|json)<\|sep\|>",
    r"<\|plamo:end_tool_(?:arguments|requests?):plamo\|>",
)

WRAPPER = lazy_pattern("|".join(_WRAPPERS), re.MULTILINE)
HEADS = [lazy_pattern(each, re.MULTILINE) for each in _HEADS]
INNER_HEADS = [lazy_pattern(each) for each in _INNER_HEADS]
"""These are plain words, which name a tool only inside a wrapper."""
CLOSER = lazy_pattern("|".join(_CLOSERS))
OPENER = "|".join([*_WRAPPERS, *(each.replace("?P<name>", "?:") for each in _HEADS)])

PARAMETERS = (
    (r"<parameter=(?P<key>[^<>\n]{1,128})>", "</parameter>"),
    (
        rf"<{_SPACE}param(?:eter)? name=[\"']?(?P<key>[^<>\"'\n]{{1,128}})[^<>]{{0,40}}>",
        rf"</{_SPACE}param(?:eter)?>",
    ),
    (
        rf"<{_SPACE}arg_key{_SUFFIX}>(?P<key>[^<>]{{1,128}})</{_SPACE}arg_key{_SUFFIX}>\s*"
        rf"(?:<{_SPACE}arg_type>\w+</{_SPACE}arg_type>\s*)?<{_SPACE}arg_value{_SUFFIX}>",
        rf"</{_SPACE}arg_value{_SUFFIX}>",
    ),
    (r"<\|tool_arg:start\|>(?P<key>[^<>]{1,128})<\|tool_arg:value\|>", r"<\|tool_arg:end\|>"),
    (r"<\|open\|>argument key=\"(?P<key>[^\"]{1,128})\"[^<]{0,40}<\|sep\|>", r"<\|close\|>argument<\|sep\|>"),
)
"""Where each argument has tags of its own: the one before its value, and the one after."""
