"""From what a model wrote in a plain block to a change in a file. Nothing here asks a model or writes."""
