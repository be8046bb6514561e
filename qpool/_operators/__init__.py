"""The public operator classes. They check parameters and arrays, and leave the rest to `_planning`."""
