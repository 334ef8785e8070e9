"""A Llama-family `tokenizer.json` as GGUF metadata."""

import json
import re
from pathlib import Path
from typing import Any

import gguf

from arreio.core.errors import ArreioError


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
    by_id = {index: text for text, index in model["vocab"].items()}
    by_id |= {index: token["content"] for index, token in added.items()}
    tokens = [by_id.get(index, f"[PAD{index}]") for index in range(config["vocab_size"])]
    merges = [merge.split(" ") if isinstance(merge, str) else merge for merge in model["merges"]]
    is_sentencepiece = bool(model.get("byte_fallback"))

    def kind(index: int, text: str) -> gguf.TokenType:
        if text == model.get("unk_token"):
            return gguf.TokenType.UNKNOWN
        if index in added:
            return gguf.TokenType.CONTROL if added[index]["special"] else gguf.TokenType.USER_DEFINED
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
    _add_special_tokens(writer, {text: index for index, text in by_id.items()}, settings, tokenizer)
    writer.add_chat_template(_chat_template(folder, settings))


def _pre_tokenizer(folder: Path, described: dict[str, Any]) -> str:
    """llama.cpp's name for the way text is split. A wrong one degrades the model without an error."""
    steps = described.get("pretokenizers", [described])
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


def _add_special_tokens(
    writer: gguf.GGUFWriter, ids: dict[str, int], settings: dict[str, Any], tokenizer: dict[str, Any]
) -> None:
    setters = {
        "bos_token": writer.add_bos_token_id,
        "eos_token": writer.add_eos_token_id,
        "unk_token": writer.add_unk_token_id,
        "pad_token": writer.add_pad_token_id,
    }
    for key, add in setters.items():
        token = settings.get(key)
        if (text := token["content"] if isinstance(token, dict) else token) in ids:
            add(ids[text])
    prepends_a_token = "SpecialToken" in json.dumps(tokenizer.get("post_processor"))
    writer.add_add_bos_token(bool(settings.get("add_bos_token", prepends_a_token)))


def _chat_template(folder: Path, settings: dict[str, Any]) -> Any:
    separate = folder / "chat_template.jinja"
    template = separate.read_text("utf-8-sig") if separate.exists() else settings.get("chat_template")
    if not template:
        raise ArreioError(f"{folder} has no chat template. Use the model's instruct version.")
    return template
