"""What it takes to run unattended: the log, systemd, the clock, health and unsent events."""
