"""`arreio acp`: serve an editor."""

from importlib.util import find_spec

from arreio.commands.parser import Parser, add_agent_flags, add_limit_flags, agent_options
from arreio.core.errors import EXIT_OK, ArreioError


def build_parser() -> Parser:
    parser = Parser(
        prog="arreio acp",
        usage="arreio acp [--max-time TIME] [--max-tokens N] [model and safety options]",
        description="Serve the Agent Client Protocol on stdin and stdout. An editor starts this.",
    )
    add_limit_flags(parser)
    add_agent_flags(parser, is_shown=False)
    return parser


def main(arguments: list[str]) -> int:
    parsed = build_parser().parse_args(arguments)
    if find_spec("acp") is None:
        raise ArreioError('This needs the extra `acp`. In a clone, run: pip install ".[acp]"')
    import asyncio

    from arreio.acp.server import serve
    from arreio.api import SessionOptions

    limits = SessionOptions(max_seconds=parsed.max_time, max_tokens=parsed.max_tokens, is_attended=True)
    asyncio.run(serve(agent_options(parsed), limits))
    return EXIT_OK
