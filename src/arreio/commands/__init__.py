"""The subcommands. Each is a module of its name with `build_parser` and `main`, and loads only when run."""

COMMANDS = {
    "trace": "replay a conversation, step by step",
    "sessions": "list and search conversations",
    "context": "show what fills the window",
    "doctor": "check the set-up",
    "mcp": "add, list, remove and log in to MCP servers",
    "plugin": "add, list, update and remove plugins",
    "undo": "put back the files that the last turn changed",
    "models": "list, pull, stop and remove embedded models",
    "build": "build a project feature by feature, with checks",
    "worker": "take a build's rounds from another machine",
    "acp": "serve an editor, over the Agent Client Protocol",
    "eval": "score a model and a set-up on tasks",
    "accents": "audit the accents of Brazilian Portuguese",
    "review": "go through a verdict report, one entry at a time",
    "completion": "print a completion script for bash, zsh or fish",
}
