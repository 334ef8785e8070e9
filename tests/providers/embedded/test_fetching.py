"""Choosing, checking, downloading and removing a model."""

import signal

import pytest

from arreio import ArreioError
from arreio.providers.embedded import machine, store
from arreio.providers.embedded.catalogue import (
    BEST_FIRST,
    FALLBACK,
    FALLBACKS,
    Machine,
    choices,
    default_quantisation,
)
from arreio.providers.embedded.hub import choose_files
from arreio.providers.wire import Speed
from harness import wait_until
from model_hub import tiny_model, write_model

SLOW, FAST, GPU = Speed(45, 13), Speed(400, 60), Speed(4000, 300)


def large_files(user):
    """Those that hold weights, whole or in part."""
    return sorted(
        path.suffix or "blob"
        for path in user.home.rglob("*")
        if path.suffix in (".incomplete", ".partial")
        or (
            path.is_file()
            and not path.is_symlink()
            and path.stat().st_size > 30_000
            and ".cache" in path.parts
        )
    )


def gguf_of(architecture):
    name = architecture.encode()
    key = b"general.architecture"
    counts = b"".join(number.to_bytes(8, "little") for number in (0, 1, len(key)))
    return b"GGUF\3\0\0\0" + counts + key + b"\x08\0\0\0" + len(name).to_bytes(8, "little") + name


@pytest.mark.parametrize(
    ("machine", "size"),
    [
        (Machine(2, FAST), "0.8B"),
        (Machine(24, Speed(20, 7)), "0.8B"),
        (Machine(24, SLOW), "2B"),
        (Machine(16, FAST), "4B"),
        (Machine(64, FAST), "35B-A3B"),
        (Machine(16, FAST, 12, GPU), "9B"),
        (Machine(32, FAST, 24, GPU), "27B"),
        (Machine(32, SLOW, 24, Speed(50, 10)), "2B"),
    ],
)
def test_the_default_is_the_best_that_runs_at_a_useful_speed(machine, size):
    assert next(choices(BEST_FIRST, machine))[0] == f"unsloth/Qwen3.5-{size}-GGUF"


def test_the_fallback_is_smollm3_where_that_is_fast_enough():
    assert next(choices(FALLBACKS, Machine(16, FAST)))[0] == "HuggingFaceTB/SmolLM3-3B"
    assert next(choices(FALLBACKS, Machine(16, SLOW))) == (
        FALLBACK,
        "It should read 18 and write 5.1 tokens a second here. "
        "SmolLM3-3B would be too slow: it would read 15 and write 4.2 tokens a second.",
    )


def test_a_refused_default_falls_back_and_says_which_why_and_how_large(user, model_hub):
    model_hub.repositories[FALLBACK] = tiny_model()
    said = user.run("models", "pull", env=model_hub.environment).stderr
    assert "The hub refused unsloth/Qwen3.5-" in said
    assert f"Chose {FALLBACK}. It should read " in said
    assert f"Downloading {FALLBACK}: 182" in said
    assert store.find(None).name == FALLBACK


@pytest.mark.parametrize(
    ("files", "size", "name", "said"),
    [
        (tiny_model({"architectures": ["GPT2Model"]}), 0, "a/m", "a/m is GPT2Model"),
        (tiny_model(settings={"chat_template": None}), 0, "a/m", "has no chat template"),
        (tiny_model(), 0, "a/m:Q5_K", "convert to Q4_0 or Q8_0"),
        (tiny_model(), 10**14, "a/m", "of memory. Choose a smaller model"),
        ({"m.gguf": gguf_of("llama")}, 10**14, "a/m", "of memory. Choose a smaller model"),
        ({"m.gguf": gguf_of("flux")}, 0, "a/m", "its architecture is flux"),
    ],
    ids=["architecture", "template", "quantisation", "memory", "gguf memory", "gguf architecture"],
)
def test_what_cannot_run_is_refused_before_its_weights_download(user, model_hub, files, size, name, said):
    model_hub.repositories["a/m"] = files
    if size:
        model_hub.claimed_sizes = {"model.safetensors": size, "m.gguf": size}
    done = user.run("models", "pull", name, env=model_hub.environment)
    assert done.returncode == 2
    assert said in done.stderr
    assert [each for each in model_hub.downloads if not each.endswith(".json")] == []


def test_a_download_and_its_conversion_need_room_together(tmp_path):
    most = machine.free_bytes(tmp_path) * 2 // 3
    machine.require_space({tmp_path / "hub": most})
    with pytest.raises(ArreioError, match="arreio models disk"):
        machine.require_space({tmp_path / "hub": most, tmp_path / "ours": most})


