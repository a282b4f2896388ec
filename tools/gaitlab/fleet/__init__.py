"""Running many nodes from one workstation."""
