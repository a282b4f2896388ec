"""What a running node tells the broker: its walks, its health, and how Home Assistant should show it."""
