"""Saved states: no prefix is read twice."""

import os
import random
import stat

from arreio.providers.embedded import daemon, states, store
from arreio.providers.embedded.header import parse_header
from arreio.providers.embedded.states import Trail, trail_of
from harness import wait_until

LONG = "A long request. " * 60


def read(events):
    """The tokens that the server had to read."""
    usage = events[-1].usage
    assert usage.input_tokens > 1000, events[-1]
    return usage.input_tokens - usage.cached_tokens


def saved():
    return sorted(states.states_folder().glob("*/*.state"))


def chat(*texts, **more):
    return trail_of({"messages": [{"content": text} for text in texts], **more})


def test_after_a_stop_the_prefix_and_the_conversation_start_warm(ask, stop):
    first = ask(LONG)
    assert first[-1].usage.cached_tokens == 0
    stop()
    assert read(ask("on", resume=first[-1].session_id)) < 200
    stop()
    assert read(ask("another")) < 40


def test_conversations_that_take_turns_each_stay_warm(ask):
    one = ask(LONG)[-1].session_id
    other = ask(LONG.upper(), system_prompt="Be kind. " * 100)[-1].session_id
    assert read(ask("on", resume=one)) < 200
    assert read(ask("on", resume=other, system_prompt="Be kind. " * 100)) < 200


def test_an_idle_server_saves_its_conversation_privately_as_it_leaves(user, ask):
    user.settings(embeddedIdleSeconds=0.2)
    ask(LONG)
    wait_until(lambda: not daemon.running_servers())
    assert [stat.S_IMODE(path.stat().st_mode) for path in saved()] == [0o600, 0o600]


def test_a_damaged_state_is_read_again_and_replaced(ask, stop):
    ask()
    stop()
    for path in saved():
        path.write_bytes(path.read_bytes()[:1000])
    assert read(ask()) > 1000
    stop()
    assert read(ask()) < 40


def test_other_weights_in_the_same_file_get_no_old_state(ask, stop, tiny):
    ask()
    stop()
    tiny.write_bytes(tiny.read_bytes()[:-4] + b"\1\2\3\4")
    store.save(store.StoredModel(str(tiny), str(tiny), source_stamp=store.stamp(str(tiny))))
    assert read(ask()) > 1000


def test_a_cap_of_zero_saves_nothing(user, ask, stop):
    user.settings(embeddedCacheGb=0)
    ask(LONG)
    stop()
    assert saved() == []


def keep(trail, size, most_bytes):
    folder = states.states_folder() / "model"
    folder.mkdir(parents=True, exist_ok=True)
    for path in saved():
        os.utime(path, (0, path.stat().st_mtime - 10))
    (folder / "new").write_bytes(b"x" * size)
    states.keep(folder / "new", trail, most_bytes)
    return set(states.saved_states(folder).values())


def test_a_later_state_replaces_its_conversations_earlier_one_but_not_the_prefix():
    keep(chat("system").start(1), 1, 100)
    keep(chat("system", "a"), 1, 100)
    assert keep(chat("system", "a", "b"), 1, 100) == {chat("system").start(1), chat("system", "a", "b")}


def test_past_the_cap_old_conversations_go_before_a_prefix():
    keep(chat("system").start(1), 30, 100)
    keep(chat("system", "a"), 40, 100)
    assert keep(chat("system", "b"), 40, 100) == {chat("system").start(1), chat("system", "b")}


def test_the_cap_holds_whatever_is_saved():
    dice = random.Random(1)
    for number in range(60):
        trail = chat(f"{number}")
        keep(trail.start(1) if dice.random() < 0.4 else trail, dice.randrange(1, 130), 100)
        assert sum(path.stat().st_size for path in saved()) <= 100


def test_two_trails_share_exactly_their_first_equal_messages():
    dice = random.Random(2)
    for _ in range(200):
        one, other = ("".join(dice.choices("ab", k=dice.randrange(1, 6))) for _ in range(2))
        common = next(one[:end] for end in range(len(one), -1, -1) if other.startswith(one[:end]))
        assert chat(*one).shared_with(chat(*other)) == (chat(*common) if common else Trail()).size


def test_other_tools_share_nothing():
    assert chat("system", tools=["a"]).shared_with(chat("system", tools=["b"])) == 0


def test_a_model_with_recurrent_layers_is_known_by_its_header():
    assert not parse_header(b"GGUF qwen35.ssm.conv_kernel").can_go_back
    assert parse_header(b"GGUF llama.block_count tokenizer.ggml.tokens .ssm.").can_go_back
