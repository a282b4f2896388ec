"""From frames to walks: background, tracks and silhouettes."""
