"""The walk: its rhythm, its action and its quality. Arrays in, arrays out."""
