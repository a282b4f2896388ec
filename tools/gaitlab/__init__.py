"""The workstation: enrol, evaluate, inspect, train and manage a fleet."""
