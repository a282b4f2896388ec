"""The running node: its camera, its health, its unsent events, systemd, and the check of an installation."""
