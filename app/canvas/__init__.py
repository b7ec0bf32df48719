"""The one zoomable frame view, its overlays, its mouse tools and the video player round it."""
