"""What a project holds, how it is split, and what is wrong with it."""
