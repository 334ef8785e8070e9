"""Where Arreio keeps its files, and how it writes them safely."""
