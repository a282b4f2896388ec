"""`gaitnode check`: whether a node will work where it hangs, and what to change if not."""
