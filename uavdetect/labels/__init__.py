"""Label formats, a file each. Coordinates are converted here and nowhere else."""
