"""The identity cues: each turns a walk into numbers, and measures how far two walks are apart."""
