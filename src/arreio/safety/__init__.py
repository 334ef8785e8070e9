"""What limits a tool call: the rules, the paths that they guard, and the sandbox."""
