"""Files, frame folders and cameras, as timestamped frames."""
