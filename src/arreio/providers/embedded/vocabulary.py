"""A Llama-family `tokenizer.json` as GGUF metadata."""

import json
import re
from pathlib import Path
from typing import Any

import gguf

from arreio.core.errors import ArreioError

_DATE_LINE = re.compile(r'(?m)^[ \t]*\{\{-? *"Today Date: "[^}\n]*\}\}\r?\n')


def read_json(path: Path) -> Any:
    try:
        return json.loads(path.read_bytes())
    except FileNotFoundError:
        raise ArreioError(f"{path.parent} lacks {path.name}. Copy the whole model folder.") from None
    except ValueError as error:
        raise ArreioError(f"{path} is not valid JSON ({error}). Download it again.") from error


def add_vocabulary(writer: gguf.GGUFWriter, folder: Path, config: dict[str, Any]) -> None:
    tokenizer = read_json(folder / "tokenizer.json")
    settings = read_json(folder / "tokenizer_config.json")
    model = tokenizer["model"]
    if model["type"] != "BPE":
        raise ArreioError(f"{folder} has a {model['type']} tokenizer. Use a GGUF of this model instead.")
    added = {token["id"]: token for token in tokenizer.get("added_tokens", [])}
    added |= {int(index): token for index, token in (settings.get("added_tokens_decoder") or {}).items()}
    named = _named_tokens(folder, settings)
    by_id = {index: text for text, index in model["vocab"].items()}
    by_id |= {index: token["content"] for index, token in added.items()}
    tokens = [by_id.get(index, f"[PAD{index}]") for index in range(config["vocab_size"])]
    merges = [merge.split(" ") if isinstance(merge, str) else merge for merge in model["merges"]]
    is_sentencepiece = bool(model.get("byte_fallback"))

    def kind(index: int, text: str) -> gguf.TokenType:
        if text == model.get("unk_token"):
            return gguf.TokenType.UNKNOWN
        if index in added:
            is_special = added[index].get("special") or text in named.values()
            return gguf.TokenType.CONTROL if is_special else gguf.TokenType.USER_DEFINED
        if is_sentencepiece and re.fullmatch("<0x[0-9A-F]{2}>", text):
            return gguf.TokenType.BYTE
        return gguf.TokenType.NORMAL if index in by_id else gguf.TokenType.UNUSED

    writer.add_tokenizer_model("llama" if is_sentencepiece else "gpt2")
    writer.add_token_list(tokens)
    writer.add_token_types([kind(index, text) for index, text in enumerate(tokens)])
    if is_sentencepiece:  # llama.cpp merges by score, so an earlier merge scores higher.
        ranks = {"".join(merge): rank for rank, merge in reversed(list(enumerate(merges)))}
        writer.add_token_scores([-float(ranks.get(text, len(merges))) for text in tokens])
    else:
        writer.add_tokenizer_pre(_pre_tokenizer(folder, tokenizer["pre_tokenizer"]))
        writer.add_token_merges([" ".join(merge) for merge in merges])
    _add_special_ids(writer, {text: index for index, text in by_id.items()}, named, config)
    _add_flags(writer, settings, tokenizer)
    writer.add_chat_template(_chat_template(folder, settings))


def _pre_tokenizer(folder: Path, described: dict[str, Any]) -> str:
    """llama.cpp's name for the way text is split. A wrong one degrades the model without an error."""
    steps = _steps(described)
    kinds = [step["type"] for step in steps]
    split = next((step["pattern"].get("Regex", "") for step in steps if step["type"] == "Split"), "")
    if kinds == ["Digits", "ByteLevel"]:
        return "smollm"
    if kinds == ["ByteLevel"]:
        return "gpt-2"
    if kinds == ["Split", "ByteLevel"] and split.startswith("(?i:'s|") and r"\p{N}{1,3}" in split:
        return "llama-bpe"
    if kinds == ["Split", "ByteLevel"] and r"\p{Lu}" in split and r"\p{N}|" in split:
        return "tekken"
    raise ArreioError(f"{folder} splits text in a way that is not supported. Use a GGUF of it instead.")


def _named_tokens(folder: Path, settings: dict[str, Any]) -> dict[str, str]:
    """By role, such as `eos`. Older models keep them in a file of their own."""
    separate = folder / "special_tokens_map.json"
    older = read_json(separate) if separate.exists() else {}
    named = {}
    for role in ("bos", "eos", "unk", "pad", "sep"):
        if token := settings.get(f"{role}_token") or older.get(f"{role}_token"):
            named[role] = token["content"] if isinstance(token, dict) else token
    return named


def _add_special_ids(
    writer: gguf.GGUFWriter, ids: dict[str, int], named: dict[str, str], config: dict[str, Any]
) -> None:
    setters = {
        "bos": writer.add_bos_token_id,
        "eos": writer.add_eos_token_id,
        "unk": writer.add_unk_token_id,
        "pad": writer.add_pad_token_id,
        "sep": writer.add_sep_token_id,
    }
    for role, add in setters.items():
        index = ids.get(named[role]) if role in named else config.get(f"{role}_token_id")
        if isinstance(index, int) and 0 <= index < config["vocab_size"]:
            add(index)


def _add_flags(writer: gguf.GGUFWriter, settings: dict[str, Any], tokenizer: dict[str, Any]) -> None:
    """What is put around a text. Where the settings do not say, the tokenizer's own steps do."""
    frames = [step["single"] for step in _steps(tokenizer.get("post_processor")) if "single" in step]
    shown = {
        "add_bos_token": any("SpecialToken" in frame[0] for frame in frames),
        "add_eos_token": any("SpecialToken" in frame[-1] for frame in frames),
        "add_prefix_space": any(
            step["type"] == "Prepend"
            or step.get("prepend_scheme", "never") != "never"
            or step.get("add_prefix_space")
            for step in (*_steps(tokenizer.get("normalizer")), *_steps(tokenizer.get("pre_tokenizer")))
        ),
    }
    flags = shown | {name: bool(settings[name]) for name in shown if settings.get(name) is not None}
    writer.add_add_bos_token(flags["add_bos_token"])
    writer.add_add_eos_token(flags["add_eos_token"])
    writer.add_add_space_prefix(flags["add_prefix_space"])


def _steps(described: dict[str, Any] | None) -> list[dict[str, Any]]:
    """One stage of a tokenizer is nothing, one step, or a sequence of them."""
    if not described:
        return []
    return (
        described.get("normalizers")
        or described.get("pretokenizers")
        or described.get("processors")
        or [described]
    )


def _chat_template(folder: Path, settings: dict[str, Any]) -> Any:
    separate = folder / "chat_template.jinja"
    template = separate.read_text("utf-8-sig") if separate.exists() else settings.get("chat_template")
    if not template:
        raise ArreioError(f"{folder} has no chat template. Use the model's instruct version.")
    # A date at the very start would make the server read the whole prefix again each day.
    return _DATE_LINE.sub("", template) if isinstance(template, str) else template