def test_a_containers_limits_count(tmp_path, monkeypatch):
    monkeypatch.setattr(machine, "CONTROL_GROUP", tmp_path)
    (tmp_path / "memory.max").write_text("1000\n")
    (tmp_path / "cpu.max").write_text("100000 100000\n")
    assert machine.memory_bytes() == 1000
    assert machine.usable_cores() == 1


def test_an_interrupted_download_leaves_nothing_and_a_killed_one_restarts_cleanly(user, model_hub):
    model_hub.repositories["a/m"] = tiny_model()
    model_hub.stalls.set()
    with user.start("models", "pull", "a/m", env=model_hub.environment) as process:
        (half,) = wait_until(
            lambda: "model.safetensors" in model_hub.downloads and [*user.home.rglob("*.incomplete")]
        )
        process.send_signal(signal.SIGINT)
    wait_until(lambda: large_files(user) == [])
    half.write_text("as a killed download leaves it")
    (store.models_folder() / "killed.partial").write_text("and a killed conversion")
    model_hub.stalls.clear()
    user.run("models", "pull", "a/m", env=model_hub.environment)
    assert large_files(user) == [".gguf", "blob"]


def test_the_disk_is_shown_and_freed(user, model_hub):
    model_hub.repositories["a/m"] = tiny_model()
    user.run("models", "pull", "a/m", env=model_hub.environment)
    shown = [line.split(" kB  ")[-1] for line in user.run("models", "disk").stdout.splitlines()]
    assert shown[:3] == ["a/m", "safetensors in the hub's cache", "converted"]
    assert user.run("models", "clean").stdout.startswith("Freed 182")
    assert large_files(user) == [".gguf"]
    assert "Removed a/m" in user.run("models", "remove", "a/m").stdout
    assert large_files(user) == []


def test_removing_a_model_leaves_the_users_own_files(user, tiny):
    folder = write_model(user.project / "meu modelo", tiny_model())
    assert user.run("models", "pull", "meu modelo:q8_0").returncode == 0
    for name in ("meu modelo:q8_0", str(tiny)):
        user.run("models", "remove", name)
    assert store.entries() == []
    assert tiny.exists()
    assert (folder / "model.safetensors").exists()


def test_one_quantisation_is_chosen_with_its_shards_and_vision_encoder():
    shards = [f"Q8_0/m-Q8_0-0000{n}-of-00002.gguf" for n in (1, 2)]
    files = ["m-BF16.gguf", "m-Q4_K_M.gguf", "mmproj-BF16.gguf", "mmproj-F16.gguf", "README.md", *shards]
    assert choose_files("a/m", files, "") == (["m-Q4_K_M.gguf"], "mmproj-F16.gguf")
    assert choose_files("a/m", files, "q8_0")[0] == shards
    with pytest.raises(ArreioError, match="matches no file"):
        choose_files("a/m", files, "Q4_K")


@pytest.mark.parametrize(
    ("other", "chosen"),
    [
        ("mtp-m-Q4_K_M.gguf", "model-Q8_0.gguf"),
        ("MTP/m-Q4_K_M.gguf", "model-Q8_0.gguf"),
        ("eagle3-m-Q8_0.gguf", "model-Q8_0.gguf"),
        ("dflash-m-Q4_0.gguf", "model-Q8_0.gguf"),
        ("dspark-m-Q4_0.gguf", "model-Q8_0.gguf"),
        ("m-draft-Q4_0.gguf", "model-Q8_0.gguf"),
        ("m-F16.gguf", "model-mxfp4.gguf"),
        ("m-Q8_0.gguf", "model-MXFP4_MOE.gguf"),
        ("m-MXFP4_MOE.gguf", "model-Q4_K_M.gguf"),
        ("m-MTP-Q8_0.gguf", "m-MTP-Q4_K_M.gguf"),
    ],
)
def test_a_draft_model_is_never_chosen_and_mxfp4_is_known(other, chosen):
    assert choose_files("a/m", [other, chosen], "")[0] == [chosen]


@pytest.mark.parametrize(
    ("source", "expected"), [("huggingfacetb/smollm3-3b", "Q4_0"), (FALLBACK, "Q8_0"), ("./folder", "Q8_0")]
)
def test_four_bits_are_the_default_only_where_they_were_measured_to_pay(source, expected):
    assert default_quantisation(source) == expected
