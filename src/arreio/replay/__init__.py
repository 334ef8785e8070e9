"""Past conversations: listing them, and explaining each step."""
