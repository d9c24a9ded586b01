"""The calls on channels and the inbox."""
