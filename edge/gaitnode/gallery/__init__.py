"""The enrolled people: their file, matching against them, and the verdict."""
