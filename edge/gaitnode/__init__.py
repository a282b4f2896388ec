"""The camera node: frames in, names out."""
