"""A project on disk: its settings, pictures, clips, splits and edits."""
