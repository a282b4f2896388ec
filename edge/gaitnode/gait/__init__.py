"""Arrays in, arrays out: the walk, its rhythm, its action and the four identity cues."""
